# gguf-edit beside llama-gguf-split, which neither reads its output back nor syncs it.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

edit_table() {
    local model=$in_memory/model.gguf output=$in_memory/output ours=$bin/gguf-edit shards
    prepare_model gpt2
    cp "$(f16_of gpt2)" "$model"
    "$ours" "$model" -o "$in_memory/shard" --split-max-tensors 50 >/dev/null
    shards=("$in_memory"/shard-*)

    heading "Splitting and merging" "GPT-2 in F16, $(calculate %.0f "$(stat -c %s "$model") / 1e6") MB, in memory." \
        Job "gguf-edit, s" "llama-gguf-split, s" Speed-up
    race "Split in ${#shards[@]}" "$runs" "$ours" "$model" -o "$output" --force --split-max-tensors 50 -- \
        peer llama-gguf-split --split-max-tensors 50 "$model" "$output"
    race Merge "$runs" "$ours" "${shards[0]}" --merge -o "$output.gguf" --force -- \
        peer llama-gguf-split --merge "${shards[0]}" "$output.gguf"
    rm -f "$model" "${shards[@]}" "$output"*
}
