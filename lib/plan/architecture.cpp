#include "lib/plan/architecture.h"

#include <algorithm>
#include <array>

#include "formats/gguf/keys.h"
#include "lib/common/word_list.h"

namespace quantlane {
namespace {

// The names that llama-quantize 9222 recognises. Another name gets the same rules, and a notice.
constexpr std::string_view known_names =
    "afmoe apertus arcee arctic arwkv7 baichuan bailingmoe bailingmoe2 bert bitnet bloom chameleon chatglm clip "
    "codeshell cogvlm cohere2 command-r dbrx deci deepseek deepseek2 deepseek2-ocr dots1 dream ernie4_5 ernie4_5-moe "
    "eurobert exaone exaone-moe exaone4 falcon falcon-h1 gemma gemma-embedding gemma2 gemma3 gemma3n gemma4 glm-dsa "
    "glm4 glm4moe gpt-oss gpt2 gptj gptneox granite granitehybrid granitemoe grok grovemoe hunyuan-dense hunyuan-moe "
    "hunyuan_vl internlm2 jais jais2 jamba jina-bert-v2 jina-bert-v3 kimi-linear lfm2 lfm2moe llada llada-moe llama "
    "llama-embed llama4 maincoder mamba mamba2 mimo2 minicpm minicpm3 minimax-m2 mistral3 mistral4 modern-bert mpt "
    "nemotron nemotron_h nemotron_h_moe neo-bert nomic-bert nomic-bert-moe olmo olmo2 olmoe openelm orion paddleocr "
    "pangu-embedded phi2 phi3 phimoe plamo plamo2 plamo3 plm qwen qwen2 qwen2moe qwen2vl qwen3 qwen35 qwen35moe "
    "qwen3moe qwen3next qwen3vl qwen3vlmoe refact rnd1 rwkv6 rwkv6qwen2 rwkv7 seed_oss smallthinker smollm3 stablelm "
    "starcoder starcoder2 step35 t5 t5encoder wavtokenizer-dec xverse";

struct LargeModel {
    std::string_view names;
    std::uint64_t blocks;
    bool needs_shared_keys = false;  // Tells Llama 70B from the older 65B.
};

constexpr std::array large_models{
    LargeModel{"llama llama-embed", 80, true},
    LargeModel{"qwen2 olmo deci", 80},
    LargeModel{"jais2", 68},
};

}  // namespace

bool is_known_architecture(std::string_view name) {
    return has_word(known_names, name);
}

std::string_view known_architectures() {
    return known_names;
}

Architecture::Architecture(const Metadata& stored, const Metadata& overrides, std::span<const NameAndRole> tensors) {
    const auto holder = [&](std::string_view key) { return overrides.contains(key) ? &overrides : &stored; };
    name = holder(keys::architecture)->get<std::string>(keys::architecture).value_or("");
    known = is_known_architecture(name);
    for (const auto& [tensor, role] : tensors) {
        if (const auto block = block_of(tensor)) {
            blocks = std::max(blocks, *block + 1);
        }
        value_tensors += role == Role::value ? 1 : 0;
        tied = tied && tensor != head_name;
    }

    const auto count = [&](const char* key) { return holder(name + key)->get_count(name + key); };
    blocks = count(".block_count").value_or(blocks);
    experts = count(".expert_count").value_or(0);
    const std::uint64_t heads = count(".attention.head_count").value_or(0);
    const std::uint64_t key_heads = count(".attention.head_count_kv").value_or(heads);
    heads_per_key = key_heads == 0 ? 0 : heads / key_heads;
    large = std::any_of(large_models.begin(), large_models.end(), [&](const LargeModel& model) {
        return has_word(model.names, name) && blocks == model.blocks &&
               (!model.needs_shared_keys || heads != key_heads);
    });
}

}  // namespace quantlane
