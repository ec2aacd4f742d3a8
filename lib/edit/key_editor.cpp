#include "lib/edit/key_editor.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/limits.h"
#include "formats/gguf/values.h"
#include "lib/common/text.h"
#include "lib/import/chat_template.h"
#include "lib/import/folder.h"

namespace quantlane {
namespace {

constexpr std::string_view chat_template_key = "tokenizer.chat_template";
constexpr std::uint32_t largest_alignment = 1U << 21U;  // A huge page.

std::string read_utf8(const std::filesystem::path& path) {
    std::string text = checkpoint::Folder({}).read_text(path, gguf::max_header_bytes);
    if (text.find('\0') != std::string::npos) {
        throw Error(path.string(), "holds NUL bytes, so it is UTF-16 or not text", "save it as UTF-8");
    }
    require_utf8(path.string(), text);
    return text;
}

// Nothing if the text is a template, which may itself start as JSON does.
std::optional<Json> as_settings(std::string_view text, const std::filesystem::path& path) {
    text = trimmed(text);
    const bool opens_object = text.starts_with('{') && trimmed(text.substr(1)).starts_with('"');
    try {
        Json settings = Json::parse(text, path);
        return settings.is_object() || settings.is_array() ? std::optional(std::move(settings)) : std::nullopt;
    } catch (const Error&) {
        if (checkpoint::has_extension(path, ".json") ||
            (opens_object && text.find("\"chat_template\"") != std::string_view::npos)) {
            throw;
        }
        return std::nullopt;
    }
}

void check_alignment(const Metadata& metadata, std::string_view file) {
    const std::uint32_t alignment = metadata.get<std::uint32_t>(keys::alignment).value_or(0);
    if (alignment < 8 || alignment > largest_alignment || !std::has_single_bit(alignment)) {
        throw Error(file,
                    fmt::format("{} must be a u32 and a power of two from 8 to {}", keys::alignment, largest_alignment),
                    "give such a value, or remove the key for the usual 32");
    }
}

void check_token_id(const Metadata& metadata, std::string_view key, std::string_view file) {
    const auto tokens = gguf::array_head(metadata.find("tokenizer.ggml.tokens"));
    const auto id = metadata.get_count(key);
    if (tokens && (!id || *id >= tokens->length)) {
        throw Error(file, fmt::format("{} would not be the id of one of the {} tokens", key, tokens->length),
                    "look the id up with vocab_probe --find");
    }
}

}  // namespace

std::string_view KeyChange::action() const {
    if (!before || !after) {
        return after ? "add" : "remove";
    }
    return before->key == after->key ? "set" : "rename";
}

void KeyEditor::set(std::string_view key, std::string_view value) {
    std::optional<KeyType> type;
    if (const std::size_t colon = key.rfind(':'); colon != std::string_view::npos && !metadata_.contains(key)) {
        type = KeyType::named(key.substr(colon + 1));
        if (!type) {
            throw Error(key, fmt::format("there is no type named {}", key.substr(colon + 1)),
                        "choose u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, bool or string; add [] for an array");
        }
        key = key.substr(0, colon);
    } else if (const MetadataEntry* existing = metadata_.find(key)) {
        type = KeyType::of(*existing);
    } else {
        require_text_key(key, value);
    }
    put(parse_entry(key, type.value_or(KeyType{}), value));
}

void KeyEditor::set_from_file(std::string_view key, const std::filesystem::path& path) {
    const std::string text = read_utf8(path);
    std::string_view line = text;
    line.remove_prefix(std::min(line.size(), line.find_first_not_of('\n')));
    line = line.substr(0, line.find_last_not_of('\n') + 1);
    const bool is_template = key.find("template") != std::string_view::npos;
    set(key, is_template || line.find('\n') != std::string_view::npos ? std::string_view(text) : line);
}

void KeyEditor::set_chat_template(const std::filesystem::path& path) {
    const auto refusal = [&] {
        return Error(
            path.string(), "holds no chat template",
            fmt::format("name a Jinja file or a tokenizer_config.json, or use --remove {}", chat_template_key));
    };
    const std::string text = read_utf8(path);
    if (trimmed(text).empty()) {
        throw refusal();
    }
    const std::optional<Json> settings = as_settings(text, path);
    if (!settings) {
        put(parse_entry(chat_template_key, {}, text));
        return;
    }
    Metadata templates;
    if ((*settings)["chat_template"]) {
        checkpoint::Folder folder({});
        checkpoint::add_chat_templates(folder, *settings, templates);
    }
    if (templates.entries().empty()) {
        throw refusal();
    }
    std::vector<std::string> stale;
    for (const MetadataEntry& entry : metadata_.entries()) {
        if (entry.key.starts_with(chat_template_key) && !templates.contains(entry.key)) {
            stale.push_back(entry.key);
        }
    }
    for (const std::string& key : stale) {
        remove(key);
    }
    for (const MetadataEntry& entry : templates.entries()) {
        put(entry);
    }
}

void KeyEditor::remove(std::string_view pattern) {
    require_editable(pattern);
    if (const MetadataEntry* entry = metadata_.find(pattern)) {
        changes_.push_back({*entry, std::nullopt});
        metadata_.erase(pattern);
        return;
    }
    const std::size_t changes_before = changes_.size();
    if (pattern.ends_with('*')) {
        remove_all_under(pattern.substr(0, pattern.size() - 1));
    }
    if (changes_.size() == changes_before) {
        refuse_missing(pattern);
    }
}

void KeyEditor::remove_all_under(std::string_view prefix) {
    std::vector<MetadataEntry> kept;
    for (const MetadataEntry& entry : metadata_.entries()) {
        if (entry.key.starts_with(prefix) && entry.key != keys::tqp_version) {
            changes_.push_back({entry, std::nullopt});
        } else {
            kept.push_back(entry);
        }
    }
    metadata_ = Metadata(std::move(kept));
}

void KeyEditor::rename(std::string_view from, std::string_view to) {
    require_editable(from);
    require_editable(to);
    std::vector<MetadataEntry> entries = metadata_.entries();
    const auto entry = std::ranges::find(entries, from, &MetadataEntry::key);
    if (entry == entries.end()) {
        refuse_missing(from);
    }
    if (metadata_.contains(to)) {
        throw Error(file_, fmt::format("already has a key {}", to), fmt::format("to replace it, add --remove {}", to));
    }
    MetadataEntry before = *entry;
    entry->key = to;
    changes_.push_back({std::move(before), *entry});
    metadata_ = Metadata(std::move(entries));
}

void KeyEditor::check_values() const {
    for (const KeyChange& change : changes_) {
        const std::string_view key = change.after ? std::string_view(change.after->key) : "";
        if (key == keys::alignment) {
            check_alignment(metadata_, file_);
        } else if (key.starts_with("tokenizer.ggml.") && key.ends_with("_token_id")) {
            check_token_id(metadata_, key, file_);
        }
    }
}

void KeyEditor::put(MetadataEntry entry) {
    require_editable(entry.key);
    const MetadataEntry* existing = metadata_.find(entry.key);
    if (existing == nullptr || *existing != entry) {
        changes_.push_back({existing == nullptr ? std::nullopt : std::optional(*existing), entry});
        metadata_.set(std::move(entry));
    }
}

// For a new key without a type.
void KeyEditor::require_text_key(std::string_view key, std::string_view value) const {
    const KeyType apparent = apparent_type(value);
    const auto architecture = metadata_.get<std::string>(keys::architecture);
    const bool is_seldom_text =
        (architecture && key.starts_with(*architecture + ".")) ||
        (key.starts_with("tokenizer.ggml.") && key != "tokenizer.ggml.model" && key != "tokenizer.ggml.pre");
    const bool seems_text = apparent == KeyType{};
    if (seems_text && !is_seldom_text) {
        return;
    }
    throw Error(file_, fmt::format("has no key {}, and runtimes refuse a key of the wrong type", key),
                fmt::format("check the spelling, or state the new key's type, as in {}:{}=VALUE{}", key,
                            seems_text ? "TYPE" : apparent.name(), seems_text ? "; few such keys are strings" : ""));
}

void KeyEditor::require_editable(std::string_view key) const {
    const auto is_visible_ascii = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (!metadata_.contains(key) &&
        (key.empty() || key.size() > gguf::max_name_bytes || !std::ranges::all_of(key, is_visible_ascii))) {
        throw Error(
            file_, fmt::format("\"{}\" cannot be a key", key),
            fmt::format("use 1 to {} ASCII characters and no spaces, as in general.name", gguf::max_name_bytes));
    }
    if (key == keys::split_index || key == keys::split_count || key == keys::split_tensor_count) {
        throw Error(file_, fmt::format("{} describes the shards and cannot be edited", key),
                    "use --merge or one of the --split options");
    }
    if (key == keys::tqp_version) {
        throw Error(file_, fmt::format("{} says what the tensors' bytes mean and cannot be edited", key),
                    "use quantize to change the tensors' types");
    }
}

void KeyEditor::refuse_missing(std::string_view key) const {
    throw Error(file_, fmt::format("has no key {}", key), "gguf-inspect --metadata lists the keys");
}

}  // namespace quantlane
