// What every program shares: how it reports a fault, and its exit status.
#pragma once

#include <functional>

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

}  // namespace quantlane
