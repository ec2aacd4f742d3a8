#include "lib/import/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "lib/import/chat_template.h"
#include "lib/import/splitter.h"
#include "lib/import/token_index.h"
#include "lib/import/vocabulary.h"

namespace quantlane::checkpoint {
namespace {

// Each is absent if its file is.
struct Files {
    Config config;
    Json settings;   // tokenizer_config.json
    Json tokenizer;  // tokenizer.json
};

std::string_view splitter_of_class(const Files& files) {
    const Json name = files.settings["tokenizer_class"].otherwise(files.config["model_type"]);
    return name && (name.text().starts_with("Qwen") || name.text().starts_with("qwen")) ? "qwen2" : gpt2_splitter;
}

Vocabulary read_vocabulary(Folder& folder, const Files& files, std::uint32_t size) {
    if (folder.has("tokenizer.model") && !files.settings["tokenizer_class"].equals("GPT2Tokenizer")) {
        return read_sentencepiece(folder, size);
    }
    if (files.tokenizer) {
        return read_bpe(folder, files.tokenizer, size);
    }
    if (folder.has("vocab.json")) {
        return read_bpe_files(folder, size, splitter_of_class(files));
    }
    folder.refuse("there is no tokenizer.json, tokenizer.model or vocab.json",
                  "download the model's tokenizer into this folder");
}

// Many checkpoints forget to flag their control tokens.
bool looks_special(std::string_view text) {
    const auto between = [text](std::string_view start, std::string_view end) {
        return text.starts_with(start) && text.ends_with(end);
    };
    return between("<|", "|>") || between("<｜", "｜>") || between("<unused", ">") || text == "<pad>" ||
           text == "<mask>" || text == "<2mass>" || text == "[@BOS@]";
}

void add_token(Vocabulary& vocabulary, std::uint64_t id, std::string_view text, bool special) {
    if (id >= vocabulary.tokens.size()) {
        return;
    }
    vocabulary.tokens[id] = special || looks_special(text)
                                ? Token{std::string(text), TokenType::control, added_token_score}
                                : Token{replace_all(text, "▁", " "), TokenType::user_defined, added_token_score};
}

void add_tokens(Folder& folder, const Files& files, Vocabulary& vocabulary) {
    for (const Json& entry : folder.read_json("added_tokens.json")) {
        add_token(vocabulary, entry.count(), entry.key(), false);
    }
    for (const Json& entry : files.settings["added_tokens_decoder"]) {
        const std::string_view key = entry.key();
        std::uint64_t id = 0;
        const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
        if (error != std::errc() || end != key.data() + key.size()) {
            entry.refuse("is not a token id");
        }
        add_token(vocabulary, id, entry["content"].text(), entry["special"].flag_or(false));
    }
    for (const Json& entry : files.tokenizer["added_tokens"]) {
        add_token(vocabulary, entry["id"].count(), entry["content"].text(), entry["special"].flag_or(false));
    }
}

void pad(std::vector<Token>& tokens) {
    for (std::size_t id = 0; id < tokens.size(); ++id) {
        if (tokens[id].text.empty()) {
            tokens[id] = {fmt::format("[PAD{}]", id), TokenType::unused, padding_score};
        }
    }
}

// `role` is "bos", "eos" and so on.
std::optional<std::uint32_t> special_id(const Files& files, const TokenIndex& ids, std::string_view role) {
    const Json token = files.settings[fmt::format("{}_token", role)];
    if (const Json text = token.is_object() ? token["content"] : token; text.is_string()) {
        if (const std::optional<std::uint32_t> id = ids.find(text.text())) {
            return id;
        }
    }
    const Json stated = files.config[fmt::format("{}_token_id", role)];
    const Json id = stated.is_array() && stated.begin() != stated.end() ? *stated.begin() : stated;
    // -1 is a common way to say "none".
    return id.is_count() && id.count() < ids.size() ? std::optional(static_cast<std::uint32_t>(id.count()))
                                                    : std::nullopt;
}

void add_special_ids(const Folder& folder, const Files& files, Vocabulary& vocabulary, Metadata& metadata) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> roles{{
        {"bos", "bos"},
        {"eos", "eos"},
        {"unk", "unknown"},
        {"sep", "seperator"},  // GGUF's spelling.
        {"pad", "padding"},
        {"mask", "mask"},
    }};
    const TokenIndex ids(folder, vocabulary.tokens);
    const std::optional<std::uint32_t> end_of_text = special_id(files, ids, "eos");
    if (vocabulary.splitter && !end_of_text) {
        folder.refuse("the tokenizer has no end-of-text token", "give its id as eos_token_id in config.json");
    }
    for (const auto& [role, name] : roles) {
        std::optional<std::uint32_t> id = special_id(files, ids, role);
        // Left without one, the runtime would start byte-level texts with token 11, a comma.
        if (!id && role == "bos" && vocabulary.splitter) {
            id = end_of_text;
        }
        if (id) {
            metadata.set(fmt::format("tokenizer.ggml.{}_token_id", name), *id);
            Token& token = vocabulary.tokens[*id];
            token.type = looks_special(token.text) ? TokenType::control : token.type;
        }
    }
}

// The pieces that the post-processor makes of one text, if it has a template.
std::vector<Json> template_of(const Json& post_processor) {
    Json single = post_processor["single"];
    for (const Json& step : post_processor["processors"]) {
        single = single.otherwise(step["single"]);
    }
    std::vector<Json> pieces;
    for (const Json& piece : single) {
        pieces.push_back(piece);
    }
    return pieces;
}

// Whether a stage of tokenizer.json, or a step of it, puts a space before the text. Gemma's do not.
bool prepends_space(const Json& stage, std::string_view steps) {
    const auto prepends = [](const Json& step) {
        return step["type"].equals("Prepend") ||
               (step["type"].equals("Metaspace") && !step["prepend_scheme"].equals("never") &&
                step["add_prefix_space"].flag_or(true));
    };
    bool found = prepends(stage);
    for (const Json& step : stage[steps]) {
        found = found || prepends(step);
    }
    return found;
}

bool has_space_prefix(const Files& files, const Vocabulary& vocabulary) {
    return files.settings["add_prefix_space"].flag_or(
        files.tokenizer ? prepends_space(files.tokenizer["normalizer"], "normalizers") ||
                              prepends_space(files.tokenizer["pre_tokenizer"], "pretokenizers")
                        : vocabulary.space_prefix);
}

// Phi-3's special tokens swallow the spaces after them. No key says so: the runtime goes by the model's name, and
// then insists on four tokens.
bool strips_like_phi3(const Files& files, const Vocabulary& vocabulary) {
    bool strips = false;
    for (const Json& entry : files.tokenizer["added_tokens"].otherwise(files.settings["added_tokens_decoder"])) {
        strips = strips || entry["rstrip"].flag_or(false);
    }
    for (const std::string_view text : {"<unk>", "<s>", "</s>", "<|endoftext|>"}) {
        strips = strips && std::ranges::find(vocabulary.tokens, text, &Token::text) != vocabulary.tokens.end();
    }
    return strips;
}

void add_flags(const Files& files, const Vocabulary& vocabulary, Metadata& metadata) {
    const std::vector<Json> pieces = template_of(files.tokenizer["post_processor"]);
    for (const std::string_view role : {"bos", "eos"}) {
        const std::string key = fmt::format("tokenizer.ggml.add_{}_token", role);
        if (const Json stated = files.settings[fmt::format("add_{}_token", role)]) {
            metadata.set(key, stated.flag());
        } else if (!pieces.empty()) {
            const Json added = (role == "bos" ? pieces.front() : pieces.back())["SpecialToken"]["id"];
            const auto id = metadata.get<std::uint32_t>(fmt::format("tokenizer.ggml.{}_token_id", role));
            metadata.set(key, id && added.equals(vocabulary.tokens[*id].text));
        } else if (vocabulary.splitter) {
            metadata.set(key, false);
        }
    }
    if (!vocabulary.splitter) {
        metadata.set("tokenizer.ggml.add_space_prefix", has_space_prefix(files, vocabulary));
    }
}

void add_vocabulary(Vocabulary vocabulary, Metadata& metadata) {
    std::vector<std::string_view> texts;
    std::vector<std::int32_t> types;
    std::vector<float> scores;
    texts.reserve(vocabulary.tokens.size());
    types.reserve(vocabulary.tokens.size());
    scores.reserve(vocabulary.tokens.size());
    for (const Token& token : vocabulary.tokens) {
        texts.emplace_back(token.text);
        types.push_back(static_cast<std::int32_t>(token.type));
        scores.push_back(token.score);
    }
    metadata.set("tokenizer.ggml.model", vocabulary.splitter ? "gpt2" : "llama");
    metadata.set("tokenizer.ggml.pre", vocabulary.splitter.value_or("default"));
    metadata.set_array("tokenizer.ggml.tokens", texts);
    metadata.set_array("tokenizer.ggml.token_type", types);
    if (vocabulary.splitter) {
        metadata.set(std::move(vocabulary.merges).into_entry("tokenizer.ggml.merges"));
    } else {
        metadata.set_array("tokenizer.ggml.scores", scores);
    }
}

}  // namespace

void add_tokenizer(Folder& folder, const Config& config, const Blueprint& model, Metadata& metadata) {
    const Files files{config, folder.read_json("tokenizer_config.json"), folder.read_json("tokenizer.json")};
    Vocabulary vocabulary = read_vocabulary(folder, files, model.vocabulary);
    add_tokens(folder, files, vocabulary);
    pad(vocabulary.tokens);
    if (!model.name_for_stripping.empty() && strips_like_phi3(files, vocabulary)) {
        metadata.set("general.name", model.name_for_stripping);
    }
    add_special_ids(folder, files, vocabulary, metadata);
    add_flags(files, vocabulary, metadata);
    add_vocabulary(std::move(vocabulary), metadata);
    add_chat_templates(folder, files.settings, metadata);
}

}  // namespace quantlane::checkpoint
