#include "formats/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace quantlane {

Error::Error(std::string_view subject, std::string_view cause, std::string_view remedy)
    : std::runtime_error(printable(subject) + ": " + printable(cause)), remedy_(printable(remedy)) {}

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
        return std::string(text);
    }
    const std::string quoted = fmt::format("{:?}", text);
    std::string result;
    for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
        // Quotes and backslashes are harmless, and paths read better with them as typed.
        if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) {
            ++i;
        }
        result += quoted[i];
    }
    return result;
}

}  // namespace quantlane
