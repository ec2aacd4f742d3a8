#include "formats/gguf/data_section.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/file_cursor.h"
#include "formats/gguf/foreign_types.h"
#include "formats/gguf/limits.h"
#include "formats/gguf/type_ids.h"

namespace quantlane {
namespace {

constexpr std::size_t max_unsupported_listed = 256;

class DataSection {
public:
    explicit DataSection(GgufListing& listing) : listing_(&listing) {}

    void place(std::optional<std::uint64_t> header_bytes, const Metadata& model) {
        if (read_alignment() && header_bytes) {
            listing_->data_start = align_up(*header_bytes, listing_->alignment);
        }
        order_by_offset();
        assign_types(model);
        check_overlaps();
        check_end();
    }

private:
    void report(std::string_view cause) { listing_->add_damage(damaged(listing_->name, cause)); }

    bool read_alignment() {
        const Metadata& metadata = listing_->metadata;
        if (metadata.contains(keys::alignment) && !metadata.get<std::uint32_t>(keys::alignment)) {
            report(fmt::format("{} is not a 32-bit unsigned integer", keys::alignment));
            return false;
        }
        const std::uint32_t alignment = alignment_of(metadata);
        if (alignment == 0 || alignment > gguf::max_alignment) {
            report(fmt::format("{} is {}, not 1 to {}", keys::alignment, alignment, gguf::max_alignment));
            return false;
        }
        listing_->alignment = alignment;
        return true;
    }

    void order_by_offset() {
        for (ListedTensor& tensor : listing_->tensors) {
            if (listing_->data_start && tensor.offset % listing_->alignment != 0) {
                report(fmt::format("tensor {}: offset {} is not a multiple of the alignment, {}", tensor.name,
                                   tensor.offset, listing_->alignment));
            }
            tensor.offset += listing_->data_start.value_or(0);
            if (tensor.weights() != 0) {
                by_offset_.push_back(&tensor);
            }
        }
        if (!std::ranges::is_sorted(by_offset_, {}, &ListedTensor::offset)) {
            std::ranges::stable_sort(by_offset_, {}, &ListedTensor::offset);
        }
    }

    [[nodiscard]] std::map<std::uint32_t, std::vector<TensorSpan>> spans_by_id() const {
        const std::uint64_t file_end = listing_->data_start ? listing_->file_size.value_or(0) : 0;
        std::map<std::uint32_t, std::vector<TensorSpan>> spans;
        for (std::size_t i = 0; i < by_offset_.size(); ++i) {
            const ListedTensor* tensor = by_offset_[i];
            const bool last = i + 1 == by_offset_.size();
            if (!last || file_end > tensor->offset) {
                const std::uint64_t end = last ? file_end : by_offset_[i + 1]->offset;
                spans[tensor->type_id].push_back({tensor, end - tensor->offset, last});
            }
        }
        return spans;
    }

    void assign_types(const Metadata& model) {
        const bool declares_tqp = model.contains(keys::tqp_version);
        const bool newer_tqp = declares_tqp && model.get<std::uint32_t>(keys::tqp_version) != tqp_version;
        if (newer_tqp) {
            listing_->unsupported.emplace_back(listing_->name,
                                               fmt::format("{} is not {}", keys::tqp_version, tqp_version),
                                               "update quantlane: a newer version wrote this file");
        }
        auto spans = spans_by_id();
        std::map<std::uint32_t, TypeReading> readings;
        for (ListedTensor& tensor : listing_->tensors) {
            const auto [place, fresh] = readings.try_emplace(tensor.type_id);
            TypeReading& reading = place->second;
            if (fresh) {
                reading = identify_type(tensor.type_id, spans[tensor.type_id], listing_->alignment, declares_tqp);
                if (newer_tqp && reading.type != nullptr && reading.type->kind == TypeKind::ternary_planes) {
                    reading = {};
                }
                if (listing_->unsupported.size() < max_unsupported_listed) {
                    note_if_unsupported(tensor, reading);
                }
            }
            apply(reading, tensor);
        }
    }

    void note_if_unsupported(const ListedTensor& first, const TypeReading& reading) {
        std::string cause = "is unknown; it may be newer than this program, or a fork's own";
        if (reading.type != nullptr) {
            if (is_registered(*reading.type)) {
                return;
            }
            cause = fmt::format("is {} here, which is not supported", name_with_origin(*reading.type));
        } else if (!reading.doubt.empty()) {
            cause = "is ambiguous: " + reading.doubt;
        }
        listing_->unsupported.emplace_back(listing_->name,
                                           fmt::format("tensor {}: type id {} {}", first.name, first.type_id, cause),
                                           "start from the model's F16 or BF16 file, or from its checkpoint");
    }

    void apply(const TypeReading& reading, ListedTensor& tensor) {
        tensor.type = reading.type;
        tensor.ambiguous = !reading.doubt.empty();
        if (tensor.type == nullptr) {
            return;
        }
        if (!tensor.type->fits(tensor.row_length())) {
            report(fmt::format("tensor {}: rows hold {} weights, but {} needs a multiple of {}", tensor.name,
                               tensor.row_length(), tensor.type->name, tensor.type->block_weights));
        }
        tensor.size = stored_bytes(*tensor.type, tensor);
        tensor.decodable =
            tensor.size && is_registered(*tensor.type) && listing_->data_start && listing_->file_size >= end_of(tensor);
    }

    static std::uint64_t end_of(const ListedTensor& tensor) { return tensor.offset + tensor.size.value_or(0); }

    void check_overlaps() {
        for (std::size_t i = 1; i < by_offset_.size(); ++i) {
            ListedTensor& before = *by_offset_[i - 1];
            const ListedTensor& after = *by_offset_[i];
            if (end_of(before) > after.offset) {
                report(fmt::format("tensor {} needs {} bytes, but tensor {} starts after {} of them", before.name,
                                   end_of(before) - before.offset, after.name, after.offset - before.offset));
                before.decodable = false;
            }
        }
    }

    void check_end() {
        std::uint64_t end = 0;
        for (const ListedTensor& tensor : listing_->tensors) {
            end = std::max(end, end_of(tensor));
        }
        if (listing_->data_start && listing_->file_size && end > *listing_->file_size) {
            listing_->damage.push_back(truncated(listing_->name, *listing_->file_size, "the tensor data", end));
        }
    }

    GgufListing* listing_;
    std::vector<ListedTensor*> by_offset_;  // Without the empty tensors.
};

}  // namespace

void place_tensors(GgufListing& listing, std::optional<std::uint64_t> header_bytes, const Metadata& model) {
    DataSection(listing).place(header_bytes, model);
}

}  // namespace quantlane
