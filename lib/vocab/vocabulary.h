// A GGUF file's vocabulary, read by the rules of llama.cpp build 9222.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/string_index.h"
#include "lib/vocab/finding.h"
#include "lib/vocab/pre_tokenizers.h"
#include "lib/vocab/special_tokens.h"
#include "lib/vocab/token.h"

namespace quantlane::vocab {

enum class Kind : std::uint8_t { bpe, sentencepiece, wordpiece, unigram, rwkv, plamo2, unknown };

struct Flags {
    bool add_bos = false;
    bool add_eos = false;
    bool add_space_prefix = false;
    bool clean_spaces = false;
    bool remove_extra_whitespaces = false;
};

inline constexpr auto flag_names = std::to_array<std::pair<std::string_view, bool Flags::*>>({
    {"add_bos", &Flags::add_bos},
    {"add_eos", &Flags::add_eos},
    {"add_space_prefix", &Flags::add_space_prefix},
    {"clean_spaces", &Flags::clean_spaces},
    {"remove_extra_whitespaces", &Flags::remove_extra_whitespaces},
});

// A damaged vocabulary is read as far as it can be, and findings() says what is wrong with it.
class Vocabulary {
public:
    // Only having no tokens or too many is an Error. `file` is for messages. The metadata must outlive this.
    Vocabulary(std::string file, const Metadata& metadata);
    Vocabulary(std::string file, Metadata&& metadata) = delete;
    Vocabulary(const Vocabulary&) = delete;
    Vocabulary& operator=(const Vocabulary&) = delete;

    [[nodiscard]] const std::string& file() const { return file_; }
    [[nodiscard]] const Metadata& metadata() const { return metadata_; }
    [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] std::string_view model() const { return model_; }
    [[nodiscard]] const Flags& flags() const { return flags_; }

    // Only BPE has these. The second is null if the name is unknown.
    [[nodiscard]] std::string_view pre_name() const { return pre_name_; }
    [[nodiscard]] const PreTokenizer* pre_tokenizer() const { return pre_; }
    [[nodiscard]] bool spells_bytes() const {
        return kind_ == Kind::bpe && (pre_ == nullptr || !pre_->has(PreTokenizer::raw_characters));
    }

    [[nodiscard]] TokenId size() const { return static_cast<TokenId>(strings_.size()); }
    [[nodiscard]] std::string_view string(TokenId id) const { return strings_[id]; }
    [[nodiscard]] const TokenTraits& traits(TokenId id) const { return traits_[id]; }
    [[nodiscard]] TokenType type(TokenId id) const { return traits_[id].type; }
    [[nodiscard]] TokenType stored_type(TokenId id) const { return traits_[id].stored_type; }
    [[nodiscard]] bool is_control(TokenId id) const { return traits_[id].is_control(); }
    [[nodiscard]] bool has_scores() const { return !scores_.empty(); }
    [[nodiscard]] float score(TokenId id) const { return id < scores_.size() ? scores_[id] : 0; }

    // These give no_token if there is none.
    [[nodiscard]] TokenId find(std::string_view text) const { return strings_.find(text); }
    [[nodiscard]] TokenId find_byte(char byte) const;  // <0xXX>, or else the byte itself.
    [[nodiscard]] TokenId special(Role role) const { return specials_[static_cast<std::size_t>(role)]; }

    // For a token that the text cannot be encoded without.
    [[nodiscard]] TokenId require(Role role) const;
    [[noreturn]] void refuse_byte(char byte) const;

    [[nodiscard]] std::vector<std::string_view> merges() const;
    [[nodiscard]] std::uint64_t merge_count() const;
    [[nodiscard]] std::string_view charsmap() const { return charsmap_; }

private:
    void read_model();
    void read_pre_tokenizer();
    void read_strings();
    void read_types_and_scores();
    void read_special_ids();
    void read_tables();

    // Nothing if the key is absent. A value of another type is a finding too.
    template <class T>
    std::optional<T> read(std::string_view name, std::string_view type_name);
    template <class T>
    std::vector<T> read_per_token(std::string_view name, std::string_view type_name);
    void note_wrong_type(const std::string& key, std::string_view type_name);

    std::string file_;
    const Metadata& metadata_;
    std::vector<Finding> findings_;

    Kind kind_ = Kind::unknown;
    std::string_view model_;
    std::string_view pre_name_;
    const PreTokenizer* pre_ = nullptr;
    Flags flags_;
    std::string_view charsmap_;

    StringIndex strings_;
    std::deque<std::string> placeholders_;  // For tokens whose string is empty.
    std::vector<TokenTraits> traits_;
    std::vector<float> scores_;
    SpecialIds specials_{};
};

// A merge is "left right", and its left half may be a space. The right half is empty if it has no such form.
std::pair<std::string_view, std::string_view> halves_of_merge(std::string_view merge);

std::string_view name_of(Kind kind);
std::string_view name_of(TokenType type);

}  // namespace quantlane::vocab
