#include "formats/gguf/type_ids.h"

#include <algorithm>
#include <array>

#include "formats/gguf/alignment.h"
#include "formats/registry.h"

namespace quantlane {
namespace {

constexpr std::array fork_types{
    TensorType{"PrismML's Q2_0 in groups of 128", 42, 128, 34},
    TensorType{"Tencent's STQ1_0", 42, 256, 42},
    TensorType{"Tencent's STQ1_0", 43, 256, 42},
    TensorType{"Unsloth's MXFP8", 43, 32, 33},
    TensorType{"TurboQuant's TQ3_1S", 45, 32, 16},
    TensorType{"TurboQuant's TQ4_1S", 46, 32, 20},
    TensorType{"TQ1P_G32", 46, 32, 10},
};

}  // namespace

bool is_contested(std::uint32_t id) {
    return id >= 42 && id <= 46;
}

std::vector<const TensorType*> types_with_id(std::uint32_t id) {
    std::vector<const TensorType*> types;
    const auto collect = [&](const auto& table) {
        for (const TensorType& type : table) {
            if (type.id == id) {
                types.push_back(&type);
            }
        }
    };
    collect(tensor_types);
    collect(fork_types);
    return types;
}

bool is_registered(const TensorType& type) {
    return std::find(tensor_types.begin(), tensor_types.end(), type) != tensor_types.end();
}

bool fills(const TensorType& type, const TensorInfo& tensor, std::uint64_t span, std::uint32_t alignment) {
    const std::uint64_t bytes = type.bytes_for(tensor.weights());
    return type.fits(tensor.row_length()) && (span == bytes || span == align_up(bytes, alignment));
}

}  // namespace quantlane
