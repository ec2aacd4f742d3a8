#include "lib/feedback/matrix_encoder.h"

#include <algorithm>
#include <atomic>

#include "formats/registry.h"

namespace quantlane::model {

MatrixEncoder::MatrixEncoder(const Machine& machine, const Moment& moment, const TensorType& type, Effort effort)
    : machine_(machine), moment_(&moment), type_(&type), effort_(effort) {
    if (moment.tokens() > 0) {
        feedback_ = moment.feedback_for(machine, type);
    }
}

bool MatrixEncoder::encode(View rows, std::span<std::byte> blocks) const {
    constexpr std::size_t piece_rows = 96;
    const std::size_t row_bytes = type_->bytes_for(rows.columns);
    std::atomic<bool> passed = true;
    machine_.in_pieces(rows.rows, piece_rows, [&](std::size_t first, std::size_t count) {
        if (!encode_piece(rows.row_range(first, count), blocks.subspan(first * row_bytes, count * row_bytes))) {
            passed = false;
        }
    });
    return passed;
}

// Each row is encoded both ways and decoded, and the better is kept. That is the round trip of a row with feedback,
// whose single blocks may rightly be far from their source.
bool MatrixEncoder::encode_piece(View rows, std::span<std::byte> blocks) const {
    const std::span<float> weights(rows.data, rows.rows * rows.columns);
    const Slab slab{&type_named("F32"), std::as_bytes(weights), moment_->diagonal(), rows.columns, weights.size()};
    if (quantlane::encode(*type_, slab, blocks, machine_.backend, effort_).failed_block) {
        return false;
    }
    std::vector<std::byte> fed(blocks.size());
    if (feedback_ && encode_with_feedback(*feedback_, weights, fed, machine_.backend, effort_)) {
        const std::vector<float> gained = gains(rows, blocks, fed);
        const std::size_t row_bytes = type_->bytes_for(rows.columns);
        for (std::size_t row = 0; row < rows.rows; ++row) {
            if (gained[row] > 0) {
                std::copy_n(&fed[row * row_bytes], row_bytes, &blocks[row * row_bytes]);
            }
        }
    }
    decode(*type_, blocks, weights, machine_.backend);
    return true;
}

// For errors a and b, the difference a H aᵀ − b H bᵀ is (a − b) H (a + b)ᵀ, which takes one product and not two.
std::vector<float> MatrixEncoder::gains(ConstView rows, std::span<const std::byte> plain,
                                        std::span<const std::byte> fed) const {
    const Algebra& algebra = machine_.algebra();
    Matrix sums(rows.rows, rows.columns);
    Matrix other(rows.rows, rows.columns);
    decode(*type_, plain, sums.values(), machine_.backend);
    decode(*type_, fed, other.values(), machine_.backend);
    Matrix differences = sums;
    algebra.add_scaled(other.values(), -1, differences.values());
    algebra.add_scaled(other.values(), 1, sums.values());
    algebra.add_scaled({rows.data, sums.values().size()}, -2, sums.values());
    multiply(algebra, {Form::a_b, differences.view(), moment_->matrix(), other.view()});
    std::vector<float> result(rows.rows);
    for (std::size_t row = 0; row < rows.rows; ++row) {
        result[row] = algebra.dot(sums.row(row), other.row(row));
    }
    return result;
}

}  // namespace quantlane::model
