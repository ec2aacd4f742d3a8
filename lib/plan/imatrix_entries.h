#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/plan/plan_options.h"
#include "lib/plan/roles.h"
#include "lib/source/source.h"

namespace quantlane {

// The imatrix's entries that --include-weights and --exclude-weights leave, checked against the model.
class ImatrixEntries {
public:
    ImatrixEntries(const Source& source, const PlanOptions& options);

    // Null if there is no imatrix, or no entry is left.
    [[nodiscard]] const Imatrix* imatrix() const { return selected_.empty() ? nullptr : imatrix_; }
    [[nodiscard]] std::size_t size() const { return selected_.size(); }

    // For a weight matrix under its name in the source. Empty if it has no entry.
    std::span<const float> importance_of(const TensorInfo& input, Role role);

    // After the last matrix: what the user should hear. It is an Error if the imatrix fits none.
    [[nodiscard]] std::vector<std::string> review() const;

private:
    void select(const PlanOptions& options);

    const Source* source_;
    const Imatrix* imatrix_;
    std::unordered_map<std::string_view, std::span<const float>> selected_;
    bool matched_ = false;
    std::vector<std::string> notices_;
};

}  // namespace quantlane
