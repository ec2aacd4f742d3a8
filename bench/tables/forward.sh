# gguf-eval and --calibrate beside llama-perplexity and llama-imatrix: how well they agree, and how long they take.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

# Usage: figure_after LABEL FILE. The first number after the label's last occurrence.
figure_after() {
    sed -nE "s/.*$1[ :=]+([0-9.]+).*/\1/p" "$2" | tail -n 1
}

# Usage: agreement_row LABEL OURS THEIRS
agreement_row() {
    row "$1" "$2" "$3" "$(calculate %+.3f%% "100 * ($2 / $3 - 1)")"
}

# shellcheck disable=SC2317 # race calls the inner functions.
forward_table() {
    local chunks=${CHUNKS:-4} name base quant=$in_memory/quant.gguf kld=$on_disk/base.kld ours=$in_memory/ours
    local scoring=$cache/text/scoring.txt calibration=$cache/text/calibration.txt
    local common=(--chunks "$chunks" --threads "$threads")
    for name in ${MODELS:-distilgpt2 SmolLM2-135M-Instruct}; do
        [[ -d $cache/models/$name ]] || QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
        base=$in_memory/base.gguf
        our_quantize "$cache/models/$name" "$base" F16 "$threads"
        our_quantize "$base" "$quant" Q4_K_M "$threads"
        our_kld() { "$bin/gguf-eval" "$quant" --base "$base" --text "$scoring" "${common[@]}" >"$ours"; }
        peer_kld() {
            peer llama-perplexity -m "$base" -f "$scoring" -c 512 "${common[@]}" --kl-divergence-base "$kld"
            peer llama-perplexity -m "$quant" -c 512 --threads "$threads" --kl-divergence-base "$kld" --kl-divergence
        }

        heading "Forward pass: $name" "$chunks chunks of 512 tokens, threads: $threads. Medians of $runs runs." \
            Job "Ours, s" "llama.cpp, s" Speed-up
        race "Perplexity of F16" "$runs" "$bin/gguf-eval" "$base" --text "$scoring" "${common[@]}" -- \
            peer llama-perplexity -m "$base" -f "$scoring" -c 512 "${common[@]}"
        race "Calibration" "$runs" \
            "$bin/quantize" "$base" --calibrate "$calibration" "${common[@]}" --save-imatrix "$in_memory/ours.gguf" -- \
            peer llama-imatrix -m "$base" -f "$calibration" -c 512 "${common[@]}" --no-ppl -o "$in_memory/theirs.gguf"
        race "KL divergence of Q4_K_M from F16" "$runs" our_kld -- peer_kld

        echo
        row "Of Q4_K_M" Ours llama.cpp Difference
        echo '|---|---:|---:|---:|'
        agreement_row Perplexity "$(figure_after perplexity "$ours")" "$(figure_after 'Mean PPL\(Q\)' "$log")"
        agreement_row "KL divergence" "$(figure_after 'KL divergence' "$ours")" "$(figure_after 'Mean +KLD' "$log")"
        agreement_row "Same top token, %" "$(figure_after 'same top token' "$ours")" "$(figure_after 'Same top p' "$log")"
        echo
        python3 "$root/bench/lib/imatrix_gap.py" "$bin/gguf-inspect" "$in_memory/ours.gguf" "$in_memory/theirs.gguf"
        echo
        rm "${in_memory:?}"/* "$kld"
    done
}
