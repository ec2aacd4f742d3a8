#include "apps/gguf_inspect/memory_command.h"

#include <fmt/format.h>

#include <limits>

#include "apps/common/json_writer.h"
#include "apps/common/table.h"
#include "apps/common/units.h"
#include "formats/gguf/keys.h"
#include "lib/inspect/inspected_model.h"
#include "lib/memory/layer_states.h"
#include "lib/plan/roles.h"

namespace quantlane {
namespace {

struct MemoryNeed {
    CacheSettings settings;
    std::uint64_t weights = 0;
    CacheSize cache;
};

CacheSettings with_cache_types(const MemoryOptions& options) try {
    const TensorType& both = cache_type_named(options.cache_type, "--cache-type");
    CacheSettings settings = options.cache;
    settings.key_type = options.key_type.empty() ? &both : &cache_type_named(options.key_type, "--cache-type-k");
    settings.value_type = options.value_type.empty() ? &both : &cache_type_named(options.value_type, "--cache-type-v");
    return settings;
} catch (const Error& error) {
    throw UsageError(error);
}

// A type needs no decoder here, only a known size.
std::uint64_t weight_bytes(const InspectedModel& model) {
    if (!model.damage().empty()) {
        throw Error(model.damage().front());
    }
    if (declared_shards(model.metadata()) > model.parts().size()) {
        throw Error(model.name(), "is one shard, and the weights of the others are unknown",
                    "download all the shards, and name one");
    }
    const std::uint64_t skipped = first_skipped_block(model.metadata(), model.name());
    std::uint64_t bytes = 0;
    for (const InspectedTensor& tensor : model.tensors()) {
        if (!tensor.size) {
            throw Error(model.unsupported().at(0));
        }
        bytes += block_of(tensor.name) < skipped ? *tensor.size : 0;
    }
    return bytes;
}

std::uint32_t trained_context(const GgufListing& header) {
    const std::string key = header.metadata.get<std::string>(keys::architecture).value_or("") + ".context_length";
    const std::uint64_t tokens = header.metadata.get_count(key).value_or(0);
    if (tokens == 0 || tokens > std::numeric_limits<std::uint32_t>::max()) {
        throw Error(header.name, "states no usable context length", "if it is a language model, give --ctx N");
    }
    return static_cast<std::uint32_t>(tokens);
}

MemoryNeed memory_need(const MemoryOptions& options) {
    MemoryNeed need{.settings = with_cache_types(options), .cache = {}};
    const InspectedModel model(options.file);
    const GgufListing& header = model.listing();
    need.weights = weight_bytes(model);
    if (need.settings.context == 0) {
        need.settings.context = trained_context(header);
    }
    need.cache = cache_size(header.metadata, need.settings, header.name);
    return need;
}

void print_memory_table(const MemoryNeed& need) {
    constexpr auto right = Table::Align::right;
    const CacheSettings& settings = need.settings;
    Table table({{"part"}, {"layers", right}, {"tokens", right}, {"size", right}});
    table.add({"weights", "", "", format_bytes(need.weights)});
    for (const CachePart& part : need.cache.parts) {
        table.add({std::string(part.kind), std::to_string(part.layers),
                   part.tokens == 0 ? "" : std::to_string(part.tokens), format_bytes(part.bytes)});
    }
    table.add({"total", "", "", format_bytes(need.weights + need.cache.bytes)});
    print_text(fmt::format("{} in {}, with {} keys and {} values\n\n{}\nThe runtime's compute buffers come on top.\n",
                           format_plural(settings.context, "token"), format_plural(settings.sequences, "sequence"),
                           settings.key_type->name, settings.value_type->name, table.text()));
}

void print_memory_json(const MemoryNeed& need) {
    JsonWriter json;
    json.begin_object().field("context", need.settings.context).field("sequences", need.settings.sequences);
    json.field("key_type", need.settings.key_type->name).field("value_type", need.settings.value_type->name);
    json.field("weight_bytes", need.weights).field("cache_bytes", need.cache.bytes);
    json.field("total_bytes", need.weights + need.cache.bytes).key("cache").begin_array();
    for (const CachePart& part : need.cache.parts) {
        json.begin_object(JsonWriter::Layout::one_line).field("kind", part.kind).field("layers", part.layers);
        json.field("tokens", part.tokens).field("bytes", part.bytes).end();
    }
    json.end().end().print();
}

}  // namespace

Verdict run_memory(const MemoryOptions& options) {
    const MemoryNeed need = memory_need(options);
    if (options.json) {
        print_memory_json(need);
    } else {
        print_memory_table(need);
    }
    return Verdict::fine;
}

}  // namespace quantlane
