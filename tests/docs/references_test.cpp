// What the pages point at exists, and the programs' options are all on them.
#include <cctype>
#include <regex>
#include <set>

#include "tests/docs/pages.h"
#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

// The first group of each match.
std::set<std::string> matches_in(const std::string& text, const std::regex& pattern) {
    return {std::sregex_token_iterator(text.begin(), text.end(), pattern, 1), std::sregex_token_iterator()};
}

std::set<std::string> anchors_of(const std::filesystem::path& page) {
    std::set<std::string> anchors;
    for (const std::string& line : prose_of(read_file(page))) {
        std::string anchor;
        for (const unsigned char letter : line.starts_with('#') ? line.substr(line.find(' ') + 1) : "") {
            if (std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == ' ') {
                anchor += letter == ' ' ? '-' : static_cast<char>(std::tolower(letter));
            }
        }
        anchors.insert(anchor);
    }
    return anchors;
}

TEST_CASE("each link leads to a file and a heading, and each path in the repository exists") {
    const std::regex link(R"(\]\(([^):]+)\))");
    const std::regex path(R"(`((apps|bench|capi|formats|lib|quantizers|samples|scripts|tests)/[\w./]+)[` ])");
    for (const std::filesystem::path& page : all_pages()) {
        const std::string text = read_file(page);
        for (const std::string& target : matches_in(text, link)) {
            CAPTURE(page, target);
            const std::size_t hash = target.find('#');
            const std::filesystem::path file = hash == 0 ? page : page.parent_path() / target.substr(0, hash);
            CHECK((exists(file) && (hash == std::string::npos || anchors_of(file).contains(target.substr(hash + 1)))));
        }
        for (const std::string& name : matches_in(text, path)) {
            CAPTURE(page, name);
            CHECK(std::filesystem::exists(QUANTLANE_SOURCE_DIR "/" + name));
        }
    }
}

TEST_CASE("each option in a program's help is on its page") {
    const auto [page, command] = GENERATE(table<std::string, Words>({
        {"quantize", {"quantize"}},
        {"quantize", {"make_sample"}},
        {"gguf-inspect", {"gguf-inspect"}},
        {"gguf-inspect", {"gguf-inspect", "check"}},
        {"gguf-inspect", {"gguf-inspect", "tensor"}},
        {"gguf-inspect", {"gguf-inspect", "compare"}},
        {"hash", {"gguf-inspect", "hash"}},
        {"memory", {"gguf-inspect", "memory"}},
        {"gguf-edit", {"gguf-edit"}},
        {"gguf-eval", {"gguf-eval"}},
        {"vocab_probe", {"vocab_probe"}},
        {"gpu", {"gpu-check"}},
    }));
    Words arguments(command.begin() + 1, command.end());
    arguments.emplace_back("--help");
    const std::regex option("(--[a-z][a-z0-9-]*)");
    std::set<std::string> documented = matches_in(read_file(QUANTLANE_SOURCE_DIR "/docs/" + page + ".md"), option);
    documented.insert({"--help", "--version"});
    for (const std::string& name : matches_in(Workspace(command.front()).succeeds(arguments).out, option)) {
        CAPTURE(command, name);
        CHECK(documented.contains(name));
    }
}

}  // namespace
}  // namespace quantlane::test
