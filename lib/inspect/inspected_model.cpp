#include "lib/inspect/inspected_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/gguf/foreign_types.h"
#include "formats/gguf/values.h"
#include "lib/inspect/byte_order.h"

namespace quantlane {

std::string InspectedTensor::type_name() const {
    return type != nullptr ? std::string(type->name)
                           : fmt::format("{} ({})", ambiguous ? "ambiguous" : "unknown", type_id);
}

InspectedModel::InspectedModel(const std::filesystem::path& path, StringLists lists) {
    if (InputStream::is_stream(path)) {
        parts_.push_back({nullptr, list_gguf(InputStream(path), lists)});
    } else {
        GgufParts found = list_parts(path, lists);
        parts_ = std::move(found.parts);
        damage_ = std::move(found.faults);
    }
    tensors_.reserve(parts_.front().listing.tensors.size());
    for (std::size_t index = 0; index < parts_.size(); ++index) {
        add_part(index);
    }
}

void InspectedModel::add_part(std::size_t index) {
    GgufListing& part = parts_[index].listing;
    damage_.insert(damage_.end(), part.damage.begin(), part.damage.end());
    unsupported_.insert(unsupported_.end(), part.unsupported.begin(), part.unsupported.end());
    std::set<std::string_view> unswappable;
    for (ListedTensor& listed : std::exchange(part.tensors, {})) {
        InspectedTensor& tensor = tensors_.emplace_back(InspectedTensor{std::move(listed), index});
        if (tensor.decodable && part.big_endian && !has_big_endian_form(*tensor.type)) {
            tensor.decodable = false;
            if (unswappable.insert(tensor.type->name).second) {
                unsupported_.emplace_back(
                    part.name,
                    fmt::format("tensor {}: {} has no agreed big-endian form", tensor.name, tensor.type->name),
                    "use the little-endian file of this model");
            }
        }
    }
}

std::span<const InspectedTensor> InspectedModel::tensors_of(const GgufPart& part) const {
    const auto is_before = [&](const InspectedTensor& tensor) { return &parts_[tensor.part] < &part; };
    const auto is_within = [&](const InspectedTensor& tensor) { return &parts_[tensor.part] == &part; };
    const auto first = std::partition_point(tensors_.begin(), tensors_.end(), is_before);
    return {first, std::partition_point(first, tensors_.end(), is_within)};
}

std::optional<std::uint64_t> InspectedModel::array_length(const std::string& key) const {
    if (const auto head = gguf::array_head(metadata().find(key))) {
        return head->length;
    }
    const auto counted = listing().counted_lists.find(key);
    return counted == listing().counted_lists.end() ? std::nullopt : std::optional(counted->second);
}

std::vector<std::filesystem::path> InspectedModel::files() const {
    std::vector<std::filesystem::path> paths;
    for (const GgufPart& part : parts_) {
        if (part.file) {
            paths.push_back(part.file->path());
        }
    }
    return paths;
}

void InspectedModel::require_data() const {
    if (!parts_.front().file) {
        throw Error(name(), "is a pipe, of which only the header is read", "save the file, and give its path");
    }
}

const InspectedTensor& InspectedModel::decodable_tensor(std::string_view tensor_name) const {
    require_data();
    const auto found = std::ranges::find(tensors_, tensor_name, &InspectedTensor::name);
    if (found != tensors_.end() && found->decodable) {
        return *found;
    }
    if (found != tensors_.end() && (found->type == nullptr || foreign_type(*found->type) != nullptr)) {
        throw Error(name(), fmt::format("tensor {}: its type, {}, cannot be decoded", tensor_name, found->type_name()),
                    "`gguf-inspect check` says more");
    }
    if (!damage_.empty()) {
        throw Error(damage_.front());
    }
    if (found != tensors_.end()) {
        throw Error(unsupported_.back());
    }
    throw Error(name(), fmt::format("has no tensor named {}", tensor_name), "list the names with --tensors");
}

void InspectedModel::read(const InspectedTensor& tensor, std::uint64_t first_weight, std::span<std::byte> blocks,
                          ReadAhead& ahead) const {
    const GgufPart& part = parts_[tensor.part];
    ahead.read(*part.file, tensor.offset_of(first_weight), blocks);
    if (part.listing.big_endian) {
        swap_byte_order(*tensor.type, blocks);
    }
}

}  // namespace quantlane
