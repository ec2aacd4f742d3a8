#include "lib/pipeline/read_back.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "formats/error.h"
#include "formats/gguf/reader.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/checksum.h"
#include "lib/pipeline/parallel.h"
#include "lib/pipeline/slabs.h"

namespace quantlane {
namespace {

bool has_planned_header(const InputFile& file, const Plan& plan) {
    try {
        const GgufHeader header = read_gguf(file);
        return file.size() == plan.layout.file_bytes && header.metadata == plan.metadata &&
               std::ranges::equal(header.tensors, plan.tensors, {}, {}, &PlannedTensor::output);
    } catch (const Error&) {
        return false;  // The reader's message would name the staged file, and advise a new download.
    }
}

}  // namespace

void read_back(const OutputFile& output, const Plan& plan, std::span<const std::uint64_t> tensor_hashes, int threads,
               ProgressCounter& progress) {
    const auto mismatch = [&](std::string_view part) {
        return Error(output.path().string(), fmt::format("{} read back differently from what was written", part),
                     "nothing was kept; check the disk and the memory, then run this again");
    };
    const InputFile file(output.staged_path());
    const Slabs slabs(plan);
    std::vector<std::atomic<std::uint64_t>> hashes(plan.tensors.size());

    // Job 0 is the header, which takes a while when the vocabulary is large.
    run_in_parallel(1 + slabs.size(), threads, [&](Jobs& jobs) {
        Buffer buffer;
        while (const auto job = jobs.take()) {
            if (*job == 0) {
                if (!has_planned_header(file, plan)) {
                    throw mismatch("the header");
                }
                continue;
            }
            const SlabRange range = slabs[*job - 1];
            const TensorInfo& tensor = plan.tensors[range.tensor].output;
            file.read(range.offset_in_file(tensor), buffer.resize(tensor.type->bytes_for(range.weights)));
            hashes[range.tensor] += hash_slab(range, buffer.bytes());
            progress.add(range.weights);
        }
    });

    for (std::size_t i = 0; i < hashes.size(); ++i) {
        if (hashes[i] != tensor_hashes[i]) {
            throw mismatch(fmt::format("tensor {}", plan.tensors[i].output.name));
        }
    }
}

}  // namespace quantlane
