#include "tests/docs/pages.h"

#include <algorithm>
#include <cstdint>
#include <sstream>

namespace quantlane::test {
namespace {

enum class PassageKind : std::uint8_t { prose, script, listing };

struct Passage {
    PassageKind kind;
    std::vector<std::string> lines{};
};

std::vector<Passage> passages_of(const std::string& markdown) {
    std::vector<Passage> passages{{PassageKind::prose}};
    std::istringstream stream(markdown);
    bool fenced = false;
    bool after_blank = true;
    for (std::string line; std::getline(stream, line); after_blank = line.empty()) {
        const bool in_script = passages.back().kind == PassageKind::script;
        if (line.starts_with("```")) {
            fenced = !fenced;
            const PassageKind opened = line == "```sh" ? PassageKind::script : PassageKind::listing;
            passages.push_back({fenced ? opened : PassageKind::prose});
            continue;
        }
        const bool indented = !fenced && line.starts_with("    ") && (after_blank || in_script);
        if (!fenced && indented != in_script) {
            passages.push_back({indented ? PassageKind::script : PassageKind::prose});
        }
        passages.back().lines.push_back(line.substr(indented ? 4 : 0));
    }
    return passages;
}

}  // namespace

std::vector<std::filesystem::path> all_pages() {
    std::vector<std::filesystem::path> pages;
    for (const char* folder : {QUANTLANE_SOURCE_DIR, QUANTLANE_SOURCE_DIR "/docs"}) {
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            if (entry.path().extension() == ".md") {
                pages.push_back(entry.path());
            }
        }
    }
    std::sort(pages.begin(), pages.end());
    return pages;
}

std::vector<ShownCommand> commands_in(const std::string& markdown) {
    const auto has_prompt = [](const std::string& line) { return line.starts_with("$ "); };
    std::vector<ShownCommand> commands;
    for (const Passage& passage : passages_of(markdown)) {
        const bool is_transcript = std::ranges::any_of(passage.lines, has_prompt);
        if (passage.kind == PassageKind::prose || (passage.kind == PassageKind::listing && !is_transcript)) {
            continue;
        }
        const std::size_t earlier = commands.size();
        for (const std::string& line : passage.lines) {
            const bool has_begun = commands.size() > earlier;
            if (has_begun && commands.back().text.ends_with('\\')) {
                commands.back().text += "\n" + line;
            } else if (is_transcript ? has_prompt(line) : !line.empty()) {
                commands.push_back({line.substr(is_transcript ? 2 : 0), ""});
            } else if (has_begun) {
                commands.back().output += line + "\n";
            }
        }
    }
    return commands;
}

std::vector<std::string> prose_of(const std::string& markdown) {
    std::vector<std::string> lines;
    for (const Passage& passage : passages_of(markdown)) {
        if (passage.kind == PassageKind::prose) {
            lines.insert(lines.end(), passage.lines.begin(), passage.lines.end());
        }
    }
    return lines;
}

}  // namespace quantlane::test
