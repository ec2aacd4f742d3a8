// The one list of tensor types. Back ends, help text, tests and benchmarks all read it.
#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

#include "formats/blocks/affine.h"
#include "formats/blocks/fp4.h"
#include "formats/blocks/grid.h"
#include "formats/blocks/scalar_types.h"
#include "formats/blocks/symmetric.h"
#include "formats/blocks/ternary.h"

namespace quantlane {

template <class... Formats>
struct FormatList {
    static constexpr std::array<TensorType, sizeof...(Formats)> types{Formats::type...};
};

namespace blocks {
// clang-format off
using All = FormatList<
    F32, F16, BF16, F64, F8_E4M3, I8, I16, I32, I64,
    Q1_0, Q2_0, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q8_1,
    Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, Q8_K,
    IQ1_S, IQ1_M, IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, IQ4_NL, IQ4_XS,
    MXFP4, NVFP4,
    TQ1_0, TQ2_0,
    TQP<1, 256>, TQP<1, 128>, TQP<1, 64>, TQP<1, 32>, TQP_Q4K6<1>,
    TQP<2, 256>, TQP<2, 128>, TQP<2, 64>, TQP<2, 32>, TQP_Q4K6<2>,
    TQP<3, 256>, TQP<3, 128>, TQP<3, 64>, TQP<3, 32>, TQP_Q4K6<3>,
    TQP<4, 256>, TQP<4, 128>, TQP<4, 64>, TQP<4, 32>, TQP_Q4K6<4>>;
// clang-format on
}  // namespace blocks

// Ids are not unique: 42 and 43 each name an upstream type and a TQ{K}P type.
inline constexpr const auto& tensor_types = blocks::All::types;

// For names in the program's own tables. In a constant expression, a misspelt name does not compile.
constexpr const TensorType& type_named(std::string_view name) {
    for (const TensorType& type : tensor_types) {
        if (type.name == name) {
            return type;
        }
    }
    throw std::logic_error("no such tensor type");
}

constexpr std::size_t place_of(const TensorType& type) {
    for (std::size_t place = 0; place < tensor_types.size(); ++place) {
        if (tensor_types[place] == type) {
            return place;
        }
    }
    throw std::logic_error("the tensor type is not registered");
}

}  // namespace quantlane
