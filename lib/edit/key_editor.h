// Edits metadata keys, refusing what would break the file, and remembers what changed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/edit/typed_value.h"

namespace quantlane {

// A key that is added has no `before`, and one that is removed no `after`.
struct KeyChange {
    std::optional<MetadataEntry> before;
    std::optional<MetadataEntry> after;

    [[nodiscard]] std::string_view action() const;  // add, remove, rename or set.
};

class KeyEditor {
public:
    // `file` is for messages.
    KeyEditor(Metadata metadata, std::string file) : metadata_(std::move(metadata)), file_(std::move(file)) {}

    // `key` is KEY, which keeps its type, or KEY:TYPE. A new key needs a type unless it is plainly meant as text.
    void set(std::string_view key, std::string_view value);

    // A value of one line loses its line ends, unless it is a template.
    void set_from_file(std::string_view key, const std::filesystem::path& path);

    // A Jinja file replaces the default template. A tokenizer's settings in JSON replace all the templates.
    void set_chat_template(const std::filesystem::path& path);

    // A final * stands for any ending. It is an Error if nothing matches.
    void remove(std::string_view pattern);

    // The key keeps its place, type and value.
    void rename(std::string_view from, std::string_view to);

    // Of the keys that begin so, if there are any.
    void remove_all_under(std::string_view prefix);

    // Call it after the last edit: a value may depend on another key.
    void check_values() const;

    [[nodiscard]] const Metadata& metadata() const { return metadata_; }
    [[nodiscard]] const std::vector<KeyChange>& changes() const { return changes_; }

private:
    void put(MetadataEntry entry);
    void require_text_key(std::string_view key, std::string_view value) const;
    void require_editable(std::string_view key) const;
    [[noreturn]] void refuse_missing(std::string_view key) const;

    Metadata metadata_;
    std::string file_;
    std::vector<KeyChange> changes_;
};

}  // namespace quantlane
