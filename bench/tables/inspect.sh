# gguf-inspect beside Python's gguf-dump and beside cat.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

# Usage: write_large_header FILE. 260,000 tokens, 500,000 merges and a template of 1 MB.
write_large_header() {
    "$cache/python-gguf/bin/python" - "$1" <<'PYTHON'
import sys

import gguf

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_tokenizer_model("gpt2")
writer.add_token_list([f"t{i**2 % 10 ** (1 + i % 11)}" for i in range(260_000)])
writer.add_token_scores([0.0] * 260_000)
writer.add_token_types([1] * 260_000)
writer.add_token_merges([f"{i % 10 ** (1 + i % 5)} {i}" for i in range(500_000)])
writer.add_chat_template("{{ x }}\n" * 125_000)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.close()
PYTHON
}

milliseconds() {
    local times=() run
    for ((run = 0; run < runs; ++run)); do
        times+=("$(seconds "$@")")
    done
    calculate %.1f "1000 * $(median "${times[@]}")"
}

inspect_summary_table() {
    local vocabulary=$root/../shared/data/vocab/ggml-vocab-gpt-2.gguf ours theirs
    QUANTLANE_CACHE=$cache "$root/scripts/fetch" python >&2
    write_large_header "$in_memory/header.gguf"

    heading "Summary of a header" "Milliseconds for the whole command." File gguf-inspect gguf-dump Speed-up
    ours=$(milliseconds "$bin/gguf-inspect" "$vocabulary")
    theirs=$(runs=1 milliseconds "$cache/python-gguf/bin/gguf-dump" "$vocabulary" 2>"$log")
    row "GPT-2's vocabulary" "$ours" "$theirs" "$(calculate %.0f "$theirs / $ours")"
    row "260,000 tokens, 500,000 merges" "$(milliseconds "$bin/gguf-inspect" "$in_memory/header.gguf")" "" ""
}

# Usage: inspect_row LABEL COMMAND FILE... [OPTION...]
inspect_row() {
    local files=("${@:3:2}")
    command time --format %M --output "$in_memory/peak" "$bin/gguf-inspect" "${@:2}" >"$log" ||
        fail "gguf-inspect failed: $(tail "$log")"
    echo "$(race "$1" "$runs" cat "${files[@]}" -- "$bin/gguf-inspect" "${@:2}")" \
        "$(calculate %.0f "$(<"$in_memory/peak") / 1024") |"
}

inspect_table() {
    local type large=$in_memory/large
    export OMP_NUM_THREADS=$threads
    inspect_summary_table

    prepare_model gpt2
    for type in F16 Q8_0 Q4_K_M IQ2_M TQ3P; do
        our_quantize "$(f16_of gpt2)" "$in_memory/$type.gguf" "$type" "$threads" "$(imatrix_of gpt2)"
    done
    "$bin/make_sample" "$large-F16.gguf" --layers 1 --width 4096 --vocabulary 100000 >"$log"
    our_quantize "$large-F16.gguf" "$large-Q4_K_M.gguf" Q4_K_M "$threads"

    echo
    heading "Reading every block" "Seconds with $threads threads, on files in memory. The model is GPT-2 unless sized." \
        Command cat gguf-inspect "Times cat" "Peak resident, MiB"
    for type in F16 Q8_0 Q4_K_M IQ2_M TQ3P; do
        inspect_row "check $type" check "$in_memory/$type.gguf"
    done
    for type in Q8_0 Q4_K_M IQ2_M TQ3P; do
        inspect_row "compare F16 $type" compare "$in_memory/F16.gguf" "$in_memory/$type.gguf"
    done
    inspect_row "compare F16 Q4_K_M, imatrix" compare "$in_memory"/{F16,Q4_K_M}.gguf --imatrix "$(imatrix_of gpt2)"
    inspect_row "compare F16 F16" compare "$in_memory"/{F16,F16}.gguf
    inspect_row "compare Q8_0 Q4_K_M" compare "$in_memory"/{Q8_0,Q4_K_M}.gguf
    inspect_row "compare Q4_K_M IQ2_M" compare "$in_memory"/{Q4_K_M,IQ2_M}.gguf
    local size
    size=$(calculate %.1f "$(stat -c %s "$large-F16.gguf") / 1e9")
    inspect_row "check F16, $size GB" check "$large-F16.gguf"
    inspect_row "compare F16 Q4_K_M, $size GB" compare "$large"-{F16,Q4_K_M}.gguf
    rm "$in_memory"/*.gguf
}
