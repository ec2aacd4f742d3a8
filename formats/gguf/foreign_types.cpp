#include "formats/gguf/foreign_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace quantlane {
namespace {

constexpr ForeignType of(std::string_view origin, std::string_view name, std::uint32_t id, int weights = 1,
                         int bytes = 0) {
    return {{name, id, weights, bytes}, origin};
}

constexpr ForeignType ik(std::string_view name, std::uint32_t id, int weights, int bytes, int row_bytes = 0) {
    return {{name, id, weights, bytes}, "ik_llama.cpp", row_bytes};
}

constexpr std::string_view retired = "older llama.cpp";
constexpr std::string_view bitnet = "Microsoft BitNet";
constexpr std::string_view prism = "PrismML's fork";
constexpr std::string_view tencent = "Tencent's fork";
constexpr std::string_view unsloth = "Unsloth's fork";
constexpr std::string_view turbo = "the TurboQuant forks";
constexpr std::string_view rocm = "ROCmFPX";

// Of the types with one id, one without a size comes last. No name is also a registered type's.
// clang-format off
constexpr std::array table{
    of(retired, "Q4_2", 4),                   of(retired, "Q4_3", 5),
    of(retired, "Q4_0_4_4", 31, 32, 18),      of(retired, "Q4_0_4_8", 32, 32, 18),
    of(retired, "Q4_0_8_8", 33, 32, 18),      of(retired, "IQ4_NL_4_4", 36, 32, 18),
    of(retired, "IQ4_NL_4_8", 37, 32, 18),    of(retired, "IQ4_NL_8_8", 38, 32, 18),

    ForeignType{{"I2_S", 36, 4, 1}, bitnet, 0, 32},
    of(bitnet, "I8_S", 37),                   of(bitnet, "TL1", 38),
    of(bitnet, "TL2", 39),

    of(prism, "Q1_0 in groups of 32", 40, 32, 6),
    of(prism, "Q2_0 in groups of 128", 42, 128, 34),
    of(prism, "PQ2_0", 142, 128, 34),         of(prism, "PTQ1_0", 143, 128, 28),
    of(tencent, "STQ1_0", 42, 256, 42),       of(tencent, "STQ1_0", 43, 256, 42),
    of(unsloth, "MXFP8", 43, 32, 33),         of(unsloth, "IQ1_XS", 64, 256, 46),
    of(unsloth, "IQ1_XXS", 65, 256, 42),      of(unsloth, "IQ1_XXXS", 66, 256, 38),
    of(turbo, "TQ3_1S", 45, 32, 16),          of(turbo, "TQ4_1S", 46, 32, 20),

    // The forks' own _Q4K6 layout is unpublished, and so is which id has how many planes.
    of(sasori_origin, "TQ{K}P_Q4K6", 58),     of(sasori_origin, "TQ{K}P_Q4K6", 59),
    of(sasori_origin, "TQ{K}P_Q4K6", 60),     of(sasori_origin, "TQ{K}P_Q4K6", 61),

    of(rocm, "Q4_0_ROCMFP4", 100, 32, 18),    of(rocm, "Q4_0_ROCMFP4_FAST", 101, 32, 17),
    of(rocm, "Q6_0_ROCMFPX", 102),            of(rocm, "Q8_0_ROCMFPX", 103),
    of(rocm, "Q3_0_ROCMFPX", 104),            of(rocm, "Q2_0_ROCMFPX", 107),

    ik("Q8_0_X4", 97, 32, 34),           ik("Q8_1_X4", 98, 32, 36),           ik("Q8_2_X4", 99, 32, 36),
    ik("Q6_0", 133, 32, 26),             ik("IQ1_BN", 134, 64, 13, 2),        ik("IQ2_BN", 135, 64, 16, 4),
    ik("Q8_K64", 136, 64, 68),           ik("IQ2_K", 137, 256, 76),           ik("IQ3_K", 138, 256, 110),
    ik("IQ4_K", 139, 256, 144),          ik("IQ5_K", 140, 256, 176),          ik("IQ6_K", 141, 256, 212),
    ik("IQ4_KS", 144, 256, 136, 4),      ik("IQ2_KS", 145, 256, 70, 2),       ik("IQ4_KSS", 146, 256, 128, 4),
    ik("Q8_K16", 147, 64, 64, 20),       ik("Q8_K32", 148, 256, 296),         ik("Q8_KR8", 149, 256, 296),
    ik("Q8_K128", 150, 128, 140),        ik("Q8_KV", 151, 32, 32, 8),         ik("IQ5_KS", 152, 256, 168, 4),
    ik("IQ2_KT", 153, 256, 68, 4),       ik("IQ3_KT", 154, 256, 100, 4),      ik("IQ4_KT", 155, 256, 128, 4),
    ik("IQ3_KS", 156, 256, 102, 2),      ik("IQ2_KL", 157, 256, 86, 2),       ik("IQ1_KT", 158, 256, 56, 4),
    ik("Q4_0_R8", 202, 32, 18),          ik("Q5_0_R4", 206, 32, 22),          ik("Q8_0_R8", 208, 32, 34),
    ik("Q2_K_R4", 210, 256, 84),         ik("Q3_K_R4", 211, 256, 110),        ik("Q4_K_R4", 212, 256, 144),
    ik("Q5_K_R4", 213, 256, 176),        ik("Q6_K_R4", 214, 256, 210),        ik("IQ2_XXS_R4", 216, 256, 66),
    ik("IQ2_XS_R4", 217, 256, 74),       ik("IQ3_XXS_R4", 218, 256, 98),      ik("IQ1_S_R4", 219, 32, 6, 2),
    ik("IQ4_NL_R4", 220, 32, 18),        ik("IQ3_S_R4", 221, 256, 110),       ik("IQ2_S_R4", 222, 256, 82),
    ik("IQ4_XS_R8", 223, 256, 136),      ik("IQ1_M_R4", 229, 32, 7, 2),       ik("BF16_R16", 230, 1, 2),
    ik("Q6_0_R4", 233, 32, 26),          ik("IQ2_BN_R4", 335, 64, 16, 4),     ik("IQ2_K_R4", 337, 256, 76),
    ik("IQ3_K_R4", 338, 256, 110),       ik("IQ4_K_R4", 339, 256, 144),       ik("IQ5_K_R4", 340, 256, 176),
    ik("IQ4_KS_R4", 344, 256, 136, 4),   ik("IQ5_KS_R4", 352, 256, 168, 4),   ik("MXFP4_R8", 353, 32, 17),
    ik("Q8_K_R16", 397, 256, 258),       ik("Q8_KV_R8", 398, 32, 32, 4),      ik("Q8_K_R8", 399, 256, 258),
    ik("IQ2_TN", 142, 1, 0),             ik("IQ1_TN", 143, 1, 0),
};
// clang-format on

// Every tensor's type is looked up, and nearly always has an id that is not in the table.
constexpr auto has_id = [] {
    std::array<bool, 400> found{};
    for (const ForeignType& row : table) {
        found.at(row.type.id) = true;
    }
    return found;
}();

}  // namespace

std::span<const ForeignType> foreign_types() {
    return table;
}

const ForeignType* foreign_type(const TensorType& type) {
    if (type.id >= has_id.size() || !has_id[type.id]) {
        return nullptr;
    }
    const auto* const found = std::ranges::find(table, type, &ForeignType::type);
    return found == table.end() ? nullptr : &*found;
}

std::string name_with_origin(const TensorType& type) {
    const ForeignType* foreign = foreign_type(type);
    return foreign == nullptr ? std::string(type.name) : fmt::format("{} of {}", type.name, foreign->origin);
}

}  // namespace quantlane
