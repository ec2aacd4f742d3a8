// What the host tells a kernel. Plain data, with pointers into device memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "formats/tensor_type.h"
#include "quantizers/codec.h"
#include "quantizers/lanes/float_type.h"
#include "quantizers/patterns/patterns.h"

namespace quantlane::gpu {

// A team is what CUDA calls a thread block; here a block is a block of weights. Each thread takes one block, or
// `values_per_thread` values of a type that has no blocks.
inline constexpr int team_size = 32;
inline constexpr int values_per_thread = 256;

enum class Task : std::uint8_t { weigh, encode, decode };

// One team's round trip.
struct TeamResult {
    float squared_error;
    float squared_source;
    std::uint32_t failed;
};

struct Launch {
    Task task = Task::encode;
    std::size_t type = 0;  // Its place in the registry.
    std::uint32_t teams = 0;
    std::uint32_t count = 0;  // Blocks to encode or decode, or blocks of importance to weigh.

    std::byte* weights = nullptr;            // The source, or the decoded values.
    FloatType weight_type = FloatType::f32;  // Blocks decode to F32 or F16, and other types to F32.
    std::byte* blocks = nullptr;
    TeamResult* results = nullptr;
    Effort effort = Effort::normal;
    const patterns::Table* patterns = nullptr;

    // Null, or the rows for the matrices that the blocks lie in. Task::weigh normalises them and fills the units.
    float* importance = nullptr;
    float* importance_units = nullptr;
    std::uint32_t row_blocks = 1;
    std::uint64_t matrix_blocks = 1;
    std::uint64_t first_block = 0;  // Within the first of those matrices.
};

// results[v * result_stride + r] is the dot product of row r and vector v, which are F16. It is summed in F32.
struct HalfProduct {
    const std::byte* weights;
    const std::byte* activations;
    float* results;
    int rows;
    int vectors;
    int length;
    int result_stride;
};

constexpr std::uint32_t divide_up(std::uint64_t count, std::uint64_t size) {
    return static_cast<std::uint32_t>((count + size - 1) / size);
}

}  // namespace quantlane::gpu
