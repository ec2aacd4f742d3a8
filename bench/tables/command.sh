# The whole command's speed, with every check on.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

# Usage: race_peer LABEL FOLDER INPUT PRESET [IMATRIX]
race_peer() {
    local label=$1 output=$2/output.gguf input=$3 preset=$4 imatrix=${5:-} peer_preset=$4 peer_runs=$runs
    case $preset in
        IQ*) peer_runs=1 ;;
        TQ?P) peer_preset=Q4_K_M label+=" (llama.cpp: Q4_K_M)" ;;
    esac
    race "$label" "$peer_runs" our_quantize "$input" "$output" "$preset" "$threads" "$imatrix" -- \
        peer_quantize "$input" "$output" "$peer_preset" "$threads" "$imatrix"
}

slowest_on_tiny_model() {
    local preset times run time slowest
    read -r time slowest < <(
        for preset in $("$bin/quantize" --help | sed '1,/^Presets/d'); do
            times=()
            for ((run = 0; run < runs; ++run)); do
                times+=("$(seconds our_quantize "$in_memory/tiny.gguf" "$in_memory/output.gguf" "$preset" "$threads" \
                    "$in_memory/tiny.imatrix")")
            done
            echo "$(median "${times[@]}") $preset"
        done | sort -g | tail -n 1
    )
    row "The slowest preset on that model, $slowest" "$(calculate %.3f "$time")" "" ""
}

command_table() {
    local plain="Q4_K_M Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 TQ3P" preset
    local model=$in_memory/model.gguf output=$in_memory/output.gguf imatrix
    prepare_model gpt2
    imatrix=$(imatrix_of gpt2)
    cp "$(f16_of gpt2)" "$model"

    heading "The whole command" \
        "GPT-2 from F16, on tmpfs, threads: $threads. Medians of $runs runs; llama.cpp runs each IQ preset once." \
        Preset "quantlane, s" "llama.cpp, s" Speed-up
    for preset in ${PLAIN_PRESETS-$plain}; do
        race_peer "$preset" "$in_memory" "$model" "$preset"
    done
    for preset in ${PRESETS-$plain IQ4_XS IQ2_XS IQ2_XXS IQ3_XXS IQ3_M}; do
        race_peer "$preset, imatrix" "$in_memory" "$model" "$preset" "$imatrix"
    done
    if [[ -d $cache/models/SmolLM2-135M-Instruct ]]; then
        our_quantize "$cache/models/SmolLM2-135M-Instruct" "$in_memory/other.gguf" F16 "$threads"
        for preset in Q4_K_M Q4_1; do
            race_peer "$preset, SmolLM2" "$in_memory" "$in_memory/other.gguf" "$preset"
        done
    fi
    race_peer "Q4_K_M, on disk (only quantlane syncs)" "$on_disk" "$(f16_of gpt2)" Q4_K_M
    "$bin/make_sample" "$in_memory/tiny.gguf" --layers 2 --width 256 --vocabulary 256 --imatrix "$in_memory/tiny.imatrix"
    race_peer "Q4_K_M, a model of 1.8 M weights" "$in_memory" "$in_memory/tiny.gguf" Q4_K_M
    slowest_on_tiny_model

    echo
    local runs=$((3 * runs)) # These are quick, and the differences small.
    heading "Threads" "GPT-2 from F16, on tmpfs. Medians of $runs runs." Preset "Two threads, s" "One thread, s" Speed-up
    for preset in Q4_K_M TQ3P Q8_0; do
        race "$preset" "$runs" our_quantize "$model" "$output" "$preset" 2 -- our_quantize "$model" "$output" "$preset" 1
    done
    race "Q4_K_M, imatrix" "$runs" our_quantize "$model" "$output" Q4_K_M 2 "$imatrix" -- \
        our_quantize "$model" "$output" Q4_K_M 1 "$imatrix"
    "$bin/make_sample" "$in_memory/large.gguf" --layers 8 --width 2048 --vocabulary 32000
    race "Q4_K_M, a generated model of 0.6 G weights" "$runs" our_quantize "$in_memory/large.gguf" "$output" Q4_K_M 2 -- \
        our_quantize "$in_memory/large.gguf" "$output" Q4_K_M 1
    rm -r "${in_memory:?}"/*
}
