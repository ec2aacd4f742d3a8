#include <algorithm>
#include <cmath>

#include "capi/calls.h"
#include "formats/registry.h"
#include "quantizers/products/q8_k.h"

using namespace quantlane;
using namespace quantlane::capi;

quantlane_status quantlane_encode(quantlane_type type, const float* values, size_t rows, size_t length,
                                  const float* importance, void* blocks) {
    return guarded(QUANTLANE_BAD_ARGUMENT, [&] {
        const BlockRows target = rows_at(type, blocks, rows, length);
        const std::span output(static_cast<std::byte*>(blocks), target.bytes.size());
        const std::span source(not_null(values), rows * length);
        const std::span columns(importance, importance != nullptr && rows > 0 ? length : 0);
        if (!std::ranges::all_of(columns, [](float value) { return std::isfinite(value) && value >= 0; })) {
            throw std::range_error("importance must be finite and at least zero");
        }
        const Slab slab{&blocks::F32::type, std::as_bytes(source), columns, length, source.size()};
        if (type == QUANTLANE_Q8_K ? !round_to_q8_k(source, output)
                                   : encode(*target.type, slab, output, fastest_backend()).failed_block.has_value()) {
            throw std::range_error("a value is not finite, or is too large for the type");
        }
    });
}
