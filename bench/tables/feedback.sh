# What --calibrate and budgets gain over llama-imatrix and llama-quantize on one text, as llama-perplexity measures it.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

scored_chunks=${CHUNKS:-8}
text_chunks=${TEXT_CHUNKS:-16}

# Usage: kept_for MODEL. The folder of the peer's files, the base's logits and all scores.
kept_for() { echo "$cache/feedback/$1-$text_chunks-$scored_chunks"; }

# Usage: score_on FIELD MODEL FILE. The field is `unseen`, or `other` for half as many chunks of a licence.
score_on() {
    local logits score text=(-f "$cache/text/scoring.txt" --chunks "$scored_chunks")
    [[ $1 == unseen ]] || text=(-f /usr/share/common-licenses/GPL-3 --chunks "$(((scored_chunks + 1) / 2))")
    logits=$(kept_for "$2")/$1.kld
    score=$(kept_for "$2")/$1-$(xxhsum <"$3" | cut -d ' ' -f 1).txt
    if [[ ! -f $logits ]]; then
        perplexity 'Final estimate' -m "$(f16_of "$2")" "${text[@]}" --kl-divergence-base "$on_disk/logits"
        keep "$on_disk/logits" "$logits"
    fi
    if [[ ! -f $score ]]; then
        perplexity '^Mean +KLD' -m "$3" --kl-divergence-base "$logits" --kl-divergence
        keep "$log" "$score"
    fi
    awk '/^Mean +KLD/ { print $3 }' "$score"
}

# Usage: cpu_seconds COMMAND...
cpu_seconds() {
    local TIMEFORMAT='%U + %S'
    { time "$@" 2>&3; } 3>&2 2>"$in_memory/time"
    calculate %.1f "$(<"$in_memory/time")"
}

# Usage: kept_from_peer FILE COMMAND... The command writes $on_disk/made.gguf. Prints its CPU seconds.
kept_from_peer() {
    if [[ ! -f $1 ]]; then
        cpu_seconds "${@:2}" >"$on_disk/seconds"
        keep "$on_disk/seconds" "$1.seconds"
        keep "$on_disk/made.gguf" "$1"
    fi
    cat "$1.seconds"
}

# Usage: result_line MODEL PRESET METHOD FILE SECONDS. Adds the bytes and both scores.
result_line() {
    local unseen other
    unseen=$(score_on unseen "$1" "$4")
    other=$(score_on other "$1" "$4")
    echo "$1 $2 $3 $(stat -c %s "$4") $5 $unseen $other" | tee -a /dev/stderr
}

# Usage: our_line MODEL PRESET METHOD OPTION...
our_line() {
    local output=$in_memory/output.gguf spent
    spent=$(cpu_seconds "$bin/quantize" "$(f16_of "$1")" -o "$output" --threads "$threads" --quiet "${@:4}")
    result_line "$1" "$2" "$3" "$output" "$spent"
}

# Usage: peer_line MODEL PRESET
peer_line() {
    local kept calibrating quantizing
    kept=$(kept_for "$1")
    calibrating=$(kept_from_peer "$kept/imatrix.gguf" peer llama-imatrix -m "$(f16_of "$1")" -t "$threads" --no-ppl \
        -f "$cache/text/calibration.txt" -c 512 --chunks "$text_chunks" -o "$on_disk/made.gguf")
    quantizing=$(kept_from_peer "$kept/$2.gguf" \
        peer_quantize "$(f16_of "$1")" "$on_disk/made.gguf" "$2" "$threads" "$kept/imatrix.gguf")
    result_line "$1" "$2" peer "$kept/$2.gguf" "$(calculate %.1f "$calibrating + $quantizing")"
}

feedback_table() {
    local models=${MODELS:-distilgpt2 SmolLM2-135M-Instruct} plot=${PLOT:-$root/build/feedback.svg}
    local calibrated=(--calibrate "$cache/text/calibration.txt" --chunks "$text_chunks") results=$in_memory/results
    local model preset imatrix size
    for model in $models; do
        prepare_f16 "$model"
        imatrix=(--imatrix "$(kept_for "$model")/imatrix.gguf")
        for preset in ${PRESETS-IQ2_M Q2_K IQ3_XXS Q3_K_M IQ4_XS Q4_K_M}; do
            peer_line "$model" "$preset"
            our_line "$model" "$preset" feedback --type "$preset" "${calibrated[@]}"
        done
        for preset in ${BUDGETS-IQ2_M IQ3_XXS Q4_K_M}; do
            peer_line "$model" "$preset"
            size=(--target-size "$(stat -c %s "$(kept_for "$model")/$preset.gguf")")
            our_line "$model" "$preset" imatrix --type "$preset" "${imatrix[@]}"
            our_line "$model" "$preset" imatrix-budget "${size[@]}" "${imatrix[@]}"
            our_line "$model" "$preset" budget "${size[@]}" "${calibrated[@]}"
        done
    done >"$results"

    heading "Feedback and budgets" "Calibrated on $text_chunks chunks of 512 tokens and scored on $scored_chunks. \
Ours is a share of llama.cpp's KL divergence: on unseen text, and in brackets on a licence." \
        "Model and preset" MB "llama.cpp, KL" Imatrix "Imatrix, budget" Feedback "Feedback, budget"
    awk -f "$root/bench/lib/feedback.awk" "$results"
    gnuplot -c "$root/bench/lib/feedback.gnuplot" "$results" "$models" >"$plot"
    echo "The plot is $plot" >&2
}
