// vocab_probe must tokenize as llama-tokenize does.
#include "lib/vocab/pre_tokenizers.h"
#include "tests/support/catch.h"
#include "tests/support/peer.h"
#include "tests/support/process.h"
#include "tests/vocab/vocabularies.h"

namespace quantlane::test {
namespace {

// Returns the ids.
std::string check_same_ids(const std::filesystem::path& model, const std::string& text,
                           const std::vector<std::string>& switches = {}) {
    const TempFolder folder;
    write_file(folder / "text", text);
    std::vector<std::string> ours{program("vocab_probe"), model, "--encode-file", folder / "text", "--ids"};
    std::vector<std::string> theirs{"-m", model, "-f", folder / "text", "--ids", "--no-escape", "--log-disable"};
    ours.insert(ours.end(), switches.begin(), switches.end());
    theirs.insert(theirs.end(), switches.begin(), switches.end());
    Process our_run(ours);
    const std::string output = run_peer("llama-tokenize", theirs);
    const std::string expected = output.substr(0, output.find('\n') + 1);
    const ProcessResult actual = our_run.wait();
    REQUIRE(expected.size() > text.size() / 2);

    const std::size_t same = std::ranges::mismatch(actual.out, expected).in2 - expected.begin();
    const std::size_t shown = same - std::min<std::size_t>(same, 40);
    CAPTURE(switches, actual.err);
    CHECK(actual.out.substr(shown, 80) == expected.substr(shown, 80));
    return actual.out;
}

std::string check_same_ids(const Model& model, const std::string& text, const std::vector<std::string>& switches = {}) {
    const TempFolder folder;
    model.write(folder / "vocabulary.gguf");
    return check_same_ids(folder / "vocabulary.gguf", text, switches);
}

TEST_CASE("seeded texts tokenize as in llama-tokenize with real vocabularies", "[vocab]") {
    const std::string name = GENERATE(from_range(public_vocabularies));
    if (skip_without_peer() || skip_without(public_vocabulary(name))) {
        return;
    }
    CAPTURE(name);
    check_same_ids(public_vocabulary(name), seeded_text(1, 20'000));
    check_same_ids(public_vocabulary(name), seeded_text(2, 5000), {"--no-bos", "--no-parse-special"});
}

TEST_CASE("every pre-tokenizer splits a seeded text as in llama-tokenize", "[vocab]") {
    if (skip_without_peer()) {
        return;
    }
    const std::string text = seeded_text(3, 6000) + std::string(700, ' ') + "12345678901 x" + std::string(40, ' ');
    const std::string short_text = text.substr(0, 2500) + "\nHTTPServer unaffable\n\n\n";
    std::array vocabularies{make_bpe_vocabulary(text), make_bpe_vocabulary(text, true)};
    std::map<std::string, std::set<std::string>> patterns_by_ids;
    for (const vocab::PreTokenizer& pre : vocab::pre_tokenizers()) {
        TestVocabulary& vocabulary = vocabularies.at(pre.has(vocab::PreTokenizer::raw_characters) ? 1 : 0);
        for (const std::string_view name : pre.names) {
            CAPTURE(name);
            vocabulary.model = name == "gemma4" ? name : "gpt2";
            vocabulary.pre = name;
            if (name != pre.names.front()) {
                check_same_ids(vocabulary.as_model(), short_text);
                continue;
            }
            std::string patterns;
            for (const vocab::SplitPattern& pattern : pre.patterns) {
                patterns += pattern.expression;
            }
            patterns_by_ids[check_same_ids(vocabulary.as_model(), short_text + text)].insert(patterns);
        }
    }
    // The text is awkward enough to tell any two lists of patterns apart.
    for (const auto& [ids, patterns] : patterns_by_ids) {
        CAPTURE(patterns);
        CHECK(patterns.size() == 1);
    }
}

TEST_CASE("the kinds without merges tokenize a seeded text as in llama-tokenize", "[vocab]") {
    if (skip_without_peer()) {
        return;
    }
    const std::string kind = GENERATE("llama", "t5", "rwkv", "plamo2");
    CAPTURE(kind);
    Model model = make_scored_vocabulary(kind, seeded_text(4, 2000, Utf8::valid)).as_model();
    const std::string text = seeded_text(5, 10'000);
    check_same_ids(model, text);

    model.metadata.set("general.name", "Phi-3");  // Its special tokens swallow the space after them.
    auto tokens = model.metadata.get_array<std::string>("tokenizer.ggml.tokens").value();
    tokens[3] = "<|endoftext|>";
    model.metadata.set_array("tokenizer.ggml.tokens", tokens);
    model.metadata.set("tokenizer.ggml.add_space_prefix", kind != "llama");
    model.metadata.set("tokenizer.ggml.add_bos_token", true);
    model.metadata.set("tokenizer.ggml.add_eos_token", true);
    check_same_ids(model, text);
}

TEST_CASE("Unigram normalises a seeded text as in llama-tokenize", "[vocab]") {
    if (skip_without_peer()) {
        return;
    }
    Model model = make_scored_vocabulary("t5", seeded_text(6, 2000, Utf8::valid)).as_model();
    model.metadata.set_array("tokenizer.ggml.precompiled_charsmap", make_charsmap({{"\n", " "},
                                                                                   {"\u3000", " "},
                                                                                   {"\u200B", ""},
                                                                                   {"\uFB01", "fi"},
                                                                                   {"e", "E"},
                                                                                   {"e\u0301", "\u00E9"},
                                                                                   {"<", "("},
                                                                                   {"\u2026", ". . ."}}));
    const bool collapse = GENERATE(false, true);
    CAPTURE(collapse);
    model.metadata.set("tokenizer.ggml.remove_extra_whitespaces", collapse);
    check_same_ids(model, seeded_text(7, 10'000));
}

}  // namespace
}  // namespace quantlane::test
