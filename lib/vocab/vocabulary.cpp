#include "lib/vocab/vocabulary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "formats/error.h"
#include "formats/gguf/values.h"
#include "lib/vocab/text.h"

namespace quantlane::vocab {
namespace {

constexpr const char* convert_again = "convert the model again";

// What holds until a key says otherwise.
struct ModelDefaults {
    std::string_view model;
    Kind kind;
    std::array<TokenId, 6> ids;  // The first roles: BOS, EOS, UNK, SEP, PAD and MASK.
    Flags flags;
};

constexpr TokenId none = no_token;
constexpr auto model_defaults = std::to_array<ModelDefaults>({
    {"gpt2", Kind::bpe, {11, 11, none, none, none, none}, {}},
    {"gemma4", Kind::bpe, {none, none, none, none, none, none}, {}},
    {"llama", Kind::sentencepiece, {1, 2, 0, none, none, none}, {.add_bos = true, .add_space_prefix = true}},
    {"bert", Kind::wordpiece, {101, none, 100, 102, 0, 103}, {.add_bos = true, .clean_spaces = true}},
    {"t5", Kind::unigram, {none, 1, 2, none, 0, none}, {.add_eos = true}},
    {"rwkv", Kind::rwkv, {none, none, none, none, none, none}, {}},
    {"plamo2", Kind::plamo2, {1, 2, 0, none, 3, none}, {}},
});

std::string key_of(std::string_view name) {
    return std::string("tokenizer.ggml.").append(name);
}

// The elements of an array of one of these types, as they are stored.
std::optional<std::string_view> elements_of(const MetadataEntry& entry, std::initializer_list<ValueType> types) {
    const std::optional<gguf::ArrayHead> head = gguf::array_head(&entry);
    if (!head || std::ranges::count(types, head->element_type) == 0) {
        return std::nullopt;
    }
    std::string_view bytes = entry.bytes;
    gguf::take_array_head(bytes);
    return bytes;
}

}  // namespace

Vocabulary::Vocabulary(std::string file, const Metadata& metadata) : file_(std::move(file)), metadata_(metadata) {
    specials_.fill(no_token);
    read_model();
    read_strings();
    read_types_and_scores();
    read_special_ids();
    read_tables();
    recognise_special_strings(strings_, metadata_, specials_, traits_);
}

void Vocabulary::note_wrong_type(const std::string& key, std::string_view type_name) {
    findings_.push_back({Severity::fatal, "wrong-type", fmt::format("{} is not {}", key, type_name),
                         "store it with that type, or convert the model again"});
}

template <class T>
std::optional<T> Vocabulary::read(std::string_view name, std::string_view type_name) {
    const std::optional<T> value = metadata_.get<T>(key_of(name));
    if (!value && metadata_.contains(key_of(name))) {
        note_wrong_type(key_of(name), type_name);
    }
    return value;
}

template <class T>
std::vector<T> Vocabulary::read_per_token(std::string_view name, std::string_view type_name) {
    const std::string key = key_of(name);
    std::optional<std::vector<T>> values = metadata_.get_array<T>(key);
    if (!values) {
        if (metadata_.contains(key)) {
            note_wrong_type(key, type_name);
        }
        return {};
    }
    const std::string counts = fmt::format("{} has {} values for {} tokens", key, values->size(), size());
    if (values->size() < size()) {
        const TokenIds range{static_cast<TokenId>(values->size()), size() - 1};
        findings_.push_back({Severity::fatal, "short-array",
                             fmt::format("{}; ids {} have none", counts, fmt::join(range, " to ")), convert_again,
                             range});
    } else if (values->size() > size()) {
        findings_.push_back({Severity::warning, "long-array", counts, "see whether tokens were lost in conversion"});
        values->resize(size());
    }
    return std::move(*values);
}

void Vocabulary::read_model() {
    model_ = read<std::string_view>("model", "a string").value_or("");
    const auto* defaults = std::find_if(model_defaults.begin(), model_defaults.end(),
                                        [this](const ModelDefaults& row) { return row.model == model_; });
    if (defaults == model_defaults.end()) {
        findings_.push_back(
            {Severity::fatal, "unknown-model",
             fmt::format(
                 "tokenizer.ggml.model is \"{}\", which is no known tokenizer: misspelt, or newer than llama.cpp 9222",
                 model_),
             "use the runtime that the file was made for"});
    } else {
        kind_ = defaults->kind;
        flags_ = defaults->flags;
        std::copy(defaults->ids.begin(), defaults->ids.end(), specials_.begin());
    }
    if (kind_ == Kind::bpe) {
        read_pre_tokenizer();
    } else {
        read<std::string_view>("pre", "a string");  // Like the next two, it has no effect, but must have its type.
    }
    read<bool>("add_sep_token", "a bool");
    read<std::uint32_t>("token_type_count", "a uint32");
    for (const auto& [name, flag] : {std::pair{"add_bos_token", &flags_.add_bos},
                                     {"add_eos_token", &flags_.add_eos},
                                     {"add_space_prefix", &flags_.add_space_prefix},
                                     {"remove_extra_whitespaces", &flags_.remove_extra_whitespaces}}) {
        *flag = read<bool>(name, "a bool").value_or(*flag);
    }
    flags_.add_bos = flags_.add_bos || pre_name_ == "gemma4";
}

void Vocabulary::read_pre_tokenizer() {
    pre_name_ = model_ == "gemma4" ? model_ : read<std::string_view>("pre", "a string").value_or("");
    if (pre_name_.empty()) {
        pre_name_ = "default";
        findings_.push_back({Severity::warning, "missing-pre-tokenizer",
                             "tokenizer.ggml.pre is not set, so text may be split otherwise than in training",
                             "set it to the model's pre-tokenizer"});
    }
    pre_ = find_pre_tokenizer(pre_name_);
    if (pre_ == nullptr) {
        findings_.push_back({Severity::fatal, "unknown-pre-tokenizer",
                             fmt::format("tokenizer.ggml.pre is \"{}\", which is no known pre-tokenizer: misspelt, or "
                                         "newer than llama.cpp 9222",
                                         pre_name_),
                             "use the runtime that the file was made for, or correct the key"});
        return;
    }
    flags_.add_bos = pre_->has(PreTokenizer::adds_bos);
    flags_.clean_spaces = pre_->has(PreTokenizer::cleans_spaces);
    if (pre_->has(PreTokenizer::no_default_bos)) {
        specials_[static_cast<std::size_t>(Role::bos)] = no_token;
    }
}

void Vocabulary::read_strings() {
    for (const std::string& key : {key_of("tokens"), key_of("merges")}) {
        if (const auto head = gguf::array_head(metadata_.find(key)); head && head->length > largest_vocabulary) {
            throw Error(file_,
                        fmt::format("{} has {} elements, above the limit of {}", key, head->length, largest_vocabulary),
                        convert_again);
        }
    }
    const auto stored = metadata_.get_array<std::string_view>(key_of("tokens"));
    if (!stored || stored->empty()) {
        throw Error(file_, "has no vocabulary: no strings in tokenizer.ggml.tokens",
                    "give the language model, and not a projector, an adapter or an imatrix");
    }
    strings_ = StringIndex(stored->size());
    std::map<TokenId, TokenIds> repeats;
    TokenIds altered;
    for (TokenId id = 0; id < stored->size(); ++id) {
        std::string_view text = (*stored)[id].substr(0, (*stored)[id].find('\0'));
        if (text.empty() || text.size() < (*stored)[id].size()) {
            altered.push_back(id);
        }
        if (text.empty()) {
            text = placeholders_.emplace_back(fmt::format("[EMPTY_{}]", id));
        }
        if (const TokenId first = strings_.add(text); first != id) {
            repeats.try_emplace(first, TokenIds{first}).first->second.push_back(id);
        }
    }
    for (const auto& [first, ids] : repeats) {
        findings_.push_back({Severity::fatal, "duplicate-token",
                             fmt::format("tokens {} are all {}", listed(ids), quoted_briefly(string(first))),
                             "give each its own string in the tokenizer, and convert the model again", ids});
    }
    if (!altered.empty()) {
        findings_.push_back({Severity::warning, "altered-token",
                             fmt::format("tokens that are empty or hold a NUL byte: {}", listed(altered)),
                             "expect them cut at the NUL, and [EMPTY_id] where nothing is left", altered});
    }
}

void Vocabulary::read_types_and_scores() {
    traits_.resize(size());
    const auto types = read_per_token<std::int32_t>("token_type", "an array of int32");
    for (TokenId id = 0; id < types.size(); ++id) {
        const bool known = types[id] >= 0 && types[id] <= static_cast<std::int32_t>(TokenType::byte);
        traits_[id].type = traits_[id].stored_type = known ? static_cast<TokenType>(types[id]) : TokenType::undefined;
    }
    scores_ = read_per_token<float>("scores", "an array of float32");
    TokenIds unordered;
    for (TokenId id = 0; id < scores_.size(); ++id) {
        if (std::isnan(scores_[id])) {
            unordered.push_back(id);
        }
    }
    if (!unordered.empty()) {
        const bool used = kind_ == Kind::sentencepiece || kind_ == Kind::unigram || kind_ == Kind::plamo2;
        findings_.push_back({used ? Severity::fatal : Severity::warning, "bad-score",
                             fmt::format("tokens whose score is NaN: {}", listed(unordered)), convert_again,
                             unordered});
    }
}

void Vocabulary::read_special_ids() {
    for (std::size_t role = 0; role < roles.size(); ++role) {
        TokenId& special = specials_[role];
        special = special < size() ? special : no_token;
        for (const std::string_view name : {roles[role].key, roles[role].older_key}) {
            const auto id = name.empty() ? std::nullopt : read<std::uint32_t>(name, "a uint32");
            if (id && *id < size()) {
                special = *id;
            } else if (id) {
                findings_.push_back({Severity::error,
                                     "bad-special-id",
                                     fmt::format("{} is {}, but the last token is {}", key_of(name), *id, size() - 1),
                                     "correct or remove the key; until then it is ignored",
                                     {*id}});
            }
        }
    }
}

void Vocabulary::read_tables() {
    if (kind_ == Kind::bpe) {
        const MetadataEntry* entry = metadata_.find(key_of("merges"));
        if (entry == nullptr && pre_name_ != "kimi-k2") {
            findings_.push_back({Severity::fatal, "missing-merges", "BPE needs tokenizer.ggml.merges", convert_again});
        } else if (entry != nullptr && !elements_of(*entry, {ValueType::string})) {
            note_wrong_type(entry->key, "an array of strings");
        }
    }
    if (const MetadataEntry* entry = metadata_.find(key_of("precompiled_charsmap"));
        entry != nullptr && kind_ == Kind::unigram) {
        if (const auto bytes = elements_of(*entry, {ValueType::u8, ValueType::i8})) {
            charsmap_ = *bytes;
        } else {
            note_wrong_type(entry->key, "an array of bytes");
        }
    }
}

TokenId Vocabulary::find_byte(char byte) const {
    const TokenId id = find(byte_token(byte));
    return id != no_token ? id : find({&byte, 1});
}

TokenId Vocabulary::require(Role role) const {
    if (special(role) == no_token) {
        const RoleNames& names = roles[static_cast<std::size_t>(role)];
        throw Error(file_, fmt::format("encoding needs the {} token, and the vocabulary has none", names.name),
                    "set " + key_of(names.key));
    }
    return special(role);
}

void Vocabulary::refuse_byte(char byte) const {
    throw Error(
        file_,
        fmt::format("the text holds byte 0x{:02X}, for which there is no token", static_cast<std::uint8_t>(byte)),
        "take it out of the text; --check lists all such bytes");
}

std::vector<std::string_view> Vocabulary::merges() const {
    return metadata_.get_array<std::string_view>(key_of("merges")).value_or(std::vector<std::string_view>());
}

std::uint64_t Vocabulary::merge_count() const {
    return gguf::array_head(metadata_.find(key_of("merges"))).value_or(gguf::ArrayHead{}).length;
}

std::pair<std::string_view, std::string_view> halves_of_merge(std::string_view merge) {
    const std::size_t space = merge.find(' ', 1);
    return {merge.substr(0, space), space == std::string_view::npos ? std::string_view() : merge.substr(space + 1)};
}

std::string_view name_of(Kind kind) {
    constexpr std::array names{"BPE", "SentencePiece", "WordPiece", "Unigram", "RWKV", "PLaMo-2", "unknown"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(TokenType type) {
    constexpr std::array names{"undefined", "normal", "unknown", "control", "user_defined", "unused", "byte"};
    return names.at(static_cast<std::size_t>(type));
}

}  // namespace quantlane::vocab
