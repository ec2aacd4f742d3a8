# KL divergence from the F16 model, as llama-perplexity measures it.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

chunks=${CHUNKS:-48}

logits_of() { echo "$cache/logits/$1.kld"; }

prepare_logits() {
    local logits stored_chunks
    logits=$(logits_of "$1")
    if [[ ! -f $logits ]]; then
        echo "Scoring $1 in F16" >&2
        perplexity 'Final estimate' -m "$(f16_of "$1")" -f "$cache/text/scoring.txt" --chunks "$chunks" \
            --kl-divergence-base "$on_disk/logits"
        keep "$on_disk/logits" "$logits"
    fi
    stored_chunks=$(od -A n -j 16 -N 4 -t d4 "$logits")
    ((stored_chunks == chunks)) || fail "$logits has ${stored_chunks// /} chunks, not $chunks; use another cache folder"
}

# Usage: divergence MODEL FILE
divergence() {
    local score
    score=$cache/scores/$(xxhsum <"$2" | cut -d ' ' -f 1).txt
    if [[ ! -f $score ]]; then
        perplexity '^Mean +KLD' -m "$2" --kl-divergence-base "$(logits_of "$1")" --kl-divergence
        keep "$log" "$score"
    fi
    awk '/^Mean +KLD/ { print $3 }' "$score"
}

# Usage: measure MODEL PRESET [IMATRIX]
# Prints MODEL, PRESET, yes or no for the imatrix, then bytes, seconds and divergence: ours, then the peer's.
measure() {
    local model=$1 preset=${2^^} imatrix=${3:-} weighted=no output=$in_memory/output.gguf
    local kept=$cache/peer-files/$model-$preset${imatrix:+-imatrix} our_seconds our_divergence peer_divergence
    local peer_seconds=$kept.$threads-threads.seconds
    [[ -z $imatrix ]] || weighted=yes
    echo "Measuring $model, $preset, imatrix: $weighted" >&2

    if [[ ! -f $kept.gguf || ! -f $peer_seconds ]]; then
        seconds peer_quantize "$(f16_of "$model")" "$output" "$preset" "$threads" "$imatrix" >"$in_memory/seconds"
        keep "$output" "$kept.gguf"
        keep "$in_memory/seconds" "$peer_seconds"
    fi
    peer_divergence=$(divergence "$model" "$kept.gguf")
    our_seconds=$(seconds our_quantize "$(f16_of "$model")" "$output" "$preset" "$threads" "$imatrix")
    our_divergence=$(divergence "$model" "$output")
    echo "$model $preset $weighted $(stat -c %s "$output") $our_seconds $our_divergence" \
        "$(stat -c %s "$kept.gguf") $(<"$peer_seconds") $peer_divergence"
}

quality_table() {
    local models=${MODELS:-gpt2 distilgpt2} plot=${PLOT:-$root/build/quality.svg} results=$in_memory/results model preset
    for model in $models; do
        prepare_model "$model"
        prepare_logits "$model"
        for preset in ${PRESETS-IQ1_M IQ2_XXS IQ2_XS IQ2_M Q2_K IQ3_XXS IQ3_M Q3_K_M IQ4_XS Q4_K_M Q5_K_M Q6_K}; do
            measure "$model" "$preset" "$(imatrix_of "$model")"
        done
        for preset in ${PLAIN_PRESETS-Q2_K Q3_K_M Q4_K_M}; do
            measure "$model" "$preset"
        done
    done >"$results"

    heading Quality \
        "Mean KL divergence from F16 over $((chunks * 255)) tokens. Effort: ${EFFORT:-normal}, threads: $threads." \
        "Model and preset" MB "llama.cpp, MB" Seconds "llama.cpp, s" KL "llama.cpp, KL" "KL ratio"
    awk -f "$root/bench/lib/quality.awk" "$results"
    if grep -q ' yes ' "$results"; then
        gnuplot -c "$root/bench/lib/quality.gnuplot" "$results" "$models" >"$plot"
        echo "The plot is $plot" >&2
    fi
}
