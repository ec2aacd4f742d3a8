#include "lib/plan/presets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "formats/error.h"
#include "formats/registry.h"
#include "lib/common/text.h"
#include "lib/common/word_list.h"

namespace quantlane {
namespace {

constexpr Preset preset(std::string_view name, std::optional<std::uint32_t> file_type, std::string_view base,
                        std::string_view head, std::string_view embedding, std::string_view alias = {}) {
    return {name, file_type, &type_named(base), &type_named(head), &type_named(embedding), alias};
}

// clang-format off
constexpr std::array stock_presets{
    //     name   file type base       head    embedding, alias
    preset("F32",        0, "F32",     "F32",  "F32"),
    preset("F16",        1, "F16",     "F16",  "F16"),
    preset("BF16",      32, "BF16",    "BF16", "BF16"),
    preset("Q1_0",      40, "Q1_0",    "Q6_K", "Q1_0"),
    preset("Q2_0",      41, "Q2_0",    "Q6_K", "Q4_K"),
    preset("Q4_0",       2, "Q4_0",    "Q6_K", "Q4_0"),
    preset("Q4_1",       3, "Q4_1",    "Q6_K", "Q4_1"),
    preset("Q5_0",       8, "Q5_0",    "Q6_K", "Q5_0"),
    preset("Q5_1",       9, "Q5_1",    "Q6_K", "Q5_1"),
    preset("Q8_0",       7, "Q8_0",    "Q8_0", "Q8_0"),
    preset("Q2_K",      10, "Q2_K",    "Q6_K", "Q2_K"),
    preset("Q2_K_S",    21, "Q2_K",    "Q6_K", "Q2_K"),
    preset("Q3_K_S",    11, "Q3_K",    "Q6_K", "Q3_K"),
    preset("Q3_K_M",    12, "Q3_K",    "Q6_K", "Q3_K", "Q3_K"),
    preset("Q3_K_L",    13, "Q3_K",    "Q6_K", "Q3_K"),
    preset("Q4_K_S",    14, "Q4_K",    "Q6_K", "Q4_K"),
    preset("Q4_K_M",    15, "Q4_K",    "Q6_K", "Q4_K", "Q4_K"),
    preset("Q5_K_S",    16, "Q5_K",    "Q6_K", "Q5_K"),
    preset("Q5_K_M",    17, "Q5_K",    "Q6_K", "Q5_K", "Q5_K"),
    preset("Q6_K",      18, "Q6_K",    "Q6_K", "Q6_K"),
    preset("IQ1_S",     24, "IQ1_S",   "Q5_K", "Q2_K"),
    preset("IQ1_M",     31, "IQ1_M",   "Q5_K", "Q2_K"),
    preset("IQ2_XXS",   19, "IQ2_XXS", "Q5_K", "Q2_K"),
    preset("IQ2_XS",    20, "IQ2_XS",  "Q5_K", "Q2_K"),
    preset("IQ2_S",     28, "IQ2_XS",  "Q5_K", "IQ3_S"),
    preset("IQ2_M",     29, "IQ2_S",   "Q5_K", "IQ3_S"),
    preset("IQ3_XXS",   23, "IQ3_XXS", "Q5_K", "IQ3_S"),
    preset("IQ3_XS",    22, "IQ3_S",   "Q6_K", "IQ3_S"),
    preset("IQ3_S",     26, "IQ3_S",   "Q6_K", "IQ3_S"),
    preset("IQ3_M",     27, "IQ3_S",   "Q6_K", "IQ3_S"),
    preset("IQ4_NL",    25, "IQ4_NL",  "Q6_K", "IQ4_NL"),
    preset("IQ4_XS",    30, "IQ4_XS",  "Q6_K", "IQ4_XS"),
    preset("TQ1_0",     36, "TQ1_0",   "Q6_K", "Q4_K"),
    preset("TQ2_0",     37, "TQ2_0",   "Q6_K", "Q4_K"),
    preset("MXFP4_MOE", 38, "MXFP4",   "Q8_0", "Q8_0"),
    preset("NVFP4",     39, "NVFP4",   "Q6_K", "NVFP4"),
};

// By the number of planes, whatever the groups.
constexpr std::array<std::string_view, 4> plane_heads     {"Q6_K", "Q6_K", "Q6_K", "Q8_0"};
constexpr std::array<std::string_view, 4> plane_embeddings{"Q4_K", "Q4_K", "Q6_K", "Q8_0"};
// clang-format on

constexpr std::size_t plane_type_count = std::ranges::count(tensor_types, TypeKind::ternary_planes, &TensorType::kind);

// Each TQ{K}P type is also a preset.
constexpr auto table = [] {
    std::array<Preset, stock_presets.size() + plane_type_count> all{};
    auto* next = std::ranges::copy(stock_presets, all.data()).out;
    for (const TensorType& type : tensor_types) {
        if (type.kind == TypeKind::ternary_planes) {
            *next++ = preset(type.name, {}, type.name, plane_heads[type.planes - 1], plane_embeddings[type.planes - 1]);
        }
    }
    return all;
}();

constexpr Preset copy{"COPY", {}, &type_named("F32"), &type_named("F32"), &type_named("F32"), {}, true};

}  // namespace

std::span<const Preset> presets() {
    return table;
}

const Preset* find_preset(std::string_view name) {
    const std::string upper = upper_case(name);
    if (upper == copy.name) {
        return &copy;
    }
    const auto number = parse_number<std::uint32_t>(name);
    const auto* const found = std::ranges::find_if(table, [&](const Preset& each) {
        return number ? each.file_type == number : !upper.empty() && (each.name == upper || each.alias == upper);
    });
    return found == table.end() ? nullptr : found;
}

const Preset& preset_named(std::string_view name, std::string_view subject) {
    if (const Preset* found = find_preset(name)) {
        return *found;
    }
    std::string known;
    for (const Preset& each : table) {
        known += fmt::format(" {}", each.name);
    }
    throw Error(subject, fmt::format("there is no preset named '{}'", name),
                fmt::format("choose one of{} {}", known, copy.name));
}

bool needs_imatrix(const Preset& preset) {
    return has_word("Q2_K_S IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ2_M IQ3_XXS IQ3_XS", preset.name);
}

}  // namespace quantlane
