#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace quantlane {

// A fault that the user can act on. what() is "subject: cause", safe to print on a terminal.
class Error : public std::runtime_error {
public:
    // `subject` is the file or option at fault.
    Error(std::string_view subject, std::string_view cause, std::string_view remedy);

    [[nodiscard]] const std::string& remedy() const { return remedy_; }

private:
    std::string remedy_;
};

// Escapes control characters and invalid UTF-8, so that text from a file stays text on a terminal.
std::string printable(std::string_view text);

}  // namespace quantlane
