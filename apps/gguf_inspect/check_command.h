#pragma once

#include <string>

#include "apps/common/program.h"

namespace quantlane {

struct CheckOptions {
    std::string file;
    bool json = false;
};

Verdict run_check(const CheckOptions& options);

}  // namespace quantlane
