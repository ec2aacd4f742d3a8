#include "lib/plan/imatrix_entries.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/error.h"
#include "lib/common/text.h"

namespace quantlane {

ImatrixEntries::ImatrixEntries(const Source& source, const PlanOptions& options)
    : source_(&source), imatrix_(options.imatrix) {
    if (imatrix_ != nullptr) {
        select(options);
    }
}

void ImatrixEntries::select(const PlanOptions& options) {
    std::set<std::string_view> idle(options.include_weights.begin(), options.include_weights.end());
    idle.insert(options.exclude_weights.begin(), options.exclude_weights.end());
    const auto holds_one_of = [&](const std::string& name, const std::vector<std::string>& parts) {
        bool holds = false;
        for (const std::string& part : parts) {
            if (name.find(part) != std::string::npos) {
                idle.erase(part);
                holds = true;
            }
        }
        return holds;
    };
    for (const auto& [name, values] : imatrix_->entries) {
        if ((options.include_weights.empty() || holds_one_of(name, options.include_weights)) &&
            !holds_one_of(name, options.exclude_weights)) {
            selected_.emplace(name, values);
        }
    }
    for (const std::string_view part : idle) {
        notices_.push_back(fmt::format("no entry of the imatrix has '{}' in its name", part));
    }
}

std::span<const float> ImatrixEntries::importance_of(const TensorInfo& input, Role role) {
    const auto entry = selected_.find(input.name);
    if (entry == selected_.end()) {
        matched_ = matched_ || (imatrix_ != nullptr && imatrix_->entries.contains(input.name));
        return {};
    }
    const std::uint64_t matrices = input.weights() / input.matrix_weights();
    if (entry->second.size() == input.row_length() * matrices) {
        matched_ = true;
        return entry->second;
    }
    // llama-quantize ignores such an entry too, so files that work there work here.
    if (role == Role::embedding) {
        notices_.push_back(fmt::format("the imatrix entry for {} has the wrong length and is ignored", input.name));
        return {};
    }
    throw Error(
        imatrix_->path.string(),
        fmt::format("entry {} has {} values, but the tensor needs {}{}", input.name, entry->second.size(),
                    input.row_length() * matrices,
                    matrices == 1 ? "" : fmt::format(" ({} for each of {} experts)", input.row_length(), matrices)),
        "use an imatrix computed for this model");
}

std::vector<std::string> ImatrixEntries::review() const {
    if (imatrix_ != nullptr && !matched_) {
        throw Error(imatrix_->path.string(),
                    fmt::format("none of its {} entries matches a weight matrix of {}", imatrix_->entries.size(),
                                source_->path().string()),
                    "use an imatrix computed for this model");
    }
    std::set<std::string_view> strangers;
    for (const auto& entry : selected_) {
        strangers.insert(entry.first);
    }
    for (const TensorInfo& tensor : source_->tensors()) {
        strangers.erase(tensor.name);
    }
    std::vector<std::string> lines = notices_;
    if (const std::string unreached = imatrix() == nullptr ? "" : describe_unreached_experts(*imatrix_);
        !unreached.empty()) {
        lines.push_back(unreached);
    }
    if (!strangers.empty()) {
        lines.push_back(fmt::format("the imatrix may be another model's: it covers {} that this one lacks, such as {}",
                                    count_of(strangers.size(), "tensor"), *strangers.begin()));
    }
    return lines;
}

}  // namespace quantlane
