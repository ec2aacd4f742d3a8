#include "formats/gguf/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>

#include "formats/error.h"
#include "formats/file_cursor.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/type_ids.h"
#include "formats/wrong_format.h"

namespace quantlane {
namespace {

constexpr std::string_view magic = "GGUF";

// Each limit is well above anything real. docs/presets.md states them.
constexpr std::uint64_t max_header_bytes = std::uint64_t{256} << 20;
constexpr std::uint64_t max_items = 1 << 20;  // Tensors, and keys.
constexpr std::uint64_t max_name_bytes = 65535;
constexpr std::uint64_t max_dimensions = 8;
constexpr std::uint64_t max_nesting = 16;
constexpr std::uint32_t max_alignment = 16 << 20;
constexpr std::uint64_t max_weights = std::uint64_t{1} << 56;  // With the next, no sum of sizes overflows.
constexpr std::uint64_t max_offset = std::uint64_t{1} << 62;

// By ValueType. Strings and arrays have no fixed size.
constexpr std::array<std::uint8_t, 13> value_bytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

// A tensor as the file describes it: no type yet, and an offset into the data section.
struct Descriptor {
    TensorInfo tensor;
    std::uint32_t type_id = 0;
};

std::string read_magic(const InputFile& file) {
    std::string start(std::min<std::uint64_t>(file.size(), magic.size()), '\0');
    file.read(0, std::as_writable_bytes(std::span(start)));
    return start;
}

// Reads the fields in order. What needs the whole header is left to DataSection.
class Parser {
public:
    explicit Parser(const InputFile& file) : cursor_(file, max_header_bytes) {
        cursor_.take(magic.size());
        version_ = cursor_.take<std::uint32_t>();
        if (version_ != 0 && version_ % 65536 == 0) {
            throw Error(file.path().string(), "is a big-endian GGUF file, which is not supported",
                        "use the little-endian file of this model");
        }
        if (version_ < 1 || version_ > 3) {
            throw Error(file.path().string(), fmt::format("has GGUF version {}; versions 1 to 3 are known", version_),
                        "download the file again, or update quantlane if the format is newer");
        }
        tensor_count_ = at_most(take_size(), max_items, "tensors");
        entry_count_ = at_most(take_size(), max_items, "metadata keys");
    }

    [[nodiscard]] std::uint32_t version() const { return version_; }
    [[nodiscard]] std::uint64_t position() const { return cursor_.position(); }

    Metadata take_metadata() {
        std::vector<MetadataEntry> entries;
        std::unordered_set<std::string> seen;
        while (entries.size() < entry_count_) {
            cursor_.enter("the metadata");
            MetadataEntry& entry = entries.emplace_back();
            entry.key = take_name(seen);
            if (entry.key.empty()) {
                cursor_.fail(fmt::format("key number {} is empty", entries.size()));
            }
            cursor_.enter("key " + entry.key);
            entry.type = take_value_type();
            copy_values(entry.type, 1, entry.bytes, 0);
        }
        return Metadata(std::move(entries));
    }

    std::vector<Descriptor> take_descriptors() {
        std::vector<Descriptor> descriptors;
        std::unordered_set<std::string> seen;
        while (descriptors.size() < tensor_count_) {
            cursor_.enter("the tensor list");
            auto& [tensor, type_id] = descriptors.emplace_back();
            tensor.name = take_name(seen);
            cursor_.enter("the description of tensor " + tensor.name);
            tensor.shape = take_shape();
            type_id = cursor_.take<std::uint32_t>();
            tensor.offset = at_most(cursor_.take<std::uint64_t>(), max_offset, "bytes of offset");
        }
        return descriptors;
    }

private:
    [[nodiscard]] std::uint64_t at_most(std::uint64_t count, std::uint64_t limit, std::string_view unit) const {
        if (count > limit) {
            cursor_.fail(fmt::format("claims {} {}, above the limit of {}", count, unit, limit));
        }
        return count;
    }

    std::uint64_t take_size() { return version_ == 1 ? cursor_.take<std::uint32_t>() : cursor_.take<std::uint64_t>(); }

    std::string take_name(std::unordered_set<std::string>& seen) {
        std::string name(cursor_.take(at_most(take_size(), max_name_bytes, "bytes for a name")));
        if (!seen.insert(name).second) {
            cursor_.fail(name + " occurs twice");
        }
        return name;
    }

    ValueType take_value_type() {
        const auto id = cursor_.take<std::uint32_t>();
        if (id >= value_bytes.size()) {
            cursor_.fail(fmt::format("unknown value type {}", id));
        }
        return static_cast<ValueType>(id);
    }

    // Appends `count` values in the form of version 3.
    void copy_values(ValueType type, std::uint64_t count, std::string& bytes, std::uint64_t depth) {
        if (const std::uint64_t size = value_bytes[static_cast<std::size_t>(type)]; size != 0) {
            cursor_.require(count, size);
            bytes += cursor_.take(count * size);
            return;
        }
        cursor_.require(count, version_ == 1 ? 4 : 8);  // Each holds a length at least.
        if (depth == 1 && type == ValueType::string) {
            bytes.reserve(std::min<std::uint64_t>(32 * count, 32 << 20));  // A vocabulary; growing it is slow.
        }
        for (std::uint64_t i = 0; i < count; ++i) {
            if (type == ValueType::string) {
                gguf::append(bytes, cursor_.take(take_size()));
                continue;
            }
            const ValueType element_type = take_value_type();
            const std::uint64_t length = take_size();
            gguf::append(bytes, static_cast<std::uint32_t>(element_type));
            gguf::append(bytes, length);
            copy_values(element_type, length, bytes, at_most(depth + 1, max_nesting, "levels of arrays"));
        }
    }

    std::vector<std::uint64_t> take_shape() {
        std::vector<std::uint64_t> shape(at_most(cursor_.take<std::uint32_t>(), max_dimensions, "dimensions"));
        std::generate(shape.begin(), shape.end(), [&] { return take_size(); });
        std::uint64_t room = max_weights;
        for (const std::uint64_t extent : shape) {
            room /= std::max<std::uint64_t>(extent, 1);  // A zero must not hide the overflow of a partial product.
        }
        if (room == 0) {
            cursor_.fail(fmt::format("shape {} is above the limit of 2^56 weights", fmt::join(shape, " x ")));
        }
        return shape;
    }

    FileCursor cursor_;
    std::uint32_t version_ = 0;
    std::uint64_t tensor_count_ = 0;
    std::uint64_t entry_count_ = 0;
};

std::uint32_t checked_alignment(const InputFile& file, const Metadata& metadata) {
    if (metadata.contains(keys::alignment) && !metadata.get<std::uint32_t>(keys::alignment)) {
        fail_damaged(file, fmt::format("{} is not a 32-bit unsigned integer", keys::alignment));
    }
    const std::uint32_t alignment = alignment_of(metadata);
    if (alignment == 0 || alignment > max_alignment) {
        fail_damaged(file, fmt::format("{} is {}, not 1 to {}", keys::alignment, alignment, max_alignment));
    }
    return alignment;
}

bool declares_tqp(const InputFile& file, const Metadata& metadata) {
    const bool declared = metadata.contains(keys::tqp_version);
    if (declared && metadata.get<std::uint32_t>(keys::tqp_version) != tqp_version) {
        throw Error(file.path().string(), fmt::format("{} is not {}", keys::tqp_version, tqp_version),
                    "update quantlane: a newer version wrote this file");
    }
    return declared;
}

// Gives the descriptors their types and places in the file, and checks them.
class DataSection {
public:
    DataSection(const InputFile& file, const Metadata& metadata, std::uint64_t header_bytes)
        : file_(&file),
          alignment_(checked_alignment(file, metadata)),
          start_(align_up(header_bytes, alignment_)),
          tqp_(declares_tqp(file, metadata)) {}

    std::vector<TensorInfo> place(std::vector<Descriptor> descriptors) {
        for (Descriptor& descriptor : descriptors) {
            TensorInfo& tensor = descriptor.tensor;
            if (tensor.offset % alignment_ != 0) {
                fail_damaged(*file_, fmt::format("tensor {}: offset {} is not a multiple of the alignment, {}",
                                                 tensor.name, tensor.offset, alignment_));
            }
            tensor.offset += start_;
            if (tensor.weights() != 0) {
                by_offset_.push_back(&descriptor);
            }
        }
        std::stable_sort(by_offset_.begin(), by_offset_.end(),
                         [](const auto* a, const auto* b) { return a->tensor.offset < b->tensor.offset; });
        assign_types(descriptors);
        check_ranges(descriptors);

        std::vector<TensorInfo> tensors;
        tensors.reserve(descriptors.size());
        for (Descriptor& descriptor : descriptors) {
            tensors.push_back(std::move(descriptor.tensor));
        }
        return tensors;
    }

private:
    void assign_types(std::vector<Descriptor>& descriptors) const {
        std::map<std::uint32_t, const TensorType*> type_of_id;
        for (auto& [tensor, id] : descriptors) {
            if (!type_of_id.contains(id)) {
                type_of_id[id] = identify(id, tensor.name);
            }
            tensor.type = type_of_id[id];
            if (!tensor.type->fits(tensor.row_length())) {
                fail_damaged(*file_,
                             fmt::format("tensor {}: rows hold {} weights, but {} needs a multiple of {}", tensor.name,
                                         tensor.row_length(), tensor.type->name, tensor.type->block_weights));
            }
        }
    }

    [[nodiscard]] const TensorType* identify(std::uint32_t id, std::string_view tensor) const {
        const auto refusal = [&](std::string_view cause) {
            return Error(file_->path().string(), fmt::format("tensor {}: type id {} {}", tensor, id, cause),
                         "start from the model's F16 or BF16 file, or from its checkpoint");
        };
        std::vector<const TensorType*> types = types_with_id(id);
        if (is_contested(id) && tqp_) {
            std::erase_if(types, [](const TensorType* type) { return type->kind != TypeKind::ternary_planes; });
        } else if (is_contested(id)) {
            keep_those_that_fill(id, types);
            if (types.size() != 1) {
                throw refusal(fmt::format("is ambiguous: several types use it, and the tensors' sizes match {}",
                                          types.empty() ? "none (the file may be truncated)" : "more than one"));
            }
        }
        if (types.empty()) {
            throw refusal("is unknown; it may be retired, newer than this program, or a fork's own");
        }
        if (!is_registered(*types.front())) {
            throw refusal(fmt::format("is {} here, which is not supported", types.front()->name));
        }
        return types.front();
    }

    void keep_those_that_fill(std::uint32_t id, std::vector<const TensorType*>& types) const {
        bool settled = false;
        for (std::size_t i = 0; i < by_offset_.size(); ++i) {
            const TensorInfo& tensor = by_offset_[i]->tensor;
            const bool last = i + 1 == by_offset_.size();
            // The end of the file is the weakest evidence: the file may be cut short, or have bytes added.
            if (by_offset_[i]->type_id != id || (last && settled)) {
                continue;
            }
            const std::uint64_t end = last ? file_->size() : by_offset_[i + 1]->tensor.offset;
            if (end < tensor.offset) {
                fail_truncated(*file_, "the tensor data", tensor.offset);
            }
            std::erase_if(types,
                          [&](const auto* type) { return !fills(*type, tensor, end - tensor.offset, alignment_); });
            settled = types.size() == 1;
        }
    }

    void check_ranges(const std::vector<Descriptor>& descriptors) const {
        for (std::size_t i = 1; i < by_offset_.size(); ++i) {
            const TensorInfo& before = by_offset_[i - 1]->tensor;
            const TensorInfo& after = by_offset_[i]->tensor;
            if (before.offset + before.bytes() > after.offset) {
                fail_damaged(*file_,
                             fmt::format("tensor {} needs {} bytes, but tensor {} starts after {} of them", before.name,
                                         before.bytes(), after.name, after.offset - before.offset));
            }
        }
        std::uint64_t end = 0;
        for (const Descriptor& descriptor : descriptors) {
            end = std::max(end, descriptor.tensor.offset + descriptor.tensor.bytes());
        }
        if (end > file_->size()) {
            fail_truncated(*file_, "the tensor data", end);
        }
    }

    const InputFile* file_;
    std::uint32_t alignment_;
    std::uint64_t start_;
    bool tqp_;
    std::vector<const Descriptor*> by_offset_;  // Without the empty tensors.
};

}  // namespace

bool has_gguf_magic(const InputFile& file) {
    return read_magic(file) == magic;
}

GgufHeader read_gguf(const InputFile& file) {
    // A file cut within the magic counts as truncated.
    if (file.size() == 0 || !magic.starts_with(read_magic(file))) {
        fail_wrong_format(file, "a GGUF file");
    }
    Parser parser(file);
    GgufHeader header{parser.version(), parser.take_metadata(), {}};
    std::vector<Descriptor> descriptors = parser.take_descriptors();
    header.tensors = DataSection(file, header.metadata, parser.position()).place(std::move(descriptors));
    return header;
}

}  // namespace quantlane
