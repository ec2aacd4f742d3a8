#include "bench/matrices.h"

#include <algorithm>
#include <cmath>

#include "formats/registry.h"
#include "quantizers/random.h"

namespace quantlane {

Slab Matrix::slab(bool weighted) const {
    return {&type_named("F32"), std::as_bytes(std::span(weights)), weighted ? importance : std::span<const float>(),
            importance.size(), weights.size()};
}

Matrices random_matrices() {
    Random random(1);
    Matrix matrix{std::vector<float>(128UL * 4096), std::vector<float>(4096)};
    std::ranges::generate(matrix.weights, [&] { return 0.02F * random.student_t(8); });
    std::ranges::generate(matrix.importance, [&] { return std::exp(random.normal()); });
    return {matrix};
}

Matrices real_matrices(const Source& model, const Imatrix& imatrix) {
    constexpr std::size_t weights_per_matrix = 12288;
    Matrices matrices;
    for (std::size_t index = 0; index < model.tensors().size(); ++index) {
        const TensorInfo& tensor = model.tensors()[index];
        const std::size_t length = tensor.row_length();
        const auto entry = imatrix.entries.find(tensor.name);
        if (entry == imatrix.entries.end() || entry->second.size() != length || length % 256 != 0) {
            continue;
        }
        const std::size_t rows = std::max<std::size_t>(weights_per_matrix / length, 1);
        Matrix& matrix = matrices.emplace_back(Matrix{std::vector<float>(rows * length), entry->second});
        std::vector<std::byte> bytes(tensor.type->bytes_for(length));
        for (std::size_t row = 0; row < rows; ++row) {
            model.read(index, row * tensor.extent(1) / rows * bytes.size(), bytes);
            decode(*tensor.type, bytes, std::span(matrix.weights).subspan(row * length, length), fastest_backend());
        }
    }
    return matrices;
}

}  // namespace quantlane
