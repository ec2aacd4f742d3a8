#include "formats/gguf/type_ids.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/gguf/alignment.h"
#include "formats/gguf/foreign_types.h"
#include "formats/registry.h"

namespace quantlane {
namespace {

using Types = std::vector<const TensorType*>;

std::string list_types(const Types& types) {
    std::string text;
    for (const TensorType* type : types) {
        text += (text.empty() ? "" : ", ") + name_with_origin(*type);
    }
    return text;
}

Types those_that_fill(Types types, std::span<const TensorSpan> spans, std::uint32_t alignment) {
    for (std::size_t i = 0; i < spans.size(); ++i) {
        // The end of the file is the weakest evidence: the file may be cut short, or have bytes added.
        if (!spans[i].ends_file || i == 0 || types.size() > 1) {
            std::erase_if(types,
                          [&](const auto* type) { return !fills(*type, *spans[i].tensor, spans[i].bytes, alignment); });
        }
    }
    return types;
}

bool overlaps_a_tensor(const TensorType& type, std::span<const TensorSpan> spans) {
    return std::ranges::any_of(spans, [&](const TensorSpan& span) {
        return !span.ends_file && stored_bytes(type, *span.tensor) > span.bytes;
    });
}

}  // namespace

bool is_contested(std::uint32_t id) {
    return id >= 42 && id <= 46;
}

std::vector<const TensorType*> types_with_id(std::uint32_t id) {
    Types types;
    for (const TensorType& type : tensor_types) {
        if (type.id == id) {
            types.push_back(&type);
        }
    }
    for (const ForeignType& foreign : foreign_types()) {
        if (foreign.type.id == id) {
            types.push_back(&foreign.type);
        }
    }
    return types;
}

bool is_registered(const TensorType& type) {
    return foreign_type(type) == nullptr;
}

std::optional<std::uint64_t> stored_bytes(const TensorType& type, const TensorInfo& tensor) {
    if (type.block_bytes == 0 || !type.fits(tensor.row_length())) {
        return std::nullopt;
    }
    const std::uint64_t bytes = type.bytes_for(tensor.weights());
    const ForeignType* foreign = foreign_type(type);
    if (foreign == nullptr || bytes == 0) {
        return bytes;
    }
    return bytes + tensor.weights() / tensor.row_length() * foreign->row_bytes + foreign->tensor_bytes;
}

bool fills(const TensorType& type, const TensorInfo& tensor, std::uint64_t span, std::uint32_t alignment) {
    const auto bytes = stored_bytes(type, tensor);
    return bytes && (span == *bytes || span == align_up(*bytes, alignment));
}

TypeReading identify_type(std::uint32_t id, std::span<const TensorSpan> spans, std::uint32_t alignment,
                          bool declares_tqp) {
    const Types types = types_with_id(id);
    if (types.empty()) {
        return {};
    }
    const Types fitting = those_that_fill(types, spans, alignment);

    const auto tqp = std::ranges::find(types, TypeKind::ternary_planes, &TensorType::kind);
    if (declares_tqp && tqp != types.end()) {
        if (fitting.empty() || std::ranges::count(fitting, *tqp) > 0) {
            return {*tqp};
        }
        return {nullptr, fmt::format("{} makes it {}, but the tensors' sizes match {} (the file may be truncated)",
                                     keys::tqp_version, (*tqp)->name, list_types(fitting))};
    }
    // Upstream's long-standing types keep their ids until the sizes speak for another.
    const bool established = !is_contested(id) && is_registered(*types.front());
    if (established && !fitting.empty()) {
        return {fitting.front()};
    }
    if (fitting.size() == 1) {
        return {fitting.front()};
    }
    const bool unsized_rival =
        fitting.empty() && types.back()->block_bytes == 0 && (types.size() == 1 || !spans.front().ends_file);
    if (established) {
        return {unsized_rival && overlaps_a_tensor(*types.front(), spans) ? types.back() : types.front()};
    }
    if (unsized_rival) {
        return {types.back()};
    }
    if (fitting.empty() && types.size() == 1 && !is_contested(id)) {
        return {spans.front().ends_file ? types.front() : nullptr};
    }
    if (fitting.empty()) {
        return {nullptr,
                fmt::format("the tensors' sizes match none of {} (the file may be truncated)", list_types(types))};
    }
    return {nullptr, fmt::format("the tensors' sizes match more than one type: {}", list_types(fitting))};
}

}  // namespace quantlane
