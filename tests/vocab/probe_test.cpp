// The program, as a user runs it.

#include "formats/json.h"
#include "tests/support/catch.h"
#include "tests/support/workspace.h"
#include "tests/vocab/vocabularies.h"

namespace quantlane::test {
namespace {

// Tokens 6 to 261 are the bytes. The rest follow.
TestVocabulary small_vocabulary() {
    TestVocabulary made{"llama"};
    made.add_byte_tokens();
    for (const char* token : {"\u2581", "h", "i", "\u2581h", "\u2581hi"}) {
        made.add(token, -1.5F);
    }
    return made;
}

class Probe : public Workspace {
public:
    explicit Probe(const Model& model = small_vocabulary().as_model()) : Workspace("vocab_probe", model) {}

    [[nodiscard]] std::string out(const Words& arguments, int status = 0) const {
        Words all{"in.gguf"};
        all.insert(all.end(), arguments.begin(), arguments.end());
        const ProcessResult result = start(all).wait();
        CAPTURE(arguments, result.out.substr(0, 1000), result.err);
        CHECK(result.status == status);
        return result.out;
    }

    [[nodiscard]] Json json(Words arguments, int status = 0) const {
        arguments.emplace_back("--json");
        return Json::parse(out(arguments, status), "output");
    }

    // The program is "$0".
    [[nodiscard]] ProcessResult shell(const std::string& script) const {
        return run({"sh", "-c", script, program("vocab_probe")}, {.folder = path()});
    }

    // Such as "fault duplicate-token 3 7".
    [[nodiscard]] Words findings(int status = 1) const {
        Words lines;
        for (const Json& finding : json({"--check"}, status)["findings"]) {
            lines.push_back(fmt::format("{} {}", finding["severity"].text(), finding["code"].text()));
            for (const Json& id : finding["ids"]) {
                lines.back() += fmt::format(" {}", id.count());
            }
        }
        return lines;
    }
};

TEST_CASE("ids show their tokens, and an emoji split across them comes out whole") {
    const Probe probe;
    CHECK(probe.out({"1", "266", "246", "165", "172", "159"}) == R"( id  stored    text    type     score  bytes
  1  "<s>"     "<s>"   control      0  3C 73 3E
266  "▁hi"     " hi"   normal    -1.5  20 68 69
246  "<0xF0>"  "\xf0"  byte         0  F0
165  "<0x9F>"  "\x9f"  byte         0  9F
172  "<0xA6>"  "\xa6"  byte         0  A6
159  "<0x99>"  "\x99"  byte         0  99

6 tokens: " hi🦙"
)");
    CHECK(probe.out({"1", "266", "--text", "--special"}) == "<s> hi");
    CHECK(probe.out({"266", "--text", "--clean"}) == "hi");
    const Json report = probe.json({"246", "165", "172", "159"});
    CHECK(report["text"].text() == "🦙");
    CHECK((*report["tokens"].begin())["bytes"].text() == "F0");
}

TEST_CASE("ids may be given as people paste them") {
    const Probe probe;
    for (const Words& ids : std::vector<Words>{{"1-3"},
                                               {"[1, 2, 3]"},
                                               {"[1,", "2,", "3]"},
                                               {"1,2", "3"},
                                               {"[1-2]", "3"},
                                               {"tensor([[1, 2, 3]])"},
                                               {"tensor([[1, 2, 3]], device='cuda:0', dtype=torch.int32)"},
                                               {"array([1, 2, 3], dtype=int32)"},
                                               {"tf.Tensor([[1 2 3]], shape=(1,", "3), dtype=int32)"},
                                               {"[np.int64(1), np.int64(2), np.uint16(3)]"},
                                               {"\uFEFF[\r\n 1,\r\n\r\n 2, 3\r\n]"}}) {
        Words arguments = ids;
        arguments.emplace_back("--ids");
        CHECK(probe.out(arguments) == "[1, 2, 3]\n");
    }
    CHECK(probe.out({"[]"}) == "0 tokens: \"\"\n");
    probe.refuses_usage({"in.gguf", "267"}, {"in.gguf", "no token 267", "0 to 266"});
    probe.refuses_usage({"in.gguf", "0-99999999999"}, {"no token 99999999999"});
    for (const char* word : {"hi", "3-1", "-1", "1.5", "1-", "...", "max=3", "99999999999999999999999"}) {
        probe.refuses_usage({"in.gguf", word}, {word});
    }
}

TEST_CASE("--stream holds back an unfinished character, and flushes at the end") {
    CHECK(Probe().out({"--stream", "1", "201", "175", "246", "165"}) == R"( id  stored    emits       holds
  1  "<s>"     ""
201  "<0xC3>"  ""          C3
175  "<0xA9>"  "é"
246  "<0xF0>"  ""          F0
165  "<0x9F>"  ""          F0 9F
end            "\xf0\x9f"

5 tokens: "é\xf0\x9f"
)");
    Words emitted;
    for (const Json& step : Probe().json({"--stream", "201", "175", "246"})["steps"]) {
        emitted.emplace_back(step["bytes"].text());
    }
    CHECK(emitted == Words{"", "C3 A9", "", "F0"});
}

TEST_CASE("--encode obeys its switches, and takes any text as it is") {
    Model model = small_vocabulary().as_model();
    const Probe probe(model);
    CHECK(probe.out({"--encode", "hi</s>", "--ids"}) == "[1, 266, 2]\n");
    CHECK(probe.out({"--encode", "hi</s>", "--ids", "--no-bos", "--no-parse-special"}) == "[266, 66, 53, 121, 68]\n");
    probe.refuses_usage({"in.gguf", "--encode", ""}, {"--encode", "empty"});
    probe.refuses_usage({"in.gguf", "--find=", "--json"}, {"--find", "empty"});
    write_file(probe / "nothing", "");
    CHECK(probe.out({"--encode-file", "nothing", "--ids", "--no-bos"}) == "[]\n");
    for (const std::string text : {"{}", "[a,b]", "%%", "-5", "--json", "a\\n", "\xFF\r\n"}) {
        CHECK(probe.out({"--text", "--clean", "--no-bos", "--encode", text}) == text);
    }

    const std::string text = vocab::replace_all(seeded_text(1, 30'000, Utf8::valid), vocab::space_mark, "");
    write_file(probe / "text", vocab::replace_all(text, "<", ""));
    CHECK(
        probe.shell(R"("$0" in.gguf --encode-file - --no-bos --ids <text | "$0" in.gguf - --text --clean | cmp - text)")
            .status == 0);
    probe.refuses({"in.gguf", "--encode-file", "absent.txt"}, {"absent.txt"});
    std::filesystem::resize_file(probe / "text", std::uintmax_t{1} << 30);
    probe.refuses({"in.gguf", "--encode-file", "text"}, {"text", "512 MiB"});

    model.metadata.set("tokenizer.ggml.add_bos_token", false);
    model.metadata.set("tokenizer.ggml.add_eos_token", true);
    CHECK(Probe(model).out({"--encode", "hi", "--ids", "--add-special"}) == "[266, 2]\n");
}

TEST_CASE("--find puts exact matches first, by text or by stored string") {
    const Probe probe;
    CHECK(probe.out({"--find", " h", "--ids"}) == "[265, 266]\n");
    CHECK(probe.out({"--find", "h", "--ids"}) == "[110, 263, 265, 266]\n");
    CHECK(probe.out({"--find", "0xF0", "--ids"}) == "[246]\n");
    CHECK(probe.out({"--find", "absent"}) == "0 tokens\n");
}

TEST_CASE("text from a file stays text in every report") {
    TestVocabulary made = small_vocabulary();
    const std::string hostile = "\x1B[2J\t\r\xC2\x9B\x7F\u202E\xFF";
    made.add(hostile);
    made.add("=1+1");
    made.add("a\\tb");
    Model model = made.as_model();
    model.metadata.set<std::uint32_t>("tokenizer.ggml.eot_token_id", 267);
    const Probe probe(model);
    made.model = hostile;
    made.tokens[263] = made.tokens[264] = hostile;
    made.as_model().write(probe / "other.gguf");

    const std::string tsv = probe.out({"--dump", "--tsv"});
    CHECK(std::ranges::count(tsv, '\n') == 271);
    CHECK(std::ranges::count(tsv, '\t') == 271 * 5);
    check_contains(tsv, {"\t\\x3d1+1\t", "\ta\\\\tb\t"});
    for (const char* arguments : {"in.gguf", "in.gguf --dump", "in.gguf --dump --json",
                                  "in.gguf --dump --tsv | tr -d '\\t'", "in.gguf 0-269 --stream", "other.gguf",
                                  "other.gguf --check", "other.gguf --encode a", "in.gguf --compare other.gguf"}) {
        const ProcessResult result = probe.shell(fmt::format("\"$0\" {}", arguments));
        const std::string shown = vocab::replace_all(result.out + result.err, "\n", "");
        CAPTURE(arguments);
        CHECK(shown.find_first_of("\x1B\t\r\x7F\xFF") == std::string::npos);
        CHECK(shown.find("\xC2\x9B") == std::string::npos);
        CHECK(shown.find("\u202E") == std::string::npos);
        CHECK(shown.find("[2J") != std::string::npos);
    }
}

TEST_CASE("options that would be ignored are refused") {
    const Probe probe;
    probe.refuses_usage({"in.gguf", "--dump", "--check"}, {"--dump", "--check"});
    probe.refuses_usage({"in.gguf", "1", "--encode", "a"}, {"--encode"});
    probe.refuses_usage({"in.gguf", "--stream"}, {"--stream needs"});
    probe.refuses_usage({"in.gguf", "1", "--no-bos"}, {"--no-bos needs"});
    probe.refuses_usage({"in.gguf", "--dump", "--tsv", "--json"}, {"--tsv"});
    probe.refuses_usage({"-", "--encode-file", "-"}, {"twice"});
}

TEST_CASE("real vocabularies pass the check, and know where generation ends") {
    const auto [name, endings] = GENERATE(table<std::string, std::string>({{"gpt-2", "[50256]"},
                                                                           {"llama-spm", "[2]"},
                                                                           {"deepseek-coder", "[32014]"},
                                                                           {"starcoder", "[0, 4]"},
                                                                           {"bert-bge", "[0]"}}));
    if (skip_without(public_vocabulary(name))) {
        return;
    }
    const Workspace space("vocab_probe");
    check_contains(space.succeeds({public_vocabulary(name), "--check"}).out, {"0 faults"});
    check_contains(space.succeeds({public_vocabulary(name), "--json"}).out, {"\"end_of_generation\": " + endings});
}

TEST_CASE("--clean drops the spaces that llama.cpp's detokenizer drops") {
    const Probe probe(make_bpe_vocabulary("").as_model());
    CHECK(probe.out({"--encode", "a , b 's c 't d ' e !", "--text", "--clean"}) == "a, b's c 't d'e!");
}

TEST_CASE("duplicates, a special id out of range and too few scores are reported with their ids",
          "[hard-case][row-28]") {
    TestVocabulary made = small_vocabulary();
    made.tokens[266] = made.tokens[263];
    made.scores.resize(264);
    Model model = made.as_model();
    model.metadata.set<std::uint32_t>("tokenizer.ggml.eos_token_id", 900);
    const Probe probe(model);
    CHECK(probe.findings() ==
          Words{"fault duplicate-token 263 266", "fault short-array 264 266", "fault bad-special-id 900"});
    for (const Words& arguments : {Words{}, Words{"--check"}}) {
        check_contains(probe.out(arguments, 1), {"263 and 266", "264 to 266", "eos_token_id is 900"});
    }
    CHECK(probe.out({"265-266", "--text"}) == " hh");
    probe.refuses({"in.gguf", "--encode", "hi"}, {"in.gguf", "263 and 266"});
}

TEST_CASE("--check finds missing bytes, broken merges and an embedding of another size") {
    TestVocabulary made = make_bpe_vocabulary("hello");
    CHECK(Probe(made.as_model()).findings(0).empty());

    made.tokens[6 + 'q'] = "qq";
    made.merges = {"a b", "nospace", "zz a", "a b"};
    Model model = made.as_model();
    model.add("token_embd.weight", {32, made.tokens.size() + 1});
    const Probe probe(model);
    CHECK(probe.findings() == Words{"fault missing-byte", "fault broken-merge", "fault broken-merge",
                                    "fault broken-merge", "fault size-mismatch", "warning repeated-merge"});
    check_contains(probe.out({"--check"}, 1), {"0x71", "makes \"ab\"", "takes \"zz\"", "token_embd.weight has"});

    made = small_vocabulary();
    made.tokens[6] = "<0xZZ>";
    model = made.as_model();
    model.metadata.set<std::int64_t>("tokenizer.ggml.bos_token_id", 1);
    CHECK(Probe(model).findings() == Words{"fault wrong-type", "fault bad-byte-token 6", "fault missing-byte"});
}

TEST_CASE("--compare tells a padded vocabulary from another one") {
    const Probe probe;
    TestVocabulary other = small_vocabulary();
    const auto compare = [&](int status) {
        other.as_model().write(probe / "other.gguf");
        return probe.json({"--compare", "other.gguf"}, status);
    };
    CHECK(compare(0)["verdict"].text() == "identical");
    other.add("[PAD267]", 0, vocab::TokenType::unused);
    CHECK(compare(0)["verdict"].text() == "compatible");
    other.tokens[264] = "j";
    const Json report = compare(1);
    CHECK(report["verdict"].text() == "different");
    CHECK((*report["changed_ids"].begin()).count() == 264);
    check_contains(probe.out({"--compare", "other.gguf"}, 1), {"token 264", "do not share"});
}

TEST_CASE("a file that is cut is a fault, and its vocabulary is shown only if whole", "[hard-case]") {
    const Probe probe(small_vocabulary().as_model().add("token_embd.weight", {32, 267}));
    const std::string whole = read_file(probe / "in.gguf");
    CHECK(probe.shell(R"(head -c -9000 in.gguf | "$0" - 266 --text)").out == " hi");
    for (const std::size_t size : {whole.find("token_embd") + 3, whole.size() - 1000, whole.size() - 1}) {
        write_file(probe / "in.gguf", whole.substr(0, size));
        CHECK(probe.out({"266", "--text"}, 1) == " hi");
        check_contains(probe.out({"--check"}, 1), {"truncated"});
    }
    for (const std::size_t size : {std::size_t{12}, whole.find("<0x80>"), whole.find("eos_token_id")}) {
        write_file(probe / "in.gguf", whole.substr(0, size));
        probe.refuses({"in.gguf"}, {"in.gguf", "truncated"});
    }
}

TEST_CASE("what holds no vocabulary is refused as what it is", "[hard-case]") {
    const Probe probe(Model{});
    probe.refuses({"in.gguf"}, {"in.gguf", "no vocabulary"});
    write_file(probe / "in.gguf", "");
    probe.refuses({"in.gguf"}, {"empty"});
    write_file(probe / "in.gguf", "<!DOCTYPE html><html></html>");
    probe.refuses({"in.gguf"}, {"web page"});
}

TEST_CASE("any shard gives the vocabulary, and a missing one is named", "[hard-case]") {
    const Probe probe;
    Model model = small_vocabulary().as_model();
    model.add("token_embd.weight", {32, 267}).add("output.weight", {32, 300});
    const auto shards = model.write_shards(probe / "split", {0, 1, 1});
    check_contains(probe.start({shards[1], "--check"}).wait().out, {"output.weight has 300 rows", "1 fault"});
    std::filesystem::remove(shards[0]);
    probe.refuses({shards[1]}, {"00001-of-00003"});
}

TEST_CASE("a token list that claims 2^60 strings is refused", "[hard-case]") {
    const Probe probe;
    std::string bytes = read_file(probe / "in.gguf").substr(0, 200);
    const std::string_view key = "tokenizer.ggml.tokens";
    bytes.at(bytes.find(key) + key.size() + 15) = 0x10;  // Past two types, the top byte of the length.
    write_file(probe / "in.gguf", bytes);
    probe.refuses({"in.gguf"}, {"tokenizer.ggml.tokens"});
}

TEST_CASE("a huge vocabulary has a short summary", "[hard-case][row-29]") {
    TestVocabulary made{"gpt2", "qwen2"};
    while (made.tokens.size() < 260'000) {
        made.tokens.push_back(std::to_string(made.tokens.size()));
    }
    made.types.resize(made.tokens.size(), 1);
    made.scores.resize(made.tokens.size());
    made.merges.assign(500'000, "12 34");
    Model model = made.as_model();
    model.metadata.set("tokenizer.chat_template", std::string(1 << 20, 'x'));
    const std::string summary = Probe(model).out({});
    check_contains(summary, {"260000", "500000", "1.0 MiB", "qwen2"});
    CHECK(summary.size() < 1000);
}

}  // namespace
}  // namespace quantlane::test
