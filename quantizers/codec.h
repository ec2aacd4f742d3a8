// Floats to blocks and back. Every back end gives the same bytes. All functions may run on many threads at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/tensor_type.h"

namespace quantlane {

enum class Backend : std::uint8_t { scalar, avx2, avx512, neon };

std::string_view name_of(Backend backend);

// The CPU's back ends, slowest first: all that this build has, and those of them that this CPU can run.
std::vector<Backend> built_in_backends();
std::vector<Backend> available_backends();
Backend fastest_backend();

enum class Effort : std::uint8_t { fast, normal, thorough };

bool can_encode(const TensorType& type);

// A run of consecutive weights of one tensor. It starts and ends on a block of the target type.
struct Slab {
    const TensorType* type = nullptr;  // F32, F16 or BF16.
    std::span<const std::byte> bytes;

    // Optional: the whole tensor's importance, `row_length` finite values of at least zero for each of its matrices.
    // The fields below matter only with it.
    std::span<const float> importance{};
    std::uint64_t row_length = 0;
    std::uint64_t matrix_weights = 0;  // Weights in one matrix, which is one expert.
    std::uint64_t first_weight = 0;    // Where the slab starts in the tensor.
};

// What decoding the blocks and comparing them with the slab showed. For block types, sums are weighted by importance.
struct RoundTrip {
    double squared_error = 0;
    double squared_source = 0;

    // The first block, counted within the slab, that is not finite, is further from its source than zeros would be,
    // or is all zeros though its source is large enough to store. The sums mean nothing then. Bad input causes it:
    // a weight that is not finite, or too large for the type.
    std::optional<std::size_t> failed_block{};
};

// Fills `blocks`, then decodes them again and compares. The bytes do not depend on how a tensor is cut into slabs.
RoundTrip encode(const TensorType& type, const Slab& slab, std::span<std::byte> blocks, Backend backend,
                 Effort effort = Effort::normal);

// The comparison alone, for blocks from anywhere. `type` is a block type, F32, F16 or BF16.
RoundTrip compare(const TensorType& type, const Slab& slab, std::span<const std::byte> blocks, Backend backend);

// How far `b` is from `a`. The sums are in f32, so they suit short runs. Every back end gives the same bits.
struct Distance {
    double squared_error = 0;
    double squared_source = 0;
    double largest_miss = 0;
};
inline constexpr std::size_t distance_chains = 16;

// The spans have one length, a multiple of distance_chains, but `importance` may be empty.
Distance distance(std::span<const float> a, std::span<const float> b, std::span<const float> importance,
                  Backend backend);

// Every registered type decodes. `weights` has room for exactly the weights in `blocks`.
void decode(const TensorType& type, std::span<const std::byte> blocks, std::span<float> weights, Backend backend);

}  // namespace quantlane
