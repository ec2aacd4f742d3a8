# gguf-inspect hash beside llama-gguf-hash.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

hash_table() {
    local model=$in_memory/model.gguf kind ours theirs peer_runs=$runs
    prepare_model gpt2
    cp "$(f16_of gpt2)" "$model"
    heading Hashing "GPT-2 in F16, $(calculate %.0f "$(stat -c %s "$model") / 1e6") MB, in memory, with equal output." \
        Digest "gguf-inspect, s" "llama-gguf-hash, s" Speed-up
    for kind in xxh64 sha1 sha256; do
        ours=("$bin/gguf-inspect" hash "--$kind" "$model")
        theirs=("$cache/peer/bin/llama-gguf-hash" "--$kind" "$model")
        cmp --silent <("${ours[@]}") <("${theirs[@]}") || fail "the $kind manifests differ"
        race "$kind" "$peer_runs" "${ours[@]}" -- "${theirs[@]}"
        peer_runs=3 # Its SHA digests take seconds.
    done
    rm "$model"
}
