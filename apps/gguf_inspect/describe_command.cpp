#include "apps/gguf_inspect/describe_command.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/common/raw_text.h"
#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/common/value_text.h"
#include "apps/gguf_inspect/problems.h"
#include "apps/gguf_inspect/summary_report.h"
#include "lib/inspect/shell_pattern.h"

namespace quantlane {
namespace {

using TensorList = std::vector<const InspectedTensor*>;

TensorList matching_tensors(const InspectedModel& model, const std::string& pattern) {
    const ShellPattern anywhere("*" + pattern + "*");
    TensorList tensors;
    for (const InspectedTensor& tensor : model.tensors()) {
        if (anywhere.matches(tensor.name)) {
            tensors.push_back(&tensor);
        }
    }
    if (tensors.empty() && !pattern.empty() && model.damage().empty()) {
        throw Error(model.name(), "no tensor's name matches " + pattern, "list them all with --tensors alone");
    }
    return tensors;
}

std::optional<std::uint64_t> offset_in_file(const InspectedModel& model, const InspectedTensor& tensor) {
    return model.parts()[tensor.part].listing.data_start ? std::optional(tensor.offset) : std::nullopt;
}

std::uint64_t shard_number(const InspectedModel& model, const InspectedTensor& tensor) {
    return model.parts()[tensor.part].listing.metadata.get_count(keys::split_index).value_or(0) + 1;
}

std::string tensor_list_text(const InspectedModel& model, const TensorList& tensors) {
    const bool is_split = declared_shards(model.metadata()) > 1;
    constexpr Table::Align right = Table::Align::right;
    Table table(
        {{"tensor"}, {"type"}, {"shape"}, {"size", right}, {"offset", right}, {is_split ? "shard" : "", right}});
    for (const InspectedTensor* tensor : tensors) {
        const auto offset = offset_in_file(model, *tensor);
        table.add({tensor->name, tensor->type_name(), format_shape(tensor->shape),
                   tensor->size ? format_bytes(*tensor->size) : "?", offset ? std::to_string(*offset) : "?",
                   is_split ? std::to_string(shard_number(model, *tensor)) : ""});
    }
    return table.text();
}

void write_tensor_list(JsonWriter& json, const InspectedModel& model, const TensorList& tensors) {
    json.key("tensors").begin_array();
    for (const InspectedTensor* tensor : tensors) {
        json.begin_object(JsonWriter::Layout::one_line).field("name", tensor->name);
        json.field("type", tensor->type_name()).field("type_id", tensor->type_id).field("shape", tensor->shape);
        json.field("bytes", tensor->size).field("offset", offset_in_file(model, *tensor));
        json.field("shard", shard_number(model, *tensor)).end();
    }
    json.end();
}

std::string metadata_text(const Metadata& metadata) {
    Table table({{"key"}, {"type"}, {"value"}});
    for (const MetadataEntry& entry : metadata.entries()) {
        table.add({entry.key, type_text(entry), brief_value(entry)});
    }
    return table.text();
}

void write_entry(JsonWriter& json, const MetadataEntry& entry) {
    write_value_fields(json.begin_object(JsonWriter::Layout::one_line).field("key", entry.key), entry);
    json.end();
}

// Damage past the key does not matter, so the start of a download is enough.
void print_value(const InspectedModel& model, const std::string& key, bool as_json) {
    const MetadataEntry* entry = model.metadata().find(key);
    if (entry == nullptr) {
        throw model.damage().empty() ? Error(model.name(), "has no key " + key, "list the keys with --metadata")
                                     : model.damage().front();
    }
    if (as_json) {
        JsonWriter json;
        write_entry(json, *entry);
        json.print();
    } else {
        print_raw(raw_value(*entry));
    }
}

void describe_as_json(const InspectedModel& model, const DescribeOptions& options) {
    JsonWriter json;
    json.begin_object().field("file", model.name());
    if (!options.metadata && !options.tensors) {
        write_summary_fields(json, model);
    }
    if (options.metadata) {
        json.key("metadata").begin_array();
        for (const MetadataEntry& entry : model.metadata().entries()) {
            write_entry(json, entry);
        }
        json.end();
    }
    if (options.tensors) {
        write_tensor_list(json, model, matching_tensors(model, *options.tensors));
    }
    write_problems(json, {&model});
    json.end().print();
}

void describe_as_text(const InspectedModel& model, const DescribeOptions& options) {
    if (!options.metadata && !options.tensors) {
        print_text(summary_text(model));
    }
    if (options.metadata) {
        print_text(metadata_text(model.metadata()) + (options.tensors ? "\n" : ""));
    }
    if (options.tensors) {
        print_text(tensor_list_text(model, matching_tensors(model, *options.tensors)));
    }
}

}  // namespace

Verdict run_describe(const DescribeOptions& options) {
    const InspectedModel model(options.file,
                               options.metadata || options.key ? StringLists::kept : StringLists::counted);
    if (options.key) {
        print_value(model, *options.key, options.json);
        return Verdict::fine;
    }
    (options.json ? describe_as_json : describe_as_text)(model, options);
    return report_problems(model);
}

}  // namespace quantlane
