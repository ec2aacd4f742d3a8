#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/inspect/file_kind.h"

namespace quantlane {

// Some tensors, taken together.
struct TypeMix {
    std::string role{};
    std::map<std::string, std::uint64_t> tensors_by_type{};
    std::uint64_t tensors = 0;
    double weights = 0;  // A damaged header can claim more than 2^64.
    double bytes = 0;    // Of the tensors whose size is known, as is the next.
    double sized_weights = 0;

    void add(const InspectedTensor& tensor);
    void add(const TypeMix& other);
    [[nodiscard]] std::optional<double> bits_per_weight() const;
};

// What the header alone tells.
struct Summary {
    explicit Summary(const InspectedModel& model);

    ContentKind kind;
    std::optional<std::string> architecture;
    std::optional<std::string> name;
    std::optional<std::string> label;  // What general.file_type names.
    std::optional<std::uint64_t> layers;
    std::optional<std::uint64_t> width;
    std::optional<std::uint64_t> heads;
    std::optional<std::uint64_t> key_heads;
    std::optional<std::uint64_t> experts;
    std::optional<std::uint64_t> experts_used;
    std::optional<std::uint64_t> context;
    std::optional<std::string> tokenizer;
    std::optional<std::string> pre_tokenizer;
    std::optional<std::uint64_t> tokens;
    std::optional<std::uint64_t> merges;
    bool chat_template;
    std::uint64_t shards;
    std::optional<std::uint64_t> file_bytes;  // Of the shards that were found.
    TypeMix total;
    std::vector<TypeMix> roles;  // The most weights first. All one-dimensional tensors share one role.
};

}  // namespace quantlane
