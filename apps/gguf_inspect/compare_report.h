// What the three forms of a comparison share.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "apps/gguf_inspect/compare_command.h"
#include "lib/inspect/comparison.h"

namespace quantlane {

struct CompareReport {
    const CompareOptions& options;
    const InspectedModel& a;
    const InspectedModel& b;
    Comparison comparison;

    // The tensors that fail --max-error.
    [[nodiscard]] std::size_t failures() const;

    // Labels with their texts: the files, then the totals.
    [[nodiscard]] std::vector<std::array<std::string, 2>> overview() const;
};

std::string error_text(double error);

// The key, and its type and value in each model.
std::vector<std::string> key_cells(const KeyDifference& difference);

// The name, the type in each model, the shape, the relative error, the largest miss and a note.
std::vector<std::string> tensor_cells(const CompareReport& report, const TensorComparison& tensor);

std::string comparison_text(const CompareReport& report);
std::string comparison_json(const CompareReport& report);

// One self-contained page.
std::string comparison_page(const CompareReport& report);

}  // namespace quantlane
