#include "lib/import/fp8.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "formats/blocks/scalar_types.h"
#include "lib/common/text.h"
#include "quantizers/codec.h"

namespace quantlane::checkpoint {

// The weights are seen as matrices of `rows` by `columns`, and the scales as one matrix of blocks for each. They stay
// in the file: with a scale for each row, those of a large model take hundreds of megabytes.
struct Scales {
    StoredTensor stored;
    std::uint64_t rows = 0;
    std::uint64_t columns = 0;
    ScaleBlock block;

    [[nodiscard]] std::uint64_t blocks_down() const { return (rows + block.rows - 1) / block.rows; }
    [[nodiscard]] std::uint64_t blocks_across() const { return (columns + block.columns - 1) / block.columns; }

    // `row` counts through all the matrices.
    [[nodiscard]] std::uint64_t first_of_row(std::uint64_t row) const {
        return (row / rows * blocks_down() + row % rows / block.rows) * blocks_across();
    }
};

namespace {

using CodeValues = std::array<float, 256>;

constexpr std::string_view e4m3 = "F8_E4M3";
constexpr std::string_view e5m2 = "F8_E5M2";

// An E5M2 code is the high byte of an F16.
CodeValues decode_all_codes(const TensorType& type) {
    std::vector<std::byte> codes(type.bytes_for(256));
    for (std::size_t code = 0; code < 256; ++code) {
        codes[type.bytes_for(code + 1) - 1] = static_cast<std::byte>(code);
    }
    CodeValues values{};
    decode(type, codes, values, Backend::scalar);
    return values;
}

const CodeValues& code_values_of(const StoredTensor& tensor) {
    static const CodeValues e4m3_values = decode_all_codes(blocks::F8_E4M3::type);
    static const CodeValues e5m2_values = decode_all_codes(blocks::F16::type);
    return tensor.dtype == e4m3 ? e4m3_values : e5m2_values;
}

void multiply(const CodeValues& values, std::span<const std::uint8_t> codes, float scale, std::byte* floats) {
    constexpr std::size_t step = 8;  // Enough for compilers to multiply and store whole vectors.
    std::size_t done = 0;
    for (; done + step <= codes.size(); done += step) {
        std::array<float, step> weights{};
        for (std::size_t i = 0; i < step; ++i) {
            weights[i] = values[codes[done + i]] * scale;
        }
        std::memcpy(floats + done * sizeof(float), weights.data(), sizeof weights);
    }
    for (; done < codes.size(); ++done) {
        const float weight = values[codes[done]] * scale;
        std::memcpy(floats + done * sizeof(float), &weight, sizeof weight);
    }
}

std::vector<float> read_scales(const StoredTensor& stored, std::uint64_t first, std::uint64_t end) {
    const TensorType& type = stored.type();
    std::vector<std::byte> bytes(type.bytes_for(end - first));
    stored.read(type.bytes_for(first), bytes);
    std::vector<float> scales(end - first);
    decode(type, bytes, scales, Backend::scalar);
    return scales;
}

Scales lay_out(const StoredTensor& weights, StoredTensor stored, ScaleBlock block) {
    std::ignore = stored.type();
    const std::vector<std::uint64_t>& shape = weights.shape;

    std::vector<std::uint64_t> leading = stored.shape;
    while (!leading.empty() && leading.back() == 1) {
        leading.pop_back();
    }
    if (leading.size() <= shape.size() && std::equal(leading.begin(), leading.end(), shape.begin())) {
        const std::uint64_t runs = stored.values();
        const std::uint64_t run = weights.values() / runs;
        return {std::move(stored), runs, run, {1, run}};
    }

    if (shape.size() >= 2) {
        Scales scales{stored, shape[shape.size() - 2], shape.back(), block};
        std::vector<std::uint64_t> expected(shape.begin(), shape.end() - 2);
        expected.push_back(scales.blocks_down());
        expected.push_back(scales.blocks_across());
        if (stored.shape == expected) {
            return scales;
        }
    }
    stored.refuse(fmt::format("its shape is {}, but weights of shape {} need one scale, one for each row, or one for "
                              "each block of {} by {}",
                              stored.shape, shape, block.rows, block.columns),
                  "use the model's original checkpoint, or check the block size that quantization_config gives");
}

// Each is a multiplier, also the one that is called an inverse.
std::array<std::string, 4> scale_names(const std::string& weights) {
    const std::string layer = weights.ends_with(".weight") ? weights.substr(0, weights.rfind('.')) : weights;
    return {weights + "_scale_inv", weights + "_scale", layer + ".qscale_weight", layer + ".scale_weight"};
}

// Only a runtime that computes in FP8 needs these.
bool serves_activations(std::string_view name) {
    constexpr auto endings = std::to_array<std::string_view>({
        "activation_scale",
        ".qscale_act",
        ".input_scale",
        ".input_scale_ub",
        ".output_scale",
        ".scale_input",
        ".q_scale",
        ".k_scale",
        ".v_scale",
        ".kv_scale",
        ".comfy_quant",
        "scaled_fp8",
    });
    return std::any_of(endings.begin(), endings.end(), [name](std::string_view end) { return name.ends_with(end); });
}

bool mentions(std::string_view text, std::string_view word) {
    return upper_case(text).find(word) != std::string::npos;
}

// X for X.weight, X.qweight and X.weight._data. Any other tensor is a layer by itself.
std::string layer_of_weights(std::string name) {
    while (!name.empty()) {
        const std::size_t leaf = name.rfind('.') + 1;
        if (name[leaf] != '_' && !mentions(name.substr(leaf), "WEIGHT")) {
            break;
        }
        name.resize(leaf == 0 ? 0 : leaf - 1);
    }
    return name;
}

// `part` follows the layer's name. With a dot it is a layer within, such as norm.scale, unless it is of the weight.
bool looks_like_scale(std::string_view part) {
    const bool is_layers_own = part.find('.') == std::string_view::npos || part.starts_with("weight");
    return is_layers_own && (mentions(part, "SCAL") || mentions(part, "ZERO") || mentions(part, "ABSMAX"));
}

// A name does not tell whether to multiply or to divide, and without their scale the weights would be wrong.
void refuse_unused_scales(const StoredTensor& weights, const StoredTensors& tensors) {
    const std::string layer = layer_of_weights(weights.name);
    for (const char separator : {'.', '_'}) {
        const std::string prefix = layer.empty() ? layer : layer + separator;
        for (auto other = tensors.lower_bound(prefix); other != tensors.end() && other->first.starts_with(prefix);
             ++other) {
            if (&other->second != &weights && looks_like_scale(std::string_view(other->first).substr(prefix.size()))) {
                other->second.refuse(
                    fmt::format("it seems to scale the FP8 tensor {}, but has no place in a known scheme",
                                weights.name),
                    "use the model's original checkpoint; or, if it is the weights' only multiplier, name the two "
                    "LAYER.weight and LAYER.weight_scale");
            }
        }
    }
}

[[noreturn]] void refuse_quantized(const Json& setting, std::string_view how) {
    setting.refuse(fmt::format("says that the weights are quantized already ({}), and not as plain FP8", how),
                   "use the model's original F32, F16, BF16 or FP8 checkpoint");
}

ScaleBlock read_block(const Json& sizes) {
    std::vector<std::uint64_t> sides;
    for (const Json& side : sizes) {
        sides.push_back(side.count_between(1, UINT32_MAX));
    }
    if (sides.size() != 2) {
        sizes.refuse("must be a list of two numbers");
    }
    return {sides[0], sides[1]};
}

ScaleBlock block_of_compressed_tensors(const Json& quantization) {
    if (const Json format = quantization["format"];
        format && !format.equals("float-quantized") && !format.equals("naive-quantized")) {
        refuse_quantized(format, format.text());
    }
    if (const Json transforms = quantization["transform_config"]; transforms.begin() != transforms.end()) {
        refuse_quantized(transforms, "after a rotation");
    }
    std::optional<ScaleBlock> common;
    for (const Json& group : quantization["config_groups"]) {
        const Json weights = group["weights"];
        if (!weights["strategy"].equals("block") && !weights["strategy"].equals("group")) {
            continue;
        }
        const ScaleBlock block = weights["strategy"].equals("block")
                                     ? read_block(weights["block_structure"])
                                     : ScaleBlock{1, weights["group_size"].count_between(1, UINT32_MAX)};
        if (common.value_or(block) != block) {
            refuse_quantized(group, "in blocks of several sizes");
        }
        common = block;
    }
    return common.value_or(ScaleBlock());
}

}  // namespace

ScaleBlock scale_block_of(const Json& quantization) {
    const Json method = quantization["quant_method"];
    if (method.equals("compressed-tensors")) {
        return block_of_compressed_tensors(quantization);
    }
    if (quantization && !method.equals("fp8") && !method.equals("fbgemm_fp8") && !method.equals("modelopt")) {
        refuse_quantized(quantization, method ? method.text() : "no method given");
    }
    const Json sizes = quantization["weight_block_size"];
    return sizes ? read_block(sizes) : ScaleBlock();
}

void attach_scales(StoredTensors& tensors, ScaleBlock block) {
    bool any_fp8 = false;
    for (auto& [name, tensor] : tensors) {
        if (!is_fp8(tensor)) {
            continue;
        }
        any_fp8 = true;
        for (const std::string& scale_name : scale_names(name)) {
            auto found = tensors.extract(scale_name);
            if (found && tensor.scales) {
                tensor.refuse(fmt::format("it has two scales, {} and {}", tensor.scales->stored.name, scale_name),
                              "use the model's original checkpoint");
            }
            if (found && tensor.values() != 0) {
                tensor.scales = std::make_shared<Scales>(lay_out(tensor, std::move(found.mapped()), block));
            }
        }
    }
    if (any_fp8) {
        std::erase_if(tensors, [](const auto& entry) { return serves_activations(entry.first); });
    }
    // A search skips only its own tensor, so two cover a layer, however many tensors it has.
    std::map<std::string, int> searches;
    for (const auto& [name, tensor] : tensors) {
        if (is_fp8(tensor) && ++searches[layer_of_weights(name)] <= 2) {
            refuse_unused_scales(tensor, tensors);
        }
    }
}

bool is_fp8(const StoredTensor& tensor) {
    return tensor.dtype == e4m3 || tensor.dtype == e5m2;
}

void read_fp8(const StoredTensor& tensor, std::uint64_t first, std::span<std::byte> floats) {
    std::vector<std::uint8_t> codes(floats.size() / sizeof(float));
    tensor.file->read(tensor.offset + first, std::as_writable_bytes(std::span(codes)));
    const CodeValues& values = code_values_of(tensor);
    if (!tensor.scales || codes.empty()) {
        multiply(values, codes, 1, floats.data());
        return;
    }

    const Scales& layout = *tensor.scales;
    const std::uint64_t first_scale = layout.first_of_row(first / layout.columns);
    const std::uint64_t last_row = (first + codes.size() - 1) / layout.columns;
    const std::vector<float> scales =
        read_scales(layout.stored, first_scale, layout.first_of_row(last_row) + layout.blocks_across());
    for (std::size_t done = 0; done < codes.size();) {
        std::uint64_t column = (first + done) % layout.columns;
        const std::uint64_t row_scales = layout.first_of_row((first + done) / layout.columns) - first_scale;
        for (std::uint64_t block = column / layout.block.columns; column < layout.columns && done < codes.size();
             ++block) {
            const std::uint64_t end = std::min(layout.columns, (block + 1) * layout.block.columns);
            const std::size_t count = std::min<std::uint64_t>(end - column, codes.size() - done);
            multiply(values, std::span(codes).subspan(done, count), scales[row_scales + block],
                     &floats[done * sizeof(float)]);
            column += count;
            done += count;
        }
    }
}

}  // namespace quantlane::checkpoint
