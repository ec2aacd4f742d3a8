// What the importer knows of a model family. A new one is a file like phi3.cpp and a row in architecture.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/json.h"
#include "lib/import/config.h"
#include "lib/vocab/token.h"

namespace quantlane::checkpoint {

// Limits on what config.json may claim, far above any real model.
inline constexpr std::uint32_t most_blocks = 1U << 12U;
inline constexpr std::uint32_t most_experts = 1U << 12U;
inline constexpr std::uint32_t largest_width = 1U << 20U;
using vocab::largest_vocabulary;

enum class Layout : std::uint8_t {
    copied,
    transposed,  // Stored as (in, out).
    rope_pairs,  // The two halves of each head's rows are interleaved.
};

enum class Presence : std::uint8_t { never, optional, required };

// Of each expert's rows in a stored stack.
enum class Share : std::uint8_t { whole, first_half, second_half };

// A stored value x becomes (x + add) * multiply.
struct Adjustment {
    float add = 0;
    float multiply = 1;
};

// One layer of the model: NAME.weight, and perhaps NAME.bias with a value for each row.
struct LayerRule {
    std::string_view stored;  // The checkpoint's name. With experts, {} stands for an expert's number.
    std::string_view name;    // GGUF's name.
    std::uint32_t rows = 0;
    std::uint32_t row_length = 0;  // 0 for a vector, such as a norm's gain.
    Presence bias = Presence::never;
    Presence weight = Presence::required;
    Layout layout = Layout::copied;
    std::uint32_t head_size = 0;  // For rope_pairs.
    std::uint32_t experts = 0;    // Their matrices are stacked into one tensor.
    bool as_f32 = false;          // Vectors always are.

    // Some checkpoints use this name instead. With experts, it is that of one tensor that holds them all.
    std::string_view other_name{};
    Share share = Share::whole;
    std::optional<Adjustment> adjustment{};  // For vectors.
};

struct ComputedTensor {
    std::string name;
    std::vector<float> values;
};

// How a checkpoint names its tensors.
struct Naming {
    std::vector<std::string_view> prefixes;         // A name starts with one of them.
    std::string_view block;                         // Comes before a block's number.
    std::vector<std::string_view> dropped_endings;  // Of tensors that are not weights.
    std::vector<std::string_view> dropped_parts{};  // Of tensors that are not the language model's.
};

// What one config.json calls for.
struct Blueprint {
    Metadata settings;  // The keys lack the architecture's name in front.
    std::uint32_t vocabulary = 0;
    std::uint32_t blocks = 0;
    std::vector<LayerRule> outer_layers;
    std::vector<LayerRule> block_layers;
    std::vector<ComputedTensor> computed;
    Naming names;

    // The general.name, if any, that makes the runtime drop the spaces after special tokens.
    std::string_view name_for_stripping;
};

struct Architecture {
    std::string_view class_name;  // As "architectures" in config.json has it.
    std::string_view name;        // The value of general.architecture.
    Blueprint (*describe)(const Config& config);

    // As JSON, what the transformers library assumes for this class where config.json is silent.
    std::string_view defaults = "{}";
};

const Architecture& architecture_of(const Json& config);

// Refuses a setting that would make the runtime compute something else than the checkpoint does.
[[noreturn]] void refuse_setting(const Json& setting, std::string_view value);

// The size of one of `parts` equal parts of `whole`, which config.json calls `whole_name`.
std::uint32_t divide_evenly(std::uint32_t whole, std::string_view whole_name, const Json& parts);

// A setting that is above zero and finite as a float.
float positive(const Json& setting);

}  // namespace quantlane::checkpoint
