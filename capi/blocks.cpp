// Sizes, decoding and products: the part that also builds for WebAssembly.
#include "capi/calls.h"

using namespace quantlane;
using namespace quantlane::capi;

const char* quantlane_type_name(quantlane_type type) {
    return type_of(type) != nullptr ? type_of(type)->name.data() : nullptr;  // Names are literals.
}

size_t quantlane_block_values(quantlane_type type) {
    return type_of(type) != nullptr ? type_of(type)->block_weights : 0;
}

size_t quantlane_row_bytes(quantlane_type type, size_t length) {
    const TensorType* known = type_of(type);
    std::size_t bytes = 0;
    const bool fits = known != nullptr && known->fits(length) &&
                      !__builtin_mul_overflow(length / known->block_weights, known->block_bytes, &bytes);
    return fits ? bytes : 0;
}

quantlane_status quantlane_decode(quantlane_type type, const void* blocks, size_t count, float* values) {
    return guarded(QUANTLANE_BAD_ARGUMENT, [&] {
        const BlockRows rows = rows_at(type, blocks, 1, count);
        decode(*rows.type, rows.bytes, {not_null(values), count}, fastest_backend());
    });
}

quantlane_status quantlane_multiply(quantlane_type weight_type, const void* weights, size_t rows,
                                    quantlane_type activation_type, const void* activations, size_t vectors,
                                    size_t length, float* results) {
    return guarded(QUANTLANE_BAD_ARGUMENT, [&] {
        multiply(rows_at(weight_type, weights, rows, length), rows_at(activation_type, activations, vectors, length),
                 {not_null(results), rows * vectors}, fastest_backend());
    });
}

quantlane_status quantlane_dot(quantlane_type weight_type, const void* weights, quantlane_type activation_type,
                               const void* activations, size_t length, float* result) {
    return quantlane_multiply(weight_type, weights, 1, activation_type, activations, 1, length, result);
}
