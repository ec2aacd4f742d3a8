# Peak resident memory on a model that is mostly one tensor.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

memory_table() {
    local model=$on_disk/large.gguf output=$on_disk/output.gguf count ours theirs
    "$bin/make_sample" "$model" --layers 1 --width 4096 --vocabulary 450000

    heading "Peak memory" \
        "Q8_0 from a generated $(calculate %.1f "$(stat -c %s "$model") / 1e9") GB model with one 3.7 GB tensor." \
        Tool Threads "Peak resident, MiB" "Limit, MiB"
    for count in 1 2 16; do
        ours=$(peak_mib "$bin/quantize" "$model" -o "$output" --type Q8_0 --threads "$count")
        row quantlane "$count" "$ours" $((96 + 16 * count))
        rm "$output"
    done
    # It holds the tensor as F16, as F32 and as blocks, and may not fit.
    theirs=$(peak_mib "$cache/peer/bin/llama-quantize" "$model" "$output" Q8_0 "$threads") || theirs=failed
    row llama.cpp "$threads" "$theirs" ""
    rm -f "$model" "$output"
}
