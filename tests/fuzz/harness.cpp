#include "tests/fuzz/harness.h"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "tests/support/models.h"

namespace quantlane::fuzz {
namespace {

constexpr std::string_view part_mark = "\n@";

bool is_plain_name(std::string_view name) {
    return !name.empty() && name.size() < 64 && name.front() != '.' && std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
    });
}

}  // namespace

Parts parts_of(std::string_view input) {
    constexpr std::size_t most_parts = 12;
    Parts parts;
    for (std::size_t start = input.find(part_mark); start != std::string_view::npos && parts.size() < most_parts;) {
        start += part_mark.size();
        const std::size_t end = input.find(part_mark, start);
        const std::string_view part = input.substr(start, end - start);
        if (const std::size_t line_end = part.find('\n'); line_end != std::string_view::npos) {
            parts.emplace(part.substr(0, line_end), part.substr(line_end + 1));
        }
        start = end;
    }
    return parts;
}

std::string input_of(const Parts& parts) {
    std::string input;
    for (const auto& [name, bytes] : parts) {
        input.append(part_mark).append(name).append("\n").append(bytes);
    }
    return input;
}

const std::filesystem::path& as_folder(const Parts& files) {
    static const test::TempFolder folder;
    static std::vector<std::filesystem::path> present;
    // Not overwritten, because some file systems would then wait for the disk.
    for (const std::filesystem::path& file : std::exchange(present, {})) {
        remove(file);
    }
    for (const auto& [name, bytes] : files) {
        if (is_plain_name(name)) {
            test::write_file(present.emplace_back(folder / name), bytes);
        }
    }
    return folder.path();
}

std::filesystem::path as_file(std::string_view bytes) {
    return as_folder({{"input", std::string(bytes)}}) / "input";
}

}  // namespace quantlane::fuzz
