#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quantlane::vocab {

enum class Severity : std::uint8_t {
    fatal,    // Encoding is not defined.
    error,    // Some text or some model output will go wrong.
    warning,  // Odd, but seen in models that work.
};

struct Finding {
    Severity severity;
    std::string_view code;  // Such as "duplicate-token". Scripts may rely on it.
    std::string message;
    std::string remedy;
    std::vector<std::uint32_t> ids{};  // Of the tokens concerned.
};

// For messages, which stay short whatever the file holds: "3, 8 and 21", or the first few and how many more.
std::string listed(const std::vector<std::uint32_t>& numbers, std::string_view format = "{}");
std::string quoted_briefly(std::string_view text);

}  // namespace quantlane::vocab
