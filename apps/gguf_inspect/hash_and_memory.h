// The options of two subcommands. It includes CLI11, so it belongs in main.cpp alone.
#pragma once

#include "apps/gguf_inspect/commands.h"
#include "apps/gguf_inspect/hash_command.h"
#include "apps/gguf_inspect/memory_command.h"

namespace quantlane {

inline void add_hash(Commands& commands) {
    const auto [app, options] = commands.add("hash", "Print or check digests of the tensor data", &run_hash);
    app.add_option("FILE", options.files, "GGUF files. A shard is hashed alone")->required()->type_name("");
    for (std::size_t i = 0; i < digest_names.size(); ++i) {
        const std::string name(digest_names[i]);
        app.add_flag("--" + name, options.chosen[i], "Use " + name + (i == 0 ? ", the default" : ""));
    }
    app.add_flag("--all", options.all, "Use xxh64, sha1 and sha256");
    app.add_flag("--no-layer", options.no_tensors, "Leave out the digests of single tensors");
    app.add_option("-c,--check", options.manifest, "Compare with an earlier output")->type_name("MANIFEST");
}

inline void add_memory(Commands& commands) {
    const auto [app, options] = commands.add("memory", "Add up the weights and the KV cache", &run_memory);
    app.add_option("FILE", options.file, "A GGUF file, any shard, or - for a pipe")->required()->type_name("");
    add_number(app, "-c,--ctx", options.cache.context, 0U, 1U << 30U,
               "Tokens of context. Default: the model's full context");
    app.add_option("--cache-type", options.cache_type, "Such as q8_0. Default: f16")->type_name("TYPE");
    app.add_option("--cache-type-k", options.key_type, "The same, for keys alone")->type_name("TYPE");
    app.add_option("--cache-type-v", options.value_type, "The same, for values alone")->type_name("TYPE");
    add_number(app, "--parallel", options.cache.sequences, 1U, 256U, "Sequences that divide the context. Default: 1");
    add_number(app, "--ubatch-size", options.cache.micro_batch, 1U, 1U << 20U, "Tokens computed at once. Default: 512");
    app.add_flag("--swa-full", options.cache.full_windows, "Keep the whole context in sliding-window layers too");
}

}  // namespace quantlane
