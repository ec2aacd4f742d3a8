# What each number of planes costs a real model, beside the stock types of similar size.
# shellcheck shell=bash disable=SC2154 # bench/run sources this file after bench/lib/common.sh.

plane_quality_table() {
    # shellcheck source=bench/tables/quality.sh
    source "$root/bench/tables/quality.sh"
    local model=${MODELS:-distilgpt2} file=$in_memory/output.gguf preset size
    prepare_model "$model"
    prepare_logits "$model"
    heading "TQ{K}P beside stock types" \
        "$model with an imatrix, over $((chunks * 255)) tokens. The embedding and head stay in F16." \
        Type MB "KL divergence"
    for preset in ${PRESETS-TQ1P IQ2_XXS IQ3_S TQ2P IQ4_XS Q5_K TQ3P Q6_K TQ4P Q8_0}; do
        "$bin/quantize" "$(f16_of "$model")" -o "$file" --type "$preset" --imatrix "$(imatrix_of "$model")" \
            --pure --token-embedding-type f16 --output-tensor-type f16 --quiet
        size=$(stat -c %s "$file")
        # llama.cpp cannot load ternary planes, so it scores every file in decoded form.
        "$bin/quantize" "$file" -o "$in_memory/decoded.gguf" --type f32 --quiet
        row "$preset" "$(calculate %.1f "$size / 1e6")" \
            "$(divergence "$model" "$in_memory/decoded.gguf")"
        rm "$file" "$in_memory/decoded.gguf"
    done
}
