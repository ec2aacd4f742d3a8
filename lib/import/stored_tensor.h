#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "formats/io/input_file.h"
#include "formats/safetensors.h"
#include "formats/tensor_type.h"

namespace quantlane::checkpoint {

struct Scales;

// A tensor in a safetensors file. GGUF has no FP8, so such a tensor reads as F32, already multiplied by its scales.
struct StoredTensor : SafetensorsEntry {
    const InputFile* file = nullptr;
    std::shared_ptr<const Scales> scales{};  // From attach_scales.

    [[nodiscard]] std::uint64_t values() const;

    // F32, F16 or BF16. Refuses a dtype that is not one of these or FP8.
    [[nodiscard]] const TensorType& type() const;

    // `start` and `output` count bytes of type(), and hold whole values. May run on many threads at once.
    void read(std::uint64_t start, std::span<std::byte> output) const;

    // Throws "FILE: tensor NAME: `cause`".
    [[noreturn]] void refuse(std::string_view cause, std::string_view remedy) const;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

}  // namespace quantlane::checkpoint
