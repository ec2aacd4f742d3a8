# What it costs to read a checkpoint in place of a 16-bit GGUF file.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

checkpoints_table() {
    local name output=$in_memory/output.gguf
    heading "Checkpoint input" "To Q4_K_M, on tmpfs, threads: $threads. Medians of $runs runs." \
        Model "From F16, s" "From the checkpoint, s" Ratio
    [[ -d $cache/models/gpt2 ]] || QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
    for name in gpt2 SmolLM2-135M-Instruct; do
        [[ -d $cache/models/$name ]] || continue
        # Both are copied, because how a file was written changes how fast tmpfs reads it.
        our_quantize "$cache/models/$name" "$output" F16 "$threads"
        cp "$output" "$in_memory/model.gguf"
        cp -rL "$cache/models/$name" "$in_memory/checkpoint"
        race "$name" "$runs" our_quantize "$in_memory/model.gguf" "$output" Q4_K_M "$threads" -- \
            our_quantize "$in_memory/checkpoint" "$output" Q4_K_M "$threads"
        rm -r "${in_memory:?}"/*
    done
}
