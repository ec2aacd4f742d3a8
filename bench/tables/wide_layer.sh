# Peak resident memory of --calibrate, on one layer with the shapes of an 8 B model.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

wide_layer_table() {
    local tokenizer=$cache/models/SmolLM2-135M-Instruct/tokenizer.json job peak
    [[ -f $tokenizer ]] || QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
    python3 "$root/bench/lib/wide_layer.py" "$tokenizer" "$on_disk/layer"
    heading "Memory of feedback" "One layer of 218 M weights, and 4 chunks of 512 tokens." Job Threads "Peak resident, MiB"
    for job in "--type Q4_K_S" "--target-bpw 4.5"; do
        peak=$(peak_mib "$bin/quantize" "$on_disk/layer" -o "$on_disk/output.gguf" "${job% *}" "${job#* }" \
            --threads "$threads" --calibrate "$cache/text/calibration.txt" --chunks 4)
        row "$job --calibrate" "$threads" "$peak"
    done
}
