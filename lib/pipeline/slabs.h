#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/io/joined_writes.h"
#include "lib/pipeline/parallel.h"
#include "lib/plan/plan.h"
#include "quantizers/codec.h"

namespace quantlane {

// A multiple of every block size. A slab and its blocks fit in a core's L2 cache. Checksums depend on this value.
inline constexpr std::uint64_t slab_weights = 1 << 17;

// Where one slab lies. It ignores the ends of rows and experts, so its size does not depend on the tensor's shape.
struct SlabRange {
    std::size_t tensor = 0;
    std::uint64_t first_weight = 0;
    std::uint64_t weights = 0;

    bool operator==(const SlabRange&) const = default;
};

// A tensor's source bytes from `first_weight` on, with the importance that the plan gives them.
Slab slab_of(const PlannedTensor& tensor, const TensorType& source_type, std::uint64_t first_weight,
             std::span<const std::byte> bytes);

// Writes a tensor's bytes from `first_weight` on. A whole tensor may take its padding along, to join the next one.
void write_slab(JoinedWrites& writes, const TensorInfo& tensor, std::uint64_t first_weight,
                std::span<const std::byte> bytes, std::uint32_t alignment);

// Tensors as one sequence of slabs.
class Slabs {
public:
    Slabs() = default;
    explicit Slabs(const Plan& plan);

    void add_tensor(std::uint64_t weights);

    [[nodiscard]] std::size_t size() const { return first_slab_.back(); }
    [[nodiscard]] std::uint64_t weights() const { return weights_; }
    [[nodiscard]] SlabRange operator[](std::size_t index) const;
    [[nodiscard]] WeighedJobs as_jobs() const {
        return {size(), [this](std::size_t index) { return (*this)[index].weights; }};
    }

private:
    std::uint64_t weights_ = 0;
    std::vector<std::uint64_t> tensor_weights_;
    std::vector<std::size_t> first_slab_{0};  // Of each tensor, and then the total.
};

}  // namespace quantlane
