#include "lib/memory/layer_states.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/values.h"
#include "lib/common/word_list.h"
#include "lib/plan/architecture.h"

namespace quantlane {
namespace {

// Far above any real model, and low enough that a product of three cannot overflow.
constexpr std::uint64_t largest_setting = 1U << 20U;
constexpr std::uint64_t most_layers = 1U << 12U;

// These read their whole input at once.
constexpr std::string_view keep_nothing =
    "bert dream eurobert gemma-embedding jina-bert-v2 jina-bert-v3 llada llada-moe modern-bert neo-bert nomic-bert "
    "nomic-bert-moe rnd1 wavtokenizer-dec";

// Their last layers may predict further tokens, and are neither run nor loaded.
constexpr std::string_view skip_predictors = "bailingmoe2 exaone-moe glm-dsa glm4 glm4moe mimo2";

// These state a flag for each layer that has a window.
constexpr std::string_view list_their_windows = "gemma4 mimo2 step35";

// What llama.cpp assumes where the file is silent. It gives no window to an architecture that is in neither list.
struct WindowRule {
    std::string_view architectures;
    std::uint64_t period;  // One layer in this many sees the whole context. 0 for none.
    std::uint64_t default_window = 0;
    std::uint64_t fixed_window = 0;  // Replaces any window but 0.
    bool full_layer_first = false;   // Otherwise it ends each period.
    std::uint64_t only_with_layers = 0;
};

constexpr auto window_rules = std::to_array<WindowRule>({
    {.architectures = "gemma2", .period = 2, .default_window = 4096},
    {.architectures = "gemma3", .period = 6},
    {.architectures = "gemma3n", .period = 5},
    {.architectures = "gpt-oss", .period = 2},
    {.architectures = "afmoe cohere2 exaone-moe olmo2", .period = 4},
    {.architectures = "exaone4", .period = 4, .default_window = 4096, .only_with_layers = 64},
    {.architectures = "plamo3", .period = 8},
    {.architectures = "lfm2", .period = 0},
    {.architectures = "llama4", .period = 4, .default_window = 8192, .fixed_window = 8192},
    {.architectures = "smallthinker", .period = 4, .fixed_window = 4096, .full_layer_first = true},
});

// The keys that start with the architecture's name.
class Settings {
public:
    Settings(const Metadata& metadata, std::string_view file)
        : metadata_(&metadata), file_(file), name_(metadata.get<std::string>(keys::architecture).value_or("")) {}

    [[nodiscard]] bool is(std::string_view architectures) const { return has_word(architectures, name_); }

    // For keys that llama.cpp reads only in some architectures. One that is newer than its rules is taken at its word.
    [[nodiscard]] bool is_new_or(std::string_view architectures) const {
        return !is_known_architecture(name_) || is(architectures);
    }

    [[nodiscard]] const MetadataEntry* find(std::string_view key) const { return metadata_->find(full(key)); }

    [[nodiscard]] std::uint64_t get(std::string_view key, std::uint64_t otherwise = 0) const {
        return bounded(key, metadata_->get_count(full(key)).value_or(otherwise));
    }

    [[nodiscard]] std::uint64_t require(std::string_view key, std::uint64_t most = largest_setting) const {
        const std::optional<std::uint64_t> value = metadata_->get_count(full(key));
        if (!value) {
            throw Error(file_,
                        fmt::format("has no key {}, so the size of its cache is unknown",
                                    name_.empty() ? std::string(keys::architecture) : full(key)),
                        "give a language model; for any other file, gguf-inspect FILE shows the size of the weights");
        }
        return bounded(key, *value, most);
    }

    // From one number for all layers, or from an array of numbers or truth values.
    [[nodiscard]] std::vector<std::uint64_t> per_layer(std::string_view key, std::vector<std::uint64_t> values) const {
        const MetadataEntry* entry = find(key);
        if (entry == nullptr) {
            return values;
        }
        if (entry->type != ValueType::array) {
            std::ranges::fill(values, require(key));
            return values;
        }
        std::string_view bytes = entry->bytes;
        const gguf::ArrayHead head = gguf::take_array_head(bytes);
        if (head.length < values.size()) {
            refuse(key, fmt::format("has {} values for {} layers", head.length, values.size()));
        }
        for (std::uint64_t& value : values) {
            value = gguf::take_value(head.element_type, bytes, [&]<class T>(const T& element) -> std::uint64_t {
                if constexpr (std::is_integral_v<T>) {
                    return bounded(key, static_cast<std::uint64_t>(+element));
                } else {
                    refuse(key, "does not hold whole numbers");
                }
            });
        }
        return values;
    }

private:
    [[nodiscard]] std::string full(std::string_view key) const { return fmt::format("{}.{}", name_, key); }

    [[nodiscard]] std::uint64_t bounded(std::string_view key, std::uint64_t value,
                                        std::uint64_t most = largest_setting) const {
        if (value > most) {
            refuse(key, fmt::format("is {}, above the limit of {}", value, most));
        }
        return value;
    }

    [[noreturn]] void refuse(std::string_view key, std::string_view fault) const {
        throw Error(file_, fmt::format("{} {}", full(key), fault),
                    "correct it with gguf-edit, or download the file again");
    }

    const Metadata* metadata_;
    std::string_view file_;
    std::string name_;
};

// Each layer's window, or 0.
std::vector<std::uint64_t> windows_of(const Settings& model, std::size_t layers) {
    constexpr std::string_view pattern_key = "attention.sliding_window_pattern";
    std::vector<std::uint64_t> windows(layers);
    const auto* const found = std::ranges::find_if(window_rules, [&](const WindowRule& rule) {
        return model.is(rule.architectures) && (rule.only_with_layers == 0 || rule.only_with_layers == layers);
    });
    const MetadataEntry* pattern = model.find(pattern_key);
    if (found == window_rules.end() && (pattern == nullptr || !model.is_new_or(list_their_windows))) {
        return windows;
    }
    const WindowRule rule = found == window_rules.end() ? WindowRule{"", 1} : *found;
    std::uint64_t window = model.get("attention.sliding_window", rule.default_window);
    if (window > 0 && rule.fixed_window > 0) {
        window = rule.fixed_window;
    }
    if (gguf::array_head(pattern) || model.is(list_their_windows)) {
        windows = model.per_layer(pattern_key, windows);
        std::ranges::transform(windows, windows.begin(),
                               [&](std::uint64_t slides) { return slides != 0 ? window : 0; });
        return windows;
    }
    const std::uint64_t period = rule.period == 0 ? 0 : model.get(pattern_key, rule.period);
    for (std::size_t i = 0; i < layers; ++i) {
        windows[i] = period > 0 && (i + (rule.full_layer_first ? 0 : 1)) % period == 0 ? 0 : window;
    }
    return windows;
}

// Of one recurrent layer and one sequence: the last inputs of its short convolution, and its state. 0 if none has any.
std::uint64_t recurrent_floats_of(const Settings& model) {
    const auto all_but_one = [&](std::string_view key) { return std::max<std::uint64_t>(model.get(key), 1) - 1; };
    const std::uint64_t width = model.get("embedding_length");
    if (const std::uint64_t head = model.get("wkv.head_size"); head > 0) {
        return (model.get("token_shift_count", 2) + head) * width;
    }
    if (model.find("shortconv.l_cache") != nullptr) {
        return all_but_one("shortconv.l_cache") * width;
    }
    if (const std::uint64_t head = model.get("kda.head_dim"); head > 0) {
        return (3 * all_but_one("ssm.conv_kernel") + head) * head * model.get("attention.head_count");
    }
    const std::uint64_t inner = model.get("ssm.inner_size");
    const std::uint64_t state = model.get("ssm.state_size");
    return all_but_one("ssm.conv_kernel") * (inner + 2 * model.get("ssm.group_count") * state) + inner * state;
}

// Later layers reuse an earlier one's cache, or predict further tokens and are not run.
std::uint64_t layers_with_state(const Settings& model, std::uint64_t layers) {
    constexpr std::uint64_t in_gemma3n = 20;
    if (model.is("gemma3n")) {
        return std::min(layers, in_gemma3n);
    }
    const std::uint64_t sharing = model.is_new_or("gemma4") ? model.get("attention.shared_kv_layers") : 0;
    const bool predicts = model.is(skip_predictors) || model.is_new_or("qwen35 qwen35moe");
    return layers - std::min(layers, sharing + (predicts ? model.get("nextn_predict_layers") : 0));
}

void add_attention(const Settings& model, std::vector<LayerState>& states, std::uint64_t layers) {
    const auto heads = model.per_layer("attention.head_count", std::vector<std::uint64_t>(layers));
    const auto key_heads = model.per_layer("attention.head_count_kv", heads);
    const std::vector<std::uint64_t> windows = windows_of(model, layers);
    const std::uint64_t usual_length = layers > 0 && heads[0] > 0 ? model.require("embedding_length") / heads[0] : 0;
    const bool is_latent = model.get("attention.key_length_mla") > 0;
    const std::uint64_t key = model.get("attention.key_length", usual_length);
    const std::uint64_t value = model.get("attention.value_length", usual_length);
    const std::uint64_t key_in_window = model.get("attention.key_length_swa", key);
    const std::uint64_t value_in_window = model.get("attention.value_length_swa", value);
    for (std::size_t i = 0; i < states.size(); ++i) {
        const bool slides = windows[i] > 0;
        states[i] = {key_heads[i], slides ? key_in_window : key, slides ? value_in_window : value, windows[i]};
        if (is_latent) {
            states[i].value_length = 0;
        }
    }
}

// As a rule, a hybrid marks its recurrent layers by giving them no heads.
void add_recurrence(const Settings& model, std::vector<LayerState>& states, std::uint64_t floats) {
    const bool never_attends = model.is("mamba mamba2") || model.get("wkv.head_size") > 0;
    const bool runs_both = model.is("falcon-h1");
    constexpr std::string_view interleaved = "qwen3next qwen35 qwen35moe";
    const std::uint64_t attention_interval =
        model.is_new_or(interleaved) ? model.get("full_attention_interval", model.is(interleaved) ? 4 : 0) : 0;
    std::vector<std::uint64_t> feed_forward_alone(states.size());
    if (model.is("nemotron_h nemotron_h_moe")) {
        feed_forward_alone = model.per_layer("feed_forward_length", feed_forward_alone);
    }
    for (std::size_t i = 0; i < states.size(); ++i) {
        if (never_attends || (attention_interval > 0 && (i + 1) % attention_interval != 0)) {
            states[i].heads = 0;
        }
        if (runs_both || (states[i].heads == 0 && feed_forward_alone[i] == 0)) {
            states[i].recurrent_floats = floats;
        }
    }
}

}  // namespace

std::vector<LayerState> layer_states(const Metadata& metadata, std::string_view file) {
    const Settings model(metadata, file);
    const std::uint64_t layers = model.require("block_count", most_layers);
    if (model.is(keep_nothing)) {
        return {};
    }
    std::vector<LayerState> states(layers_with_state(model, layers));
    const std::uint64_t recurrent_floats = recurrent_floats_of(model);
    if (recurrent_floats == 0) {
        static_cast<void>(model.require("attention.head_count"));
    }
    add_attention(model, states, layers);
    if (recurrent_floats > 0) {
        add_recurrence(model, states, recurrent_floats);
    }
    return states;
}

std::uint64_t first_skipped_block(const Metadata& metadata, std::string_view file) {
    const Settings model(metadata, file);
    if (!model.is(skip_predictors)) {
        return most_layers;
    }
    const std::uint64_t layers = model.require("block_count", most_layers);
    return layers - std::min(layers, model.get("nextn_predict_layers"));
}

}  // namespace quantlane
