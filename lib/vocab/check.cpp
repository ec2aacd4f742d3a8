#include "lib/vocab/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "lib/vocab/charsmap.h"
#include "lib/vocab/decoder.h"
#include "lib/vocab/text.h"

namespace quantlane::vocab {
namespace {

constexpr const char* repair_the_source = "repair the tokenizer, and convert the model again";

class VocabularyCheck {
public:
    explicit VocabularyCheck(const Vocabulary& vocabulary)
        : vocabulary_(vocabulary), findings_(vocabulary.findings()) {}

    std::vector<Finding> run(std::span<const TensorInfo> tensors) && {
        check_tokens();
        check_needed_roles();
        check_bytes();
        check_merges();
        check_charsmap();
        check_sizes(tensors);
        std::stable_sort(findings_.begin(), findings_.end(),
                         [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
        return std::move(findings_);
    }

private:
    template <class Test>
    void note_tokens(Severity severity, std::string_view code, std::string_view description, Test test) {
        TokenIds ids;
        for (TokenId id = 0; id < vocabulary_.size(); ++id) {
            if (test(id, vocabulary_.string(id))) {
                ids.push_back(id);
            }
        }
        if (!ids.empty()) {
            findings_.push_back(
                {severity, code, fmt::format("{}: {}", description, listed(ids)), repair_the_source, ids});
        }
    }

    void check_tokens() {
        note_tokens(Severity::error, "bad-byte-token", "byte tokens that are not of the form <0xXX>",
                    [this](TokenId id, std::string_view text) {
                        return vocabulary_.type(id) == TokenType::byte && !byte_of_token(text);
                    });
        note_tokens(Severity::warning, "undefined-type", "tokens of no defined type, which decode to nothing",
                    [this](TokenId id, std::string_view) { return vocabulary_.type(id) == TokenType::undefined; });
        note_tokens(Severity::warning, "unspelt-token", "normal tokens with a character that spells no byte",
                    [this](TokenId id, std::string_view text) {
                        while (!text.empty() && byte_spelt_as(first_character(text).code)) {
                            text.remove_prefix(first_character(text).length);
                        }
                        return vocabulary_.spells_bytes() && vocabulary_.type(id) == TokenType::normal && !text.empty();
                    });
    }

    void check_needed_roles() {
        const bool is_bert = vocabulary_.kind() == Kind::wordpiece;
        for (const auto& [role, needed] : {std::pair{Role::bos, is_bert || vocabulary_.flags().add_bos},
                                           {Role::eos, !is_bert && vocabulary_.flags().add_eos},
                                           {Role::sep, is_bert},
                                           {Role::unk, is_bert || vocabulary_.kind() == Kind::unigram}}) {
            if (needed && vocabulary_.special(role) == no_token) {
                const RoleNames& names = roles[static_cast<std::size_t>(role)];
                findings_.push_back({Severity::error, "missing-special-id",
                                     fmt::format("encoding needs the {} token, and there is none", names.name),
                                     fmt::format("set tokenizer.ggml.{}", names.key)});
            }
        }
    }

    [[nodiscard]] std::bitset<256> bytes_with_tokens() const {
        std::bitset<256> present;
        for (TokenId id = 0; id < vocabulary_.size(); ++id) {
            if (const std::string piece = piece_of(vocabulary_, id); piece.size() == 1) {
                const bool is_fallback = vocabulary_.spells_bytes() || vocabulary_.kind() == Kind::rwkv ||
                                         vocabulary_.type(id) == TokenType::byte || piece == vocabulary_.string(id);
                const auto byte = static_cast<std::uint8_t>(piece.front());
                present[byte] = present[byte] || is_fallback;
            }
        }
        return present;
    }

    void check_bytes() {
        const Kind kind = vocabulary_.kind();
        if (kind == Kind::wordpiece || kind == Kind::unigram || kind == Kind::unknown) {
            return;  // They have UNK instead.
        }
        const std::bitset<256> present = bytes_with_tokens();
        std::vector<std::uint32_t> missing;
        bool in_ordinary_text = false;
        for (std::uint32_t byte = 0; byte < present.size(); ++byte) {
            // BPE repairs the text first, and UTF-8 has no use for these.
            const bool never_met = kind == Kind::bpe && (byte == 0xC0 || byte == 0xC1 || byte > 0xF4);
            if (!present[byte] && !never_met) {
                missing.push_back(byte);
                in_ordinary_text =
                    in_ordinary_text || byte == '\t' || byte == '\n' || (byte >= ' ' && byte <= 0xF0 && byte != 0x7F);
            }
        }
        if (!missing.empty()) {
            findings_.push_back(
                {in_ordinary_text || kind != Kind::bpe ? Severity::error : Severity::warning, "missing-byte",
                 fmt::format("bytes without a token, which {}: {}",
                             kind == Kind::bpe ? "encoding drops" : "cannot be encoded", listed(missing, "0x{:02X}")),
                 "keep them out of the text, or convert the model again"});
        }
    }

    void check_merges() {
        if (vocabulary_.kind() != Kind::bpe) {
            return;
        }
        const std::vector<std::string_view> merges = vocabulary_.merges();
        StringIndex seen(merges.size());
        std::vector<std::uint32_t> repeated;
        for (std::uint32_t rank = 0; rank < merges.size(); ++rank) {
            if (seen.add(merges[rank]) != rank) {
                repeated.push_back(rank);
            } else if (const std::string fault = fault_of_merge(merges[rank]); !fault.empty()) {
                findings_.push_back({Severity::error, "broken-merge",
                                     fmt::format("merge {}, {}, {}", rank, quoted_briefly(merges[rank]), fault),
                                     repair_the_source});
            }
        }
        if (!repeated.empty()) {
            findings_.push_back({Severity::warning, "repeated-merge",
                                 "merges that repeat an earlier one: " + listed(repeated),
                                 "nothing need be done, since the first counts"});
        }
    }

    [[nodiscard]] std::string fault_of_merge(std::string_view merge) const {
        const auto [left, right] = halves_of_merge(merge);
        if (right.empty()) {
            return "is not two strings with a space between";
        }
        const std::string both = std::string(left).append(right);
        for (const auto& [verb, text] : {std::pair{"takes", left}, {"takes", right}, {"makes", both}}) {
            if (vocabulary_.find(text) == no_token) {
                return fmt::format("{} {}, which is no token", verb, quoted_briefly(text));
            }
        }
        return {};
    }

    // It meets the damage that encoding the tokens themselves would.
    void check_charsmap() {
        try {
            const Charsmap charsmap(vocabulary_);
            for (TokenId id = 0; id < vocabulary_.size(); ++id) {
                static_cast<void>(charsmap.find(vocabulary_.string(id)));
            }
        } catch (const Error& error) {
            findings_.push_back(
                {Severity::fatal, "broken-charsmap", "tokenizer.ggml.precompiled_charsmap is damaged", error.remedy()});
        }
    }

    void check_sizes(std::span<const TensorInfo> tensors) {
        const auto compare = [this](std::uint64_t count, std::string_view claim) {
            if (count != vocabulary_.size()) {
                findings_.push_back({Severity::error, "size-mismatch",
                                     fmt::format("{}, but there are {} tokens", claim, vocabulary_.size()),
                                     "convert the model again, with the tokenizer that it was trained with"});
            }
        };
        for (const TensorInfo& tensor : tensors) {
            if (tensor.name == "token_embd.weight" || tensor.name == "output.weight") {
                compare(tensor.extent(1), fmt::format("{} has {} rows", tensor.name, tensor.extent(1)));
            }
        }
        const Metadata& metadata = vocabulary_.metadata();
        const std::string key = metadata.get<std::string>(keys::architecture).value_or("") + ".vocab_size";
        if (const std::optional<std::uint64_t> count = metadata.get_count(key)) {
            compare(*count, fmt::format("{} is {}", key, *count));
        }
    }

    const Vocabulary& vocabulary_;
    std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check_vocabulary(const Vocabulary& vocabulary, std::span<const TensorInfo> tensors) {
    return VocabularyCheck(vocabulary).run(tensors);
}

}  // namespace quantlane::vocab
