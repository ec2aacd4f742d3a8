// A vocabulary, spelt out or imported from a checkpoint's files, is checked, and then encodes and decodes a text.
#include <fmt/format.h>

#include <bit>
#include <numeric>
#include <tuple>

#include "lib/common/text.h"
#include "lib/import/tokenizer.h"
#include "lib/vocab/check.h"
#include "lib/vocab/compare.h"
#include "lib/vocab/decoder.h"
#include "lib/vocab/encoder.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/targets.h"
#include "tests/support/checkpoints.h"
#include "tests/vocab/vocabularies.h"

namespace quantlane::fuzz {
namespace {

constexpr std::string_view vocabulary_prefix = "tokenizer.ggml.";

// Each line of "tokens" is a digit for the type, a byte for the score, and the string.
void set_tokens(std::string_view lines, Metadata& metadata) {
    std::vector<std::string_view> tokens;
    std::vector<std::int32_t> types;
    std::vector<float> scores;
    for (const std::string_view line : split(lines, '\n')) {
        if (line.size() >= 2) {
            types.push_back(line[0] - '0');
            // A float's highest byte, repeated, reaches the extremes and NaN.
            scores.push_back(std::bit_cast<float>(static_cast<std::uint8_t>(line[1]) * 0x01010101U));
            tokens.push_back(line.substr(2));
        }
    }
    metadata.set_array("tokenizer.ggml.tokens", tokens);
    metadata.set_array("tokenizer.ggml.token_type", types);
    metadata.set_array("tokenizer.ggml.scores", scores);
}

// A part is a key of its name. Its content decides the type, so keys get wrong types too.
Metadata spelt_out(const Parts& parts) {
    Metadata metadata;
    set_tokens(parts.at("tokens"), metadata);
    for (const auto& [name, value] : parts) {
        const std::string key = name.starts_with("general.") ? name : std::string(vocabulary_prefix) + name;
        if (name == "precompiled_charsmap") {
            metadata.set_array(key, std::vector<std::uint8_t>(value.begin(), value.end()));
        } else if (name == "merges" && value.size() > 1) {
            metadata.set_array(key, split(value, '\n'));
        } else if (const auto number = parse_number<std::uint32_t>(value)) {
            metadata.set(key, *number);
        } else if (value == "y" || value == "n") {
            metadata.set(key, value == "y");
        } else if (name != "tokens") {
            metadata.set(key, value);
        }
    }
    return metadata;
}

Metadata imported(const Parts& files) {
    checkpoint::Folder folder(as_folder(files));
    checkpoint::Blueprint model;
    model.vocabulary = 12;
    model.name_for_stripping = "phi-3";
    Metadata metadata;
    checkpoint::add_tokenizer(folder, checkpoint::Config(folder.read_json("config.json"), {}), model, metadata);
    return metadata;
}

void decode_every_way(const vocab::Vocabulary& vocabulary, const vocab::TokenIds& ids) {
    vocab::Utf8Stream stream;
    std::string streamed;
    for (const vocab::TokenId id : ids) {
        expect(id < vocabulary.size(), "every id is a token's");
        streamed += stream.push(vocab::piece_of(vocabulary, id));
    }
    expect(streamed + stream.flush() == vocab::decode(vocabulary, ids, true), "a stream loses no byte");
    std::ignore = vocab::decode_cleaned(vocabulary, ids, false);
}

void run_tokenizer(std::string_view input) {
    Parts parts = parts_of(input);
    const std::string text = parts["text"];
    parts.erase("text");
    const Metadata metadata = parts.contains("tokens") ? spelt_out(parts) : imported(parts);
    const vocab::Vocabulary vocabulary("input", metadata);
    std::ignore = vocab::check_vocabulary(vocabulary, {});
    std::ignore = vocab::compare_vocabularies(vocabulary, vocabulary);
    vocab::TokenIds all(vocabulary.size());
    std::iota(all.begin(), all.end(), 0);
    decode_every_way(vocabulary, all);

    vocab::Encoder encoder(vocabulary, {.add_special = text.size() % 2 == 0, .parse_special = text.size() % 4 < 3});
    const vocab::TokenIds ids = encoder.encode(text);
    expect(encoder.encode(text) == ids, "remembered words encode as new ones do");
    decode_every_way(vocabulary, ids);
}

std::vector<std::string> tokenizer_seeds() {
    const std::string specials = "2a<unk>\n3a<s>\n3a</s>\n4a<b>\n";
    const std::string pieces = specials +
                               "1\xC1▁\n1\xC2"
                               "a\n1\xC2"
                               "b\n1\xC0"
                               "ab\n1\xBF▁ab\n1\xC3"
                               "abab\n1aé\n6a<0x20>\n6a<0x21>\n";
    const std::string text = "ab abab<b> é!</s> a " + fmt::format("{:a<130}", "b");
    const std::vector<std::uint8_t> charsmap = test::make_charsmap({{"!", "ab"}});
    const auto spelt = [&](Parts parts) {
        parts.insert({{"tokens", pieces}, {"text", text}, {"bos_token_id", "1"}, {"unknown_token_id", "0"}});
        return input_of(parts);
    };
    std::vector<std::string> seeds{
        spelt({{"model", "llama"}, {"add_eos_token", "y"}, {"general.name", "phi-3"}, {"text", "ab abab<b> é!</s> a"}}),
        spelt({{"model", "bert"}, {"seperator_token_id", "2"}}),
        spelt({{"model", "t5"}, {"remove_extra_whitespaces", "y"}}),
        spelt({{"model", "t5"}, {"precompiled_charsmap", {charsmap.begin(), charsmap.end()}}, {"text", "a! b"}}),
        spelt({{"model", "plamo2"}}),
        spelt({{"model", "rwkv"}, {"tokens", specials + "1aa\n1aab\n1a\\x20\n1a\\n\\\\"}}),
    };
    for (const vocab::PreTokenizer& pre : vocab::pre_tokenizers()) {
        seeds.push_back(spelt({{"model", "gpt2"},
                               {"pre", std::string(pre.names.front())},
                               {"tokens", specials + "1aa\n1ab\n1aĠ\n1aab\n1aĠab\n1aaa\n1a1\n"},
                               {"merges", "a b\nĠ ab\na a"},
                               {"text", text + test::seeded_text(seeds.size(), 12)}}));
    }

    const std::string bpe = R"("vocab": {"a": 0, "b": 1, "ab": 2, "▁": 3, "<0x21>": 4}, "merges": ["a b", ["▁", "a"]])";
    const Parts common{{"config.json", R"({"eos_token_id": [2], "model_type": "qwen2"})"}, {"text", "ab a"}};
    for (Parts files : std::vector<Parts>{
             {{"tokenizer.json", R"({"model": {"type": "BPE", )" + bpe + R"(}, "normalizer": {"type": "NFC"},
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true},
{"type": "ByteLevel"}]}, "added_tokens": [{"id": 5, "content": "<s>", "special": true, "rstrip": true}],
"post_processor": {"processors": [{"single": [{"SpecialToken": {"id": "<s>"}}]}]}})"},
              {"chat_template.jinja", "{{ a }}\r\n"}},
             {{"tokenizer.json", R"({"model": {"byte_fallback": true, )" + bpe + R"(},
"decoder": {"type": "Sequence"}, "pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "first"}})"}},
             {{"vocab.json", R"({"a": 0, "b": 1, "ab": 2})"},
              {"merges.txt", "#version\na b\n"},
              {"added_tokens.json", R"({"<|end|>": 7})"}},
             {{"tokenizer.model",
               test::sentencepiece_model({{"<unk>", 0, 2}, {"<s>", 0, 3}, {"a", -1}, {"b", -2}, {"▁", -3, 4}})},
              {"tokenizer_config.json", R"({"bos_token": {"content": "<s>"}, "add_bos_token": true,
"added_tokens_decoder": {"6": {"content": "</s>"}}, "chat_template": [{"name": "a b", "template": "t"}]})"}},
         }) {
        files.insert(common.begin(), common.end());
        seeds.push_back(input_of(files));
    }
    return seeds;
}

}  // namespace

const Target tokenizer_target{"tokenizer", run_tokenizer, tokenizer_seeds};

}  // namespace quantlane::fuzz
