// Manual pages and completions.
#include <fmt/format.h>

#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

Words long_options_in(const std::string& help) {
    constexpr const char* letters = "abcdefghijklmnopqrstuvwxyz0123456789-";
    Words names;
    for (std::size_t at = help.find("--"); at != std::string::npos; at = help.find("--", at + 2)) {
        names.push_back(help.substr(at + 2, help.find_first_not_of(letters, at) - at - 2));
    }
    return names;
}

// The last word of `line` is the one at the cursor.
std::string bash_offers(const std::string& name, const std::string& line) {
    const std::string script = run({program(name), "--generate", "bash"}).out;
    return run({"bash", "-c",
                fmt::format(R"({0}
                            COMP_WORDS=({1} {2}) && COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                            _quantlane_{1} {1} "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
                            printf %s "${{COMPREPLY[*]}}")",
                            script, name, line)})
        .out;
}

TEST_CASE("the manual page and the completions have every option of the help", "[cli]") {
    const std::string name = GENERATE("quantize", "gguf-inspect", "gguf-edit", "gguf-eval", "vocab_probe", "gpu-check");
    const std::string kind = GENERATE("man", "bash", "zsh", "fish");
    CAPTURE(name, kind);
    const Words options = long_options_in(run({program(name), "--help"}).out);
    REQUIRE(options.size() > 3);
    std::string text = run({program(name), "--generate", kind}).out;
    std::erase(text, '\\');
    for (const std::string& option : options) {
        check_contains(text, {(kind == "fish" ? "-l " : "--") + option});
    }
    CHECK(run({program(name), "--generate", "csh"}).status == 2);
}

TEST_CASE("bash completes options, their choices and subcommands", "[cli]") {
    CHECK(bash_offers("quantize", "in.gguf --eff") == "--effort");
    CHECK(bash_offers("quantize", "--effort ''") == "fast normal thorough");
    CHECK(bash_offers("quantize", "in.gguf -t iq4_x") == "IQ4_XS");
    CHECK(bash_offers("quantize", "in.gguf --imatrix ''").empty());
    CHECK(bash_offers("gguf-inspect", "memo") == "memory");
    CHECK(bash_offers("gguf-inspect", "memory --ct") == "--ctx");
    CHECK(bash_offers("gguf-inspect", "check --ct").empty());
}

}  // namespace
}  // namespace quantlane::test
