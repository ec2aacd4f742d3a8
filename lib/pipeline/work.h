// One pass over the source, for any number of files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/pipeline/slabs.h"
#include "lib/pipeline/target.h"

namespace quantlane {

// A tensor of a file.
struct Place {
    Target* target = nullptr;
    std::size_t tensor = 0;
};

// A type and an importance. All of its places hold the same bytes.
struct Encoding {
    const PlannedTensor* tensor = nullptr;
    std::vector<Place> missing{};
    std::vector<Place> claimed{};
};

// Everything that needs one tensor of the source.
struct Task {
    std::size_t source_index = 0;
    std::uint64_t position = 0;  // The weights of the tasks before it.
    std::vector<Encoding> encodings{};
};

struct Work {
    std::vector<Task> tasks;
    Slabs slabs;  // A slab's `tensor` is its task.
};

// What the targets miss or claim, in the order of their files.
Work list_work(std::span<Target* const> targets);

// True if any of them belongs to an output that is still going.
bool is_wanted(std::span<const Place> places, std::uint64_t position);

void fail(std::span<const Place> places, std::uint64_t position, const Error& error);

}  // namespace quantlane
