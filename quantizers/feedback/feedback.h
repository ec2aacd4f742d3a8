// Error feedback: each rounding error is passed on to the columns still to come, so that errors cancel in the row's
// product with typical inputs. The method is GPTQ's (arXiv 2210.17323), in the LDL form of QuIP (arXiv 2307.13304).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantizers/codec.h"

namespace quantlane {

bool takes_feedback(const TensorType& type);

// The order in which to round a row's columns: the most important first, so that more columns can make up for their
// errors. Blocks, groups and grid entries stay together. A column's place in it is its turn.
std::vector<std::uint32_t> feedback_order(const TensorType& type, std::span<const float> importance);

// What one type needs to know of one matrix's inputs.
class Feedback {
public:
    static constexpr std::size_t panel = 8;

    // `root` is upper triangular and row-major. Times its transpose, it is the inputs' second moment, by turns.
    Feedback(const TensorType& type, std::vector<std::uint32_t> order, std::span<const float> root);

    [[nodiscard]] const TensorType& type() const { return *type_; }
    [[nodiscard]] std::span<const std::uint32_t> order() const { return order_; }

    // By turn, what a squared error costs after later columns have made up for what they can.
    [[nodiscard]] std::span<const float> costs() const { return costs_; }

    // Entry `panel * earlier` is the share of that turn's error that this turn's weight takes on.
    [[nodiscard]] const float* shares(std::size_t turn) const { return shares_.data() + start_of(turn); }

private:
    // The shares of `panel` turns lie side by side, and run to the end of that panel.
    static std::size_t start_of(std::size_t turn) {
        return turn / panel * (turn / panel + 1) / 2 * panel * panel + turn % panel;
    }

    const TensorType* type_;
    std::vector<std::uint32_t> order_;
    std::vector<float> costs_;
    std::vector<float> shares_;
};

// Encodes whole rows. The bytes depend neither on the back end nor on how rows are divided between calls. Returns
// false if an error is not finite. The caller decodes and checks the blocks.
[[nodiscard]] bool encode_with_feedback(const Feedback& feedback, std::span<const float> weights,
                                        std::span<std::byte> blocks, Backend backend, Effort effort = Effort::normal);

}  // namespace quantlane
