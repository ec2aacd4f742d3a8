#include "apps/gguf_edit/report.h"

#include <fmt/format.h>

#include "apps/common/json_writer.h"
#include "apps/common/program.h"
#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/common/value_text.h"

namespace quantlane {
namespace {

std::string change_of_value(const MetadataEntry& before, const MetadataEntry& after) {
    const auto [from, to] = brief_difference(before, after);
    return fmt::format("{} {} -> {} {}", type_text(before), from, type_text(after), to);
}

std::vector<std::string> cells_of(const KeyChange& change) {
    std::vector<std::string> cells{std::string(change.action())};
    if (change.before && change.after) {
        const bool is_renamed = change.before->key != change.after->key;
        cells.push_back(change.before->key);
        cells.push_back(is_renamed ? "-> " + change.after->key : change_of_value(*change.before, *change.after));
    } else if (const auto& entry = change.before ? change.before : change.after) {
        cells.insert(cells.end(), {entry->key, type_text(*entry) + " " + brief_value(*entry)});
    }
    return cells;
}

void write_side(JsonWriter& json, std::string_view side, const std::optional<MetadataEntry>& entry) {
    if (!entry) {
        json.field(side, nullptr);
        return;
    }
    json.key(side).begin_object().field("key", entry->key).field("type", KeyType::of(*entry).name());
    json.field("summary", brief_value(*entry)).end();
}

}  // namespace

void print_summary(const EditReport& report) {
    Table changes({{""}, {""}, {""}});
    for (const KeyChange& change : report.changes) {
        changes.add(cells_of(change));
    }
    Table files({{""}, {""}, {"", Table::Align::right}, {""}});
    for (const RewrittenFile& file : report.files) {
        files.add({report.dry_run ? "would write" : "wrote", file.path.string(),
                   format_bytes(file.contents.layout.file_bytes),
                   format_plural(file.contents.tensors.size(), "tensor")});
    }
    print_text(report.files.empty() ? "nothing changes, so nothing is written\n" : changes.text() + files.text());
}

void print_json(const EditReport& report) {
    JsonWriter json;
    json.begin_object().field("dry_run", report.dry_run).key("changes").begin_array();
    for (const KeyChange& change : report.changes) {
        json.begin_object(JsonWriter::Layout::one_line).field("action", change.action());
        write_side(json, "before", change.before);
        write_side(json, "after", change.after);
        json.end();
    }
    json.end().key("files").begin_array();
    for (const RewrittenFile& file : report.files) {
        json.begin_object(JsonWriter::Layout::one_line).field("path", file.path);
        json.field("bytes", file.contents.layout.file_bytes).field("tensors", file.contents.tensors.size()).end();
    }
    json.end().end().print();
}

}  // namespace quantlane
