#include "lib/batch/sharding.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>
#include <vector>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/split.h"

namespace quantlane {
namespace {

std::vector<Shard> divide(const Plan& plan, const Sharding& sharding, const std::string& subject) {
    const std::vector<TensorInfo> tensors = output_tensors(plan.tensors);
    if (plan.kept_shards.size() == 1) {
        return {as_one_file(plan.metadata, tensors)};  // As in llama-quantize: a shard's name, but no split keys.
    }
    if (!plan.kept_shards.empty()) {
        std::vector<std::size_t> starts(plan.kept_shards.size());
        std::exclusive_scan(plan.kept_shards.begin(), plan.kept_shards.end(), starts.begin(), std::size_t{0});
        return split_at(plan.metadata, tensors, starts, subject);
    }
    if (sharding.max_bytes) {
        const SplitLimits limits{.max_bytes = *sharding.max_bytes,
                                 .spare_bytes = align_up(provenance_bytes, alignment_of(plan.metadata))};
        return split_into_shards(plan.metadata, tensors, limits, subject);
    }
    return split_evenly(plan.metadata, tensors, sharding.count.value_or(1), subject);
}

}  // namespace

Output lay_out_output(const Source& source, Plan plan, const std::filesystem::path& path, const Sharding& sharding,
                      Effort effort) {
    if (plan.kept_shards.empty() && !sharding.max_bytes && !sharding.count) {
        return {source, std::move(plan), path, effort};
    }
    std::vector<Shard> shards = divide(plan, sharding, path.string());
    if (sharding.count && *sharding.count != shards.size()) {
        throw Error(path.string(), fmt::format("its shards number {}, not {}", shards.size(), *sharding.count),
                    fmt::format("use --shard I/{}", shards.size()));
    }
    // A publisher gives one limit for all quants, and expects an ordinary file of those that are below it.
    if (shards.size() == 1 && sharding.max_bytes) {
        return {source, std::move(plan), path, effort};
    }
    std::vector<PlannedFile> files;
    for (std::size_t i = 0; i < shards.size(); ++i) {
        if (sharding.only.value_or(i) == i) {
            files.push_back({shard_name(path, i, shards.size()), shards[i].first_tensor, shards[i].tensors.size(),
                             std::move(shards[i].metadata)});
        }
    }
    return {source, std::move(plan), std::move(files), effort};
}

}  // namespace quantlane
