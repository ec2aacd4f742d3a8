#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace quantlane {

// A regular expression in Perl's syntax, searched anywhere in a tensor's name, in any letter case.
class NamePattern {
public:
    // Errors name `origin`.
    NamePattern(std::string_view expression, std::string origin);

    [[nodiscard]] bool found_in(std::string_view name) const;

private:
    std::shared_ptr<void> code_;
    std::string origin_;
};

// The expression that matches just this text.
std::string literal_pattern(std::string_view text);

}  // namespace quantlane
