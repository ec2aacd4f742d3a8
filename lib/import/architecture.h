// What the importer knows of a model family. A new one is a file like gpt2.cpp and a line in architecture.cpp.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/json.h"

namespace quantlane::checkpoint {

// Limits on what config.json may claim, far above any real model.
inline constexpr std::uint32_t most_blocks = 1U << 12U;
inline constexpr std::uint32_t most_experts = 1U << 12U;
inline constexpr std::uint32_t largest_width = 1U << 20U;
inline constexpr std::uint32_t largest_vocabulary = 1U << 22U;

enum class Layout : std::uint8_t {
    copied,
    transposed,  // Stored as (in, out).
    rope_pairs,  // The two halves of each head's rows are interleaved.
};

enum class Presence : std::uint8_t { never, optional, required };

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
};

struct ComputedTensor {
    std::string name;
    std::vector<float> values;
};

// What one config.json calls for.
struct Blueprint {
    Metadata settings;  // The keys lack the architecture's name in front.
    std::uint32_t vocabulary = 0;
    std::uint32_t blocks = 0;
    std::vector<LayerRule> outer_layers;
    std::vector<LayerRule> block_layers;
    std::vector<ComputedTensor> computed;
};

struct Architecture {
    std::string_view name;                      // The value of general.architecture.
    std::span<const std::string_view> classes;  // As "architectures" in config.json names them.
    std::string_view optional_prefix;           // Checkpoints differ on whether their names start with it.
    std::string_view block_prefix;              // Comes before a block's number.
    std::span<const std::string_view> buffers;  // Endings of the names of tensors that are not weights.
    Blueprint (*describe)(const Json& config);
};

extern const Architecture gpt2;
extern const Architecture llama;

const Architecture& architecture_of(const Json& config);

// Refuses a setting that would make the runtime compute something else than the checkpoint does.
[[noreturn]] void refuse_setting(const Json& setting, std::string_view value);

// The size of one of `parts` equal parts of `whole`, which config.json calls `whole_name`.
std::uint32_t divide_evenly(std::uint32_t whole, std::string_view whole_name, const Json& parts);

// A setting that is above zero and finite as a float.
float positive(const Json& setting);

}  // namespace quantlane::checkpoint
