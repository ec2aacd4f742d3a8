#include "lib/recipe/rule_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#include "formats/error.h"
#include "lib/common/saved_text.h"
#include "lib/common/text.h"

namespace quantlane {
namespace {

constexpr std::size_t largest_rule_file = 16 << 20;
constexpr std::size_t most_rule_lines = 1 << 19;
constexpr std::size_t longest_rule_line = 1 << 18;
constexpr std::size_t most_patterns = 1 << 13;  // Each is tried on every tensor.

std::string read_rule_text(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    std::string text;
    std::array<char, 1 << 16> chunk{};
    while (file.read(chunk.data(), chunk.size()).gcount() > 0) {
        text.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
        if (text.starts_with("GGUF")) {
            throw Error(path.string(), "is a GGUF file, not a text of rules", "pass it to --like to copy its types");
        }
        if (text.size() > largest_rule_file) {
            throw Error(path.string(), fmt::format("is larger than {} MiB", largest_rule_file >> 20),
                        "name a text file of rules");
        }
    }
    if (!file.eof()) {
        throw Error(path.string(), "cannot be read: " + std::generic_category().message(errno), "check the path");
    }
    text = as_utf8(text, path);
    if (text.find('\0') != std::string::npos) {
        throw Error(path.string(), "is not UTF-8 text", "save it as UTF-8");
    }
    return text;
}

}  // namespace

std::vector<RuleLine> read_rule_lines(const std::filesystem::path& path) {
    const std::string text = read_rule_text(path);
    const char line_end = line_end_of(text);
    if (std::cmp_greater(std::ranges::count(text, line_end), most_rule_lines)) {
        throw Error(path.string(), fmt::format("has more lines than the limit of {}", most_rule_lines),
                    "name a text file of rules");
    }
    const std::string name = path.filename().string();
    std::vector<RuleLine> lines;
    std::size_t number = 0;
    for (const std::string_view line : split(text, line_end)) {
        ++number;
        if (line.size() > longest_rule_line) {
            throw Error(fmt::format("{}:{}", name, number),
                        fmt::format("the line is longer than the limit of {} KiB", longest_rule_line >> 10),
                        "write one rule on each line");
        }
        if (const std::string_view content = trimmed(line.substr(0, line.find('#'))); !content.empty()) {
            lines.push_back({fmt::format("{}:{}", name, number), std::string(content)});
        }
    }
    return lines;
}

void require_few_patterns(std::size_t count, const std::filesystem::path& path) {
    if (count > most_patterns) {
        throw Error(path.string(), fmt::format("has more patterns than the limit of {}", most_patterns),
                    "let one pattern match many tensors, or name each tensor in a recipe");
    }
}

std::vector<TypeRule> read_type_rules(const std::filesystem::path& path) {
    std::vector<RuleLine> words;
    for (const RuleLine& line : read_rule_lines(path)) {
        std::istringstream stream(line.text);
        for (std::string word; stream >> word;) {
            words.push_back({line.place, word});
            require_few_patterns(words.size(), path);
        }
    }
    std::vector<TypeRule> rules;
    rules.reserve(words.size());
    for (const RuleLine& word : words) {
        rules.push_back(parse_type_rule(word.text, word.place));
    }
    return rules;
}

}  // namespace quantlane
