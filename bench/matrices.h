// The weights that encoders are measured on.
#pragma once

#include <vector>

#include "formats/imatrix.h"
#include "lib/source/source.h"
#include "quantizers/codec.h"

namespace quantlane {

struct Matrix {
    std::vector<float> weights;
    std::vector<float> importance;  // Of each column.

    [[nodiscard]] Slab slab(bool weighted) const;
};

using Matrices = std::vector<Matrix>;

Matrices random_matrices();

// Evenly spaced rows of every matrix that the imatrix covers.
Matrices real_matrices(const Source& model, const Imatrix& imatrix);

}  // namespace quantlane
