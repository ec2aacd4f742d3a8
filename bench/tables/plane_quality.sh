# What each number of planes costs a real model, beside the stock types of similar size.
# shellcheck shell=bash disable=SC2154 # bench/run sources this file after bench/lib/common.sh.

# llama.cpp cannot load ternary planes, so gguf-eval scores them all.
plane_quality_table() {
    local model=${MODELS:-gpt2} chunks=${CHUNKS:-16} presets files=() preset file score
    read -ra presets <<<"${PRESETS-TQ1P IQ2_XXS IQ3_S TQ2P IQ4_XS Q5_K TQ3P Q6_K TQ4P Q8_0}"
    prepare_model "$model"
    for preset in "${presets[@]}"; do
        files+=("$in_memory/$preset")
        "$bin/quantize" "$(f16_of "$model")" -o "${files[-1]}" --type "$preset" --imatrix "$(imatrix_of "$model")" \
            --pure --token-embedding-type f16 --output-tensor-type f16 --quiet
    done
    heading "TQ{K}P beside stock types" \
        "$model with an imatrix, over $((chunks * 255)) tokens. The embedding and head stay in F16." \
        Type MB "KL divergence"
    "$bin/gguf-eval" "${files[@]}" --base "$(f16_of "$model")" --text "$cache/text/scoring.txt" --chunks "$chunks" \
        --threads "$threads" | awk '/^model / { file = $2 } /^KL divergence/ { print file, $3 }' |
        while read -r file score; do
            row "${file##*/}" "$(calculate %.1f "$(stat -c %s "$file") / 1e6")" "$score"
        done
    rm "${files[@]}"
}
