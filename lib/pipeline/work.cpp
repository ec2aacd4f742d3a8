#include "lib/pipeline/work.h"

#include <algorithm>
#include <optional>

namespace quantlane {
namespace {

bool same_values(std::span<const float> a, std::span<const float> b) {
    return a.size() == b.size() && (a.data() == b.data() || std::ranges::equal(a, b));
}

std::span<const float> estimate_of(const PlannedTensor& tensor) {
    return tensor.estimated_importance == nullptr ? std::span<const float>() : *tensor.estimated_importance;
}

Encoding& encoding_of(const PlannedTensor& tensor, Task& task) {
    const auto found = std::ranges::find_if(task.encodings, [&](const Encoding& encoding) {
        const PlannedTensor& other = *encoding.tensor;
        return other.prepared == tensor.prepared && *other.output.type == *tensor.output.type &&
               other.output.shape == tensor.output.shape && same_values(other.importance, tensor.importance) &&
               same_values(estimate_of(other), estimate_of(tensor));
    });
    return found != task.encodings.end() ? *found : task.encodings.emplace_back(Encoding{&tensor});
}

}  // namespace

Work list_work(std::span<Target* const> targets) {
    Work work;
    std::vector<std::optional<std::size_t>> task_of_source;
    for (Target* target : targets) {
        for (std::size_t index = 0; index < target->tensors().size(); ++index) {
            const PlannedTensor& tensor = target->tensors()[index];
            const Target::State state = target->state(index);
            if (state != Target::State::missing && state != Target::State::claimed) {
                continue;
            }
            task_of_source.resize(std::max(task_of_source.size(), tensor.source_index + 1));
            std::optional<std::size_t>& task = task_of_source[tensor.source_index];
            if (!task) {
                task = work.tasks.size();
                work.tasks.push_back({tensor.source_index, work.slabs.weights()});
                work.slabs.add_tensor(tensor.output.weights());
            }
            Encoding& encoding = encoding_of(tensor, work.tasks[*task]);
            (state == Target::State::missing ? encoding.missing : encoding.claimed).push_back({target, index});
        }
    }
    return work;
}

bool is_wanted(std::span<const Place> places, std::uint64_t position) {
    return std::ranges::any_of(places, [&](const Place& each) { return each.target->outcome().is_sound_at(position); });
}

void fail(std::span<const Place> places, std::uint64_t position, const Error& error) {
    for (const Place& place : places) {
        place.target->outcome().fail_at(position, error);
    }
}

}  // namespace quantlane
