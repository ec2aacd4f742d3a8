// TQ{K}P weights that stay packed in a GPU's memory. A product decodes a band of rows at a time to F16, for cuBLAS.
#pragma once

#include <memory>

#include "quantizers/gpu/device.h"
#include "quantizers/products/products.h"

namespace quantlane::gpu {

class GpuMatrix {
public:
    // A band's F16 form then fits the second-level cache of a recent card.
    static constexpr std::size_t default_band_weights = std::size_t{1} << 23;

    GpuMatrix(Device& device, const BlockRows& weights, std::size_t band_weights = default_band_weights);

    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t length() const { return length_; }

    // As the CPU's multiply(), but both sides are rounded to F16. Throws std::range_error if one is too large for that.
    void multiply(const BlockRows& activations, std::span<float> results);

private:
    void multiply_batch(const BlockRows& activations, std::span<float> results);
    void decode_to_halves(const TensorType& type, std::byte* blocks, std::size_t rows, std::byte* halves);

    const TensorType* type_;
    std::size_t rows_;
    std::size_t length_;
    std::size_t band_rows_;

    std::unique_ptr<Stream> stream_;
    std::byte* packed_;
    std::byte* band_;
    Mirror staging_;  // For blocks on their way in.
    std::byte* activation_halves_;
    Mirror results_;
};

}  // namespace quantlane::gpu
