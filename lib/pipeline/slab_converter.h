#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "formats/error.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/slabs.h"
#include "lib/plan/plan.h"
#include "lib/source/source.h"
#include "quantizers/codec.h"

namespace quantlane {

// Turns slabs of the source into checked bytes of the output. Each thread has its own.
class SlabConverter {
public:
    SlabConverter(const Source& source, const Plan& plan, Backend backend, Effort effort)
        : source_(&source), plan_(&plan), backend_(backend), effort_(effort) {}

    // Fills `output`. A weight that cannot be stored is an Error that gives its position.
    RoundTrip convert(const SlabRange& range, std::span<std::byte> output);

private:
    void check_copy(const SlabRange& range, const Slab& slab);
    void require_finite(const SlabRange& range, const Slab& slab);
    [[noreturn]] void explain_failure(const SlabRange& range, const Slab& slab, std::size_t block);
    [[nodiscard]] Error error_at(const SlabRange& range, std::size_t weight, std::string_view cause,
                                 std::string_view remedy) const;

    const Source* source_;
    const Plan* plan_;
    Backend backend_;
    Effort effort_;
    Buffer input_;
    std::vector<float> decoded_;
};

}  // namespace quantlane
