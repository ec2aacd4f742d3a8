#include "lib/edit/rewrite.h"

#include <fmt/format.h>

#include <atomic>
#include <deque>
#include <functional>
#include <numeric>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/reader.h"
#include "formats/io/joined_writes.h"
#include "formats/io/output_file.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/checksum.h"
#include "lib/pipeline/parallel.h"
#include "lib/pipeline/slabs.h"

namespace quantlane {
namespace {

using TensorHashes = std::vector<std::atomic<std::uint64_t>>;

using Fetch = std::function<void(ReadAhead&, std::size_t tensor, std::uint64_t offset, std::span<std::byte>)>;

// Fetches each slab of the shard, and writes it to `output` if that is given. Returns the hashes of what it fetched.
TensorHashes pass_tensors(const Shard& shard, const Fetch& fetch, OutputFile* output = nullptr) {
    Slabs slabs;
    for (const TensorInfo& tensor : shard.tensors) {
        slabs.add_tensor(tensor.weights());
    }
    const std::uint32_t alignment = alignment_of(shard.metadata);
    TensorHashes hashes(shard.tensors.size());
    run_in_parallel(slabs.as_jobs(), default_threads(), [&](Jobs& jobs) {
        Buffer buffer;
        ReadAhead ahead;
        JoinedWrites writes([&](std::uint64_t offset, auto bytes) { output->write(offset, bytes); });
        while (const auto job = jobs.take()) {
            const SlabRange range = slabs[*job];
            const TensorInfo& tensor = shard.tensors[range.tensor];
            const std::span bytes = buffer.resize(tensor.type->bytes_for(range.weights));
            fetch(ahead, range.tensor, tensor.type->bytes_for(range.first_weight), bytes);
            hashes[range.tensor] += hash_slabs(*tensor.type, range.first_weight, bytes);
            if (output != nullptr) {
                write_slab(writes, tensor, range.first_weight, bytes, alignment);
            }
        }
        writes.flush();
    });
    return hashes;
}

// The reader's own message would name the staged file, and advise a new download.
bool has_header_of(const InputFile& file, const Shard& shard) {
    try {
        const GgufHeader header = read_gguf(file);
        return header.metadata == shard.metadata && header.tensors == shard.tensors;
    } catch (const Error&) {
        return false;
    }
}

void copy_and_verify(const Source& source, const Shard& shard, OutputFile& output) {
    const auto mismatch = [&](std::string_view part) {
        return Error(output.path().string(), fmt::format("{} read back differently from what was written", part),
                     "nothing was changed; check the disk and the memory, then run this again");
    };
    output.write(0, shard.layout.header);
    const auto from_source = [&](ReadAhead& ahead, std::size_t tensor, std::uint64_t offset, auto bytes) {
        source.read_on(ahead, shard.first_tensor + tensor, offset, bytes);
    };
    const TensorHashes written = pass_tensors(shard, from_source, &output);

    const InputFile file(output.staged_path());
    if (!has_header_of(file, shard)) {
        throw mismatch("the header");
    }
    const TensorHashes found =
        pass_tensors(shard, [&](ReadAhead& ahead, std::size_t tensor, std::uint64_t offset, auto bytes) {
            ahead.read(file, shard.tensors[tensor].offset + offset, bytes);
        });
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (found[i] != written[i]) {
            throw mismatch("tensor " + shard.tensors[i].name);
        }
    }
}

std::vector<Shard> cut_as_source(const Source& source, const Metadata& metadata) {
    std::vector<std::size_t> starts = source.shard_sizes();
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    return split_at(metadata, source.tensors(), starts, source.path().string());
}

std::deque<OutputFile> open_outputs(std::span<const RewrittenFile> files, const Protection& protection) {
    std::deque<OutputFile> outputs;
    std::uint64_t space_promised = 0;
    for (const RewrittenFile& file : files) {
        space_promised += outputs
                              .emplace_back(file.path, file.contents.layout.file_bytes, protection.inputs,
                                            OutputFile::Staging::unnamed, space_promised)
                              .space_needed();
    }
    // Last, so that --force is not advised where it would not help.
    for (const RewrittenFile& file : files) {
        if (protection.all_others && std::filesystem::exists(file.path) && !std::filesystem::is_empty(file.path)) {
            throw Error(file.path.string(), "the output exists already",
                        "choose another name, or add --force to replace it");
        }
    }
    return outputs;
}

}  // namespace

bool recuts(const Source& source, const Arrangement& arrangement) {
    return arrangement.split || (arrangement.output && source.shard_sizes().size() > 1);
}

std::vector<RewrittenFile> arrange_files(const Source& source, const Metadata& metadata,
                                         const Arrangement& arrangement) {
    const std::filesystem::path output = arrangement.output.value_or(source.path());
    if (!arrangement.split && (arrangement.merge || source.shard_sizes().size() == 1)) {
        return {{output, as_one_file(metadata, source.tensors())}};
    }
    std::vector<Shard> shards =
        arrangement.split ? split_into_shards(metadata, source.tensors(), *arrangement.split, source.path().string())
                          : cut_as_source(source, metadata);
    if (!arrangement.output) {
        return {{output, std::move(shards.front())}};
    }
    if (std::error_code absent; !output.has_filename() || std::filesystem::is_directory(output, absent)) {
        throw Error(output.string(), "the output is a folder", "give -o the name that the shards' names start with");
    }
    std::vector<RewrittenFile> files;
    files.reserve(shards.size());
    for (Shard& shard : shards) {
        files.push_back({shard_name(output, files.size(), shards.size()), std::move(shard)});
    }
    return files;
}

void rehearse_rewrite(std::span<const RewrittenFile> files, const Protection& protection) {
    open_outputs(files, protection);
}

void rewrite(const Source& source, std::span<const RewrittenFile> files, const Protection& protection) {
    std::deque<OutputFile> outputs = open_outputs(files, protection);
    for (std::size_t i = 0; i < files.size(); ++i) {
        copy_and_verify(source, files[i].contents, outputs[i]);
    }
    for (OutputFile& output : outputs) {
        output.sync();
    }
    for (OutputFile& output : outputs) {
        output.commit();
    }
}

}  // namespace quantlane
