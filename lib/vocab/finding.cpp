#include "lib/vocab/finding.h"

#include <fmt/format.h>

namespace quantlane::vocab {

std::string listed(const std::vector<std::uint32_t>& numbers, std::string_view format) {
    constexpr std::size_t most = 12;
    std::string text;
    for (std::size_t i = 0; i < numbers.size() && i < most; ++i) {
        if (i > 0) {
            text += i + 1 == numbers.size() ? " and " : ", ";
        }
        text += fmt::format(fmt::runtime(format), numbers[i]);
    }
    return numbers.size() > most ? fmt::format("{} and {} more", text, numbers.size() - most) : text;
}

std::string quoted_briefly(std::string_view text) {
    constexpr std::size_t most = 64;
    return fmt::format("\"{}\"{}", text.substr(0, most), text.size() > most ? "..." : "");
}

}  // namespace quantlane::vocab
