#pragma once

#include <optional>
#include <string>

#include "apps/common/program.h"

namespace quantlane {

struct CompareOptions {
    std::string a;
    std::string b;
    std::optional<std::string> imatrix;
    std::optional<double> max_error;
    std::optional<std::string> html;
    bool json = false;
};

Verdict run_compare(const CompareOptions& options);

}  // namespace quantlane
