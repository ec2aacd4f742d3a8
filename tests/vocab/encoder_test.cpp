#include "lib/vocab/encoder.h"

#include <sstream>

#include "formats/gguf/reader.h"
#include "lib/import/splitter.h"
#include "lib/vocab/decoder.h"
#include "lib/vocab/word_splitter.h"
#include "tests/support/catch.h"
#include "tests/support/refusal.h"
#include "tests/vocab/vocabularies.h"

namespace quantlane::test {
namespace {

using vocab::TokenIds;

struct LoadedVocabulary {
    explicit LoadedVocabulary(const std::filesystem::path& path) : metadata(read_gguf(InputFile(path)).metadata) {}
    explicit LoadedVocabulary(const Model& model) : metadata(model.metadata) {}

    Metadata metadata;
    vocab::Vocabulary vocabulary{"test.gguf", metadata};
};

constexpr vocab::EncodeOptions plainly{.add_special = false, .parse_special = false};

// BPE as it is defined, with no queue, cache or runs.
std::vector<std::string> merged_slowly(std::string_view word, const std::vector<std::string>& merges) {
    std::vector<std::string> symbols = characters_of(word);
    for (std::size_t rank = 0; rank < merges.size();) {
        const auto [left, right] = vocab::halves_of_merge(merges[rank++]);
        const std::array pair{left, right};
        if (const auto found = std::search(symbols.begin(), symbols.end(), pair.begin(), pair.end());
            found != symbols.end()) {
            *found += right;
            symbols.erase(found + 1);
            rank = 0;
        }
    }
    return symbols;
}

TEST_CASE("all of llama.cpp's public cases give their ids") {
    const std::string name = GENERATE(from_range(public_vocabularies));
    const std::filesystem::path path = public_vocabulary(name);
    if (skip_without(path)) {
        return;
    }
    const LoadedVocabulary loaded(path);
    vocab::Encoder encoder(loaded.vocabulary, plainly);
    constexpr std::string_view separator = "\n__ggml_vocab_test__\n";
    std::string texts = read_file(path.string() + ".inp");
    std::istringstream lines(read_file(path.string() + ".out"));
    int cases = 0;
    for (std::string line; std::getline(lines, line); ++cases) {
        const std::string text = texts.substr(0, texts.find(separator));
        texts.erase(0, text.size() + separator.size());
        std::istringstream numbers(line);
        CAPTURE(name, text);
        CHECK(encoder.encode(text) == TokenIds(std::istream_iterator<vocab::TokenId>(numbers), {}));
    }
    CHECK(cases == 46);
}

TEST_CASE("decoding restores a text, and streamed pieces are whole characters that join to it") {
    const std::string name = GENERATE("gpt-2", "llama-spm");
    if (skip_without(public_vocabulary(name))) {
        return;
    }
    const LoadedVocabulary loaded(public_vocabulary(name));
    vocab::Encoder encoder(loaded.vocabulary, plainly);
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        const std::string text = vocab::replace_all(seeded_text(seed, 20, Utf8::valid), vocab::space_mark, "_");
        CAPTURE(name, seed);
        vocab::Utf8Stream stream;
        std::string joined;
        bool all_whole = true;
        for (const vocab::TokenId id : encoder.encode(text)) {
            const std::string chunk = stream.push(vocab::piece_of(loaded.vocabulary, id));
            all_whole = all_whole && vocab::repaired(chunk) == chunk;
            joined += chunk;
        }
        REQUIRE(all_whole);
        REQUIRE(joined == (name == "gpt-2" ? text : ' ' + text));
    }
}

TEST_CASE("streamed pieces of any ids join to the whole decode") {
    const std::string sample = seeded_text(1, 100, Utf8::valid);
    const std::string kind = GENERATE("gpt2", "llama", "t5", "rwkv", "plamo2");
    const LoadedVocabulary loaded(
        (kind == "gpt2" ? make_bpe_vocabulary(sample) : make_scored_vocabulary(kind, sample)).as_model());
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        Random random(seed);
        TokenIds ids(random.bits() % 16);
        std::ranges::generate(ids, [&] { return random.bits() % loaded.vocabulary.size(); });
        const bool with_control = seed % 2 == 0;
        vocab::Utf8Stream stream;
        std::string joined;
        std::size_t most_held = 0;
        for (const vocab::TokenId& id : ids) {
            joined += stream.push(vocab::decode(loaded.vocabulary, {&id, 1}, with_control));
            most_held = std::max(most_held, stream.held().size());
        }
        CAPTURE(kind, seed);
        REQUIRE(most_held <= 3);
        REQUIRE(joined + stream.flush() == vocab::decode(loaded.vocabulary, ids, with_control));
    }
}

TEST_CASE("a stream holds back only bytes that can still become a character") {
    vocab::Utf8Stream stream;
    CHECK(stream.push("a\xF0\x9F") == "a");
    CHECK(stream.push("\xA6").empty());
    CHECK(stream.push("\x99\xE4") == "\U0001F999");
    CHECK(stream.push("b") ==
          "\xE4"
          "b");
    CHECK(stream.push("\x80\xFF\xC0") == "\x80\xFF\xC0");
    CHECK(stream.push("\xC3").empty());
    CHECK(stream.flush() == "\xC3");
}

TEST_CASE("words of any length merge as BPE is defined, whatever the order of the merges") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Random random(seed);
        TestVocabulary made{"gpt2", "gpt-2"};
        std::vector<std::string> symbols{"a", "b", "c"};
        while (made.merges.size() < 16) {
            const std::string left = symbols[random.bits() % symbols.size()];
            const std::string right = symbols[random.bits() % std::min<std::size_t>(symbols.size(), 6)];
            symbols.push_back(left + right);
            const auto place = static_cast<std::ptrdiff_t>(random.bits() % (made.merges.size() + 1));
            made.merges.insert(made.merges.begin() + place, fmt::format("{} {}", left, right));
        }
        for (const std::string& symbol : symbols) {
            made.add(symbol);
        }
        const LoadedVocabulary loaded(made.as_model());
        vocab::Encoder encoder(loaded.vocabulary, plainly);
        for (const std::size_t length : {1, 2, 15, 16, 97, 250}) {
            std::string word;
            while (word.size() < length) {
                word += symbols[random.bits() % symbols.size()];
            }
            word.resize(length);
            TokenIds expected;
            for (const std::string& symbol : merged_slowly(word, made.merges)) {
                expected.push_back(loaded.vocabulary.find(symbol));
            }
            CAPTURE(seed, word);
            REQUIRE(encoder.encode(word) == expected);
        }
    }
}

TEST_CASE("every pre-tokenizer takes runs far longer than a pattern's stack could hold") {
    for (const vocab::PreTokenizer& pre : vocab::pre_tokenizers()) {
        vocab::WordSplitter splitter(pre.patterns);
        for (const std::string_view unit : {"a", "A", "1", " ", "\n", " \n", "!", "a ", "1,", "\u4E16", "e\u0301"}) {
            const std::string text = vocab::replace_all(std::string(20'000, '.'), ".", unit) + 'x';
            std::string joined;
            splitter.split(text, [&joined](std::string_view word) { joined += word; });
            CAPTURE(pre.names.front(), unit);
            CHECK((joined == text));
        }
    }
}

TEST_CASE("patterns that the runtime reads in its own way are still known by their published spelling") {
    const auto name_for = [](const char* contraction, const char* digits, bool ignore_merges) {
        const std::string pattern =
            fmt::format(R"({0}{1}*{2}+{3}|{0}{1}+{2}*{3}|{4}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
                        R"([^\r\n\p{L}\p{N}]?)", R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])", R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])",
                        contraction, digits);
        const std::string tokenizer = fmt::format(
            R"({{"model": {{"ignore_merges": {}}}, "pre_tokenizer": {{"type": "Sequence", "pretokenizers": [
                {{"type": "Split", "behavior": "Isolated", "pattern": {{"Regex": {:?}}}}},
                {{"type": "ByteLevel", "use_regex": false}}]}}}})",
            ignore_merges, pattern);
        return checkpoint::splitter_of(Json::parse(tokenizer, "tokenizer.json"));
    };
    CHECK(name_for("", R"(\p{N})", true) == "tekken");
    CHECK(name_for("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", R"(\p{N}{1,3})", false) == "gpt-4o");
}

TEST_CASE("remembered words give the ids of new ones, also once the memory has filled") {
    const LoadedVocabulary loaded(make_bpe_vocabulary(" 0123456789 11 22 345").as_model());
    std::string text;
    for (int number = 0; number < 250'000; ++number) {
        text += ' ' + std::to_string(number % 220'000);
    }
    const TokenIds ids = vocab::Encoder(loaded.vocabulary, plainly).encode(text);
    CHECK((vocab::decode(loaded.vocabulary, ids, false) == text));
}

TEST_CASE("a long text gives the same ids on any number of threads") {
    const std::string sample = vocab::replace_all(seeded_text(1, 2000), "<", "");
    const std::string text = vocab::replace_all(std::string(800'000 / sample.size(), '.'), ".", sample);
    const LoadedVocabulary loaded(make_bpe_vocabulary(sample).as_model());
    const TokenIds expected = vocab::Encoder(loaded.vocabulary, {.threads = 1}).encode(text);
    CHECK((vocab::Encoder(loaded.vocabulary, {.threads = 7}).encode(text) == expected));
}

TEST_CASE("encoding is refused where it would be a guess") {
    TestVocabulary made = make_bpe_vocabulary("");
    const auto check_refusal = [&](std::initializer_list<std::string_view> words) {
        const LoadedVocabulary loaded(made.as_model());
        check_refused([&] { vocab::Encoder(loaded.vocabulary).encode("\x01"); }, words);
    };
    made.pre = "tomorrow-4";
    check_refusal({"test.gguf", "tomorrow-4", "pre-tokenizer"});
    made.model = "abacus";
    check_refusal({"abacus", "no known tokenizer"});
    made = {"llama"};
    check_refusal({"byte 0x"});
}

TEST_CASE("a normalisation table that is cut short is refused") {
    Model model = make_scored_vocabulary("t5", "a b c").as_model();
    const std::vector<std::uint8_t> whole = make_charsmap({{"a", "b"}});
    for (std::size_t size = whole.size() - 1; size > 0; size = size * 3 / 4) {
        model.metadata.set_array("tokenizer.ggml.precompiled_charsmap", std::vector(whole.data(), whole.data() + size));
        const LoadedVocabulary loaded(model);
        check_refused([&] { vocab::Encoder(loaded.vocabulary).encode("a"); }, {"precompiled_charsmap"});
    }
}

}  // namespace
}  // namespace quantlane::test
