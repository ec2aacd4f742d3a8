#pragma once

#include <memory>
#include <string_view>

namespace quantlane {

// A pattern with *, ? and [...], for whole names. Windows has no fnmatch.
class ShellPattern {
public:
    explicit ShellPattern(std::string_view pattern);

    // A malformed pattern matches nothing.
    [[nodiscard]] bool matches(std::string_view name) const;

private:
    std::shared_ptr<void> code_;
};

}  // namespace quantlane
