# Twenty presets of one model: our one command against twenty runs of the peer, which take some minutes.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

# Usage: our_batch INPUT PRESETS IMATRIX [OPTION...]
our_batch() {
    "$bin/quantize" "$1" --type "${2// /,}" --imatrix "$3" --threads "$threads" --effort "${EFFORT:-normal}" --quiet "${@:4}"
}

# Usage: one_by_one TOOL INPUT PRESETS IMATRIX
one_by_one() {
    local preset
    for preset in $3; do
        "$1" "$2" "$in_memory/output-$preset.gguf" "$preset" "$threads" "$4"
    done
}

# Usage: median_seconds COMMAND...
median_seconds() {
    local times=() run
    for ((run = 0; run < runs; ++run)); do
        times+=("$(seconds "$@")")
    done
    median "${times[@]}"
}

batch_table() {
    local usual="Q8_0 Q6_K Q5_K_M Q5_K_S Q4_K_M Q4_K_S Q4_1 Q4_0 IQ4_NL IQ4_XS Q3_K_L Q3_K_M Q3_K_S IQ3_M IQ3_XS IQ3_XXS"
    local presets=${PRESETS:-$usual Q2_K IQ2_M IQ2_XS IQ2_XXS} model=$in_memory/model.gguf imatrix preset peer_seconds
    prepare_model gpt2
    imatrix=$(imatrix_of gpt2)
    cp "$(f16_of gpt2)" "$model"
    local batch=(our_batch "$model" "$presets" "$imatrix")

    /usr/bin/time -f %M -o "$in_memory/peak" "$bin/quantize" "$model" --type "${presets// /,}" --imatrix "$imatrix" \
        --threads "$threads" --effort "${EFFORT:-normal}" --quiet --out-dir "$in_memory/kept"
    one_by_one our_quantize "$model" "$presets" "$imatrix"
    for preset in $presets; do
        cmp -s "$in_memory/output-$preset.gguf" "$in_memory/kept/model-$preset.gguf" ||
            fail "the batch's $preset differs from a single run's"
    done

    heading "A batch" "GPT-2 from F16 with an imatrix, on tmpfs, threads: $threads. Medians of $runs runs; llama.cpp runs once.
The presets are $presets.
Each of the batch's files equals a single run's. Its peak memory is $(calculate %.0f "$(<"$in_memory/peak") / 1024") MiB." \
        Command Seconds Speed-up
    peer_seconds=$(seconds one_by_one peer_quantize "$model" "$presets" "$imatrix")
    batch_row() { row "$1" "$(calculate %.2f "$2")" "$(calculate %.1f "$peer_seconds / $2")"; }
    batch_row "llama-quantize, once for each" "$peer_seconds"
    batch_row "quantize, once for each" "$(median_seconds one_by_one our_quantize "$model" "$presets" "$imatrix")"
    batch_row "quantize, one batch" "$(median_seconds "${batch[@]}" --out-dir "$in_memory/output")"
    batch_row "The same, with --report" \
        "$(median_seconds "${batch[@]}" --out-dir "$in_memory/output" --report "$in_memory/output.md")"
    batch_row "The same, on disk and synced" "$(median_seconds "${batch[@]}" --out-dir "$on_disk/output")"
    batch_row "The same, all up to date" "$(median_seconds "${batch[@]}" --out-dir "$in_memory/kept")"
    rm -r "${in_memory:?}"/*
}
