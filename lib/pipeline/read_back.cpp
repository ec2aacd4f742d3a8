#include "lib/pipeline/read_back.h"

#include <fmt/format.h>

#include <atomic>
#include <vector>

#include "formats/error.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/checksum.h"
#include "lib/pipeline/work.h"

namespace quantlane {
namespace {

Error mismatch_in(const Target& target, std::string_view part) {
    return {target.path().string(), fmt::format("{} read back differently from what was written", part),
            "nothing was kept; check the disk and the memory, then run this again"};
}

}  // namespace

void seal_and_read_back(std::span<Target* const> targets, const PipelineOptions& options) {
    std::vector<Place> places;
    Slabs slabs;
    for (Target* target : targets) {
        for (std::size_t tensor = 0; tensor < target->tensors().size(); ++tensor) {
            if (target->state(tensor) == Target::State::written) {
                places.push_back({target, tensor});
                slabs.add_tensor(target->tally(tensor).weights);
            }
        }
    }
    ProgressCounter progress(Stage::checking, slabs.weights(), options.listener);
    std::vector<std::atomic<std::uint64_t>> hashes(places.size());

    // The first jobs are the headers, which take a while when the vocabulary is large.
    const auto weights_of = [&](std::size_t job) {
        return job < targets.size() ? slab_weights : slabs[job - targets.size()].weights;
    };
    run_in_parallel({targets.size() + slabs.size(), weights_of}, options.threads, [&](Jobs& jobs) {
        Buffer buffer;
        ReadAhead ahead;
        while (const auto job = jobs.take()) {
            if (*job < targets.size()) {
                Target& target = *targets[*job];
                target.outcome().attempt(*job, [&] {
                    target.write_header();
                    if (!target.has_planned_header()) {
                        throw mismatch_in(target, "the header");
                    }
                });
                continue;
            }
            const SlabRange range = slabs[*job - targets.size()];
            const Place& place = places[range.tensor];
            const TensorType& type = *place.target->tensors()[place.tensor].output.type;
            place.target->outcome().attempt(*job, [&] {
                place.target->read(place.tensor, range.first_weight, buffer.resize(type.bytes_for(range.weights)),
                                   ahead);
                hashes[range.tensor] += hash_slabs(type, range.first_weight, buffer.bytes());
            });
            progress.add(range.weights);
        }
    });

    for (std::size_t i = 0; i < places.size(); ++i) {
        const Target& target = *places[i].target;
        const std::size_t tensor = places[i].tensor;
        if (hashes[i] != target.tally(tensor).hash) {
            target.outcome().attempt(
                [&] { throw mismatch_in(target, "tensor " + target.tensors()[tensor].output.name); });
        }
    }
}

}  // namespace quantlane
