#pragma once

#include <optional>
#include <span>

#include "lib/feedback/moment.h"

namespace quantlane::model {

// Encodes rows so that their products with the moment's inputs change least.
class MatrixEncoder {
public:
    MatrixEncoder(const Machine& machine, const Moment& moment, const TensorType& type, Effort effort);

    // If not, because no token came or the moment is singular, rows get the plain search.
    [[nodiscard]] bool has_feedback() const { return feedback_.has_value(); }

    // Fills `blocks`, and replaces the rows, which have no gaps, by what those decode to. False if the plain search
    // fails its round trip.
    [[nodiscard]] bool encode(View rows, std::span<std::byte> blocks) const;

private:
    [[nodiscard]] bool encode_piece(View rows, std::span<std::byte> blocks) const;
    [[nodiscard]] std::vector<float> gains(ConstView rows, std::span<const std::byte> plain,
                                           std::span<const std::byte> fed) const;

    Machine machine_;
    const Moment* moment_;
    const TensorType* type_;
    Effort effort_;
    std::optional<Feedback> feedback_;
};

}  // namespace quantlane::model
