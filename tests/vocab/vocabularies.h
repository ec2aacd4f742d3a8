// Seeded texts, and small vocabularies of every kind that are made to fit them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/vocab/text.h"
#include "lib/vocab/token.h"
#include "quantizers/random.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"

namespace quantlane::test {

inline constexpr std::array public_vocabularies{"gpt-2", "starcoder", "deepseek-coder", "llama-spm", "bert-bge"};

inline std::filesystem::path public_vocabulary(const std::string& name) {
    return shared_path("data/vocab/ggml-vocab-" + name + ".gguf");
}

enum class Utf8 : std::uint8_t { valid, broken };

// Every character is older than Unicode 14, so that no library's version matters.
inline std::string seeded_text(std::uint64_t seed, std::size_t parts, Utf8 utf8 = Utf8::broken) {
    // clang-format off
    static const std::vector<std::vector<std::string>> kinds{
        {"the", " the", "Hello", " world", "camelCase", "HTTPServer", "a", "I", " unaffable", "x_y", "IMGIMGABZ"},
        {" ", " ", "  ", "    ", "\n", "\n", "\n\n", "\r\n", "\r", "\t", std::string(19, ' '), "\v", "\f"},
        {"'s", "'S", "'t", "'re", "'VE", "'m", "'ll", "'Ll", "'d", "'", "'\u017F", " ' ", "\u2019s"},
        {"1", "42", "007", "2024", "1234567", "3.14", "1,000", "\u0663\u0664", "\u00BD", "\uFF11", "\u2167"},
        {".", ",", "!?", " .", "/", "//", "~", "`", "$", "<=", "(", ")", "|", "^", "\\", "\"", "-", "_", "\u2026",
         "\u201C", "\u2014", "\u20AC", "\u00D7", "\u2581", "\u0964", "\u060C"},
        {"\u4E16\u754C", "\u65E5", "\u3072\u3089", "\u30AB\u30FC", "\uD55C\uAE00", "\u3002", "\uFF0C", "\uFF21",
         "\U00020000", "\uF900", "\u3400", "\u3105", "\uFF76", "\u9FB0"},
        {"\U0001F999", "\U0001F600", "\u2764\uFE0F", "\U0001F468\u200D\U0001F469", "\U0001F1EF\U0001F1F5"},
        {"caf\u00E9", "e\u0301", "\u0301", "\u00C4rger", "\u041F\u0440\u0438", "\u03A3\u03C2", "\u0130", "\u01C5",
         "\u0645\u0631\u062D", "\u0928\u092E\u0938\u094D", "\u0E2A\u0E27\u0E31", "\u1780\u17B6", "\uFB01", "\u02B0"},
        {"\u00A0", "\u3000", "\u2003", "\u2028", "\xC2\x85", "\u1680", "\u180E", "\u200B", "\uFEFF", "\u00AD", "\x1B",
         "\x1C", "\x7F", "\x01", std::string(1, '\0'), "\uE000", "\uFFFD"},
        {"<s>", "</s>", "<|endoftext|>", "<unk>", "[CLS]", "[MASK]", "<|im_end|>", "<tag>", "<tag", "<sentinel:12>"},
        {"\xFF", "\x80", "\xC3", "\xE4\xB8", "\xF0\x9F\xA6", "\xC1\xA1", "\xE0\x81\xA1", "\xED\xA0\x80", "\xF8"},
    };
    // clang-format on
    Random random(seed);
    std::string text;
    while (parts-- > 0) {
        const std::size_t choices = kinds.size() - (utf8 == Utf8::valid ? 1 : 0);
        const auto& kind = kinds[random.bits() % (random.bits() % 2 == 0 ? 2 : choices)];  // Half is like prose.
        text += kind[random.bits() % kind.size()];
    }
    return text;
}

// A vocabulary under construction. It starts with a few special tokens.
struct TestVocabulary {
    std::string model;
    std::string pre{};
    std::vector<std::string> tokens{"<unk>", "<s>", "</s>", "<|im_end|>", "<tag>", "g><"};
    std::vector<std::int32_t> types{2, 3, 3, 1, 4, 4};
    std::vector<float> scores = std::vector<float>(6);
    std::vector<std::string> merges{};
    std::set<std::string> known{tokens.begin(), tokens.end()};

    // False if it has the token already, or if a file cannot hold it.
    bool add(const std::string& token, float score = 0, vocab::TokenType type = vocab::TokenType::normal) {
        if (token.find('\0') != std::string::npos || !known.insert(token).second) {
            return false;
        }
        tokens.push_back(token);
        types.push_back(static_cast<std::int32_t>(type));
        scores.push_back(score);
        return true;
    }

    void add_byte_tokens() {
        for (int byte = 0; byte < 256; ++byte) {
            add(fmt::format("<0x{:02X}>", byte), 0, vocab::TokenType::byte);
        }
    }

    [[nodiscard]] Model as_model() const {
        Model result;
        Metadata& metadata = result.metadata;
        metadata.set("general.architecture", "llama");
        metadata.set("tokenizer.ggml.model", model);
        metadata.set_array("tokenizer.ggml.tokens", tokens);
        metadata.set_array("tokenizer.ggml.token_type", types);
        metadata.set_array("tokenizer.ggml.scores", scores);
        metadata.set<std::uint32_t>("tokenizer.ggml.unknown_token_id", 0);
        metadata.set<std::uint32_t>("tokenizer.ggml.bos_token_id", 1);
        metadata.set<std::uint32_t>("tokenizer.ggml.eos_token_id", 2);
        if (!pre.empty()) {
            metadata.set("tokenizer.ggml.pre", pre);
            metadata.set_array("tokenizer.ggml.merges", merges);
        }
        return result;
    }
};

inline std::vector<std::string> characters_of(std::string_view text) {
    std::vector<std::string> characters;
    while (!text.empty()) {
        text.remove_prefix(characters.emplace_back(text.substr(0, vocab::announced_length(text))).size());
    }
    return characters;
}

// Merges neighbours in `text` at random, with no regard for words, so that a wrong cut changes the ids.
inline TestVocabulary make_bpe_vocabulary(std::string_view text, bool raw_characters = false) {
    TestVocabulary result{"gpt2", raw_characters ? "sarvam-moe" : "gpt-2"};
    std::string spelling;
    if (raw_characters) {
        result.add_byte_tokens();
        spelling = vocab::replace_all(vocab::repaired(text), " ", vocab::space_mark);
    } else {
        for (int byte = 0; byte < 256; ++byte) {
            vocab::append_spelling(spelling, std::string(1, static_cast<char>(byte)));
            result.add(std::exchange(spelling, {}));
        }
        vocab::append_spelling(spelling, vocab::repaired(text));
    }
    std::vector<std::string> symbols = characters_of(spelling);
    Random random(1);
    for (int round = 0; round < 3; ++round) {
        std::vector<std::string> joined;
        for (std::size_t at = 0; at < symbols.size(); ++at) {
            joined.push_back(symbols[at]);
            if (at + 1 < symbols.size() && random.bits() % 3 != 0 && result.merges.size() < 3000) {
                joined.back() += symbols[++at];
                if (result.add(joined.back())) {
                    result.add(symbols[at - 1]);
                    result.add(symbols[at]);
                    result.merges.push_back(symbols[at - 1] + ' ' + symbols[at]);
                }
            }
        }
        symbols = std::move(joined);
    }
    // Only the rules that skip merging can reach these.
    for (const char* whole : {"HTTPServer", "\u0120unaffable", "\n\n\n"}) {
        if (raw_characters == (whole[0] == '\n')) {
            result.add(whole);
        }
    }
    return result;
}

// For the kinds without merges: pieces of `text`, whose scores have many ties.
inline TestVocabulary make_scored_vocabulary(const std::string& model, std::string_view text) {
    TestVocabulary result{model};
    if (model == "llama" || model == "plamo2") {
        result.add_byte_tokens();
    }
    const auto stored = [&](const std::string& piece) {
        std::string escaped;
        for (const char byte : piece) {
            const bool plain = byte >= ' ' && byte <= '~' && byte != '\\';
            escaped += plain ? std::string(1, byte) : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
        }
        return model == "rwkv" ? escaped : vocab::replace_all(piece, " ", model == "plamo2" ? " " : vocab::space_mark);
    };
    for (int byte = 0; model == "rwkv" && byte < 256; ++byte) {
        result.add(stored(std::string(1, static_cast<char>(byte))));
    }
    const std::vector<std::string> characters = characters_of(text);
    Random random(2);
    for (std::size_t at = 0; at + 4 < characters.size(); at += 1 + random.bits() % 6) {
        std::string piece;
        for (std::size_t i = 0, length = 1 + random.bits() % 4; i < length; ++i) {
            piece += characters[at + i];
        }
        result.add(stored(piece), -static_cast<float>(1 + random.bits() % 40) / 4);
    }
    return result;
}

// SentencePiece's table of replacements. Each node of the trie gets 256 units to itself, so none collide.
inline std::vector<std::uint8_t> make_charsmap(const std::map<std::string, std::string>& replacements) {
    std::vector<std::uint32_t> units(512);
    units[0] = 256 << 10;
    std::string pool;
    for (const auto& [from, to] : replacements) {
        std::uint32_t node = 256;
        std::uint32_t edge = 0;
        for (const char byte : from) {
            edge = node ^ static_cast<std::uint8_t>(byte);
            if (units[edge] == 0) {
                units[edge] = (edge ^ units.size()) << 10 | static_cast<std::uint8_t>(byte);
                units.resize(units.size() + 256);
            }
            node = edge ^ units[edge] >> 10;
        }
        units[edge] |= 0x100;
        units[node] = 0x80000000 | pool.size();
        pool += to + '\0';
    }
    std::string bytes;
    gguf::append<std::uint32_t>(bytes, units.size() * sizeof(std::uint32_t));
    for (const std::uint32_t unit : units) {
        gguf::append(bytes, unit);
    }
    bytes += pool;
    return {bytes.begin(), bytes.end()};
}

}  // namespace quantlane::test
