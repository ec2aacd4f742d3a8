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
        const std::vector<float> plain_losses = losses(rows, blocks);
        const std::vector<float> fed_losses = losses(rows, fed);
        const std::size_t row_bytes = type_->bytes_for(rows.columns);
        for (std::size_t row = 0; row < rows.rows; ++row) {
            if (fed_losses[row] < plain_losses[row]) {
                std::copy_n(&fed[row * row_bytes], row_bytes, &blocks[row * row_bytes]);
            }
        }
    }
    decode(*type_, blocks, weights, machine_.backend);
    return true;
}

std::vector<float> MatrixEncoder::losses(ConstView rows, std::span<const std::byte> blocks) const {
    const Algebra& algebra = machine_.algebra();
    Matrix errors(rows.rows, rows.columns);
    Matrix weighted(rows.rows, rows.columns);
    decode(*type_, blocks, errors.values(), machine_.backend);
    algebra.add_scaled({rows.data, errors.values().size()}, -1, errors.values());
    multiply(algebra, {Form::a_b, errors.view(), moment_->matrix(), weighted.view()});
    std::vector<float> result(rows.rows);
    for (std::size_t row = 0; row < rows.rows; ++row) {
        result[row] = algebra.dot(errors.row(row), weighted.row(row));
    }
    return result;
}

}  // namespace quantlane::model
