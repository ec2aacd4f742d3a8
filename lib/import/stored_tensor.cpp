#include "lib/import/stored_tensor.h"

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "formats/blocks/scalar_types.h"
#include "formats/error.h"
#include "lib/import/fp8.h"

namespace quantlane::checkpoint {

std::uint64_t StoredTensor::values() const {
    return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies<>());
}

const TensorType& StoredTensor::type() const {
    for (const TensorType* type : {&blocks::F32::type, &blocks::F16::type, &blocks::BF16::type}) {
        if (type->name == dtype) {
            return *type;
        }
    }
    if (!is_fp8(*this)) {
        refuse(fmt::format("its dtype is {}, but only F32, F16, BF16, F8_E4M3 and F8_E5M2 can be imported", dtype),
               "use the model's original checkpoint, not a quantized one");
    }
    return blocks::F32::type;
}

void StoredTensor::read(std::uint64_t start, std::span<std::byte> output) const {
    if (is_fp8(*this)) {
        read_fp8(*this, start / sizeof(float), output);
    } else {
        file->read(offset + start, output);
    }
}

void StoredTensor::refuse(std::string_view cause, std::string_view remedy) const {
    throw Error(file->path().string(), fmt::format("tensor {}: {}", name, cause), remedy);
}

}  // namespace quantlane::checkpoint
