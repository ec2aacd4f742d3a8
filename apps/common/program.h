// What every program shares: how it reports a fault, and its exit status.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "formats/error.h"

namespace quantlane {

// A fault in the command line.
class UsageError : public Error {
public:
    using Error::Error;
    explicit UsageError(const Error& error) : Error(error) {}
};

// Returns the exit status: 0 if `body` returns and its output was written, 2 after a UsageError, otherwise 1.
int run_program(const std::function<void()>& body) noexcept;

// What a report concludes. The report itself says what the fault is.
enum class Verdict : std::uint8_t { fine, fault };

// As run_program, but a verdict of `fault` also gives 1, with no further message.
int run_checker(const std::function<Verdict()>& body) noexcept;

// Writes the bytes to standard output as they are. A failure is reported when the program ends.
void print_text(std::string_view text);

}  // namespace quantlane
