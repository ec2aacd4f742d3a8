#include "lib/source/gguf_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string>
#include <system_error>
#include <unordered_map>

#include "formats/gguf/keys.h"

namespace quantlane {
namespace {

constexpr std::string_view fetch_all = "put all the shards of one model in one folder, under their original names";
constexpr std::uint64_t most_shards = std::numeric_limits<std::uint16_t>::max();

// What a file says of its place in a split model.
struct Split {
    std::uint64_t index;
    std::uint64_t count;
    std::optional<std::uint64_t> tensor_count;
    std::string source_hash;  // Empty if it is not recorded.

    explicit Split(const Metadata& metadata)
        : index(metadata.get_count(keys::split_index).value_or(0)),
          count(declared_shards(metadata)),
          tensor_count(metadata.get_count(keys::split_tensor_count)),
          source_hash(metadata.get<std::string_view>(keys::source_header_hash).value_or("")) {}

    [[nodiscard]] std::string suffix(std::uint64_t shard) const {
        return fmt::format("-{:05}-of-{:05}", shard + 1, count);
    }
};

GgufPart list_part(const std::filesystem::path& path, StringLists lists, const Metadata* first_shard = nullptr) {
    auto file = std::make_unique<InputFile>(path);
    GgufListing listing = list_gguf(*file, first_shard, lists);
    return {std::move(file), std::move(listing)};
}

class ShardFinder {
public:
    ShardFinder(std::filesystem::path given, Split split, StringLists lists)
        : given_(std::move(given)), split_(std::move(split)), lists_(lists) {}

    GgufParts find() && {
        if (split_.count > most_shards) {
            add_fault(given_, fmt::format("claims {} shards, above the limit of {}", split_.count, most_shards));
        } else if (split_.index >= split_.count || !given_.stem().string().ends_with(split_.suffix(split_.index))) {
            add_fault(given_, fmt::format("is shard {} of {}, but its name does not end in {}.gguf", split_.index + 1,
                                          split_.count, split_.suffix(split_.index)));
        } else {
            add_shards();
            check_tensors();
        }
        return std::move(found_);
    }

private:
    void add_fault(const std::filesystem::path& file, std::string_view cause) {
        found_.faults.emplace_back(file.string(), cause, fetch_all);
    }

    [[nodiscard]] std::filesystem::path path_of(std::uint64_t shard) const {
        std::string stem = given_.stem().string();
        stem.resize(stem.size() - split_.suffix(split_.index).size());
        return given_.parent_path() / (stem + split_.suffix(shard) + given_.extension().string());
    }

    void add_shards() {
        std::vector<std::uint64_t> missing;
        for (std::uint64_t shard = 0; shard < split_.count; ++shard) {
            if (std::error_code unreadable; !std::filesystem::exists(path_of(shard), unreadable) && !unreadable) {
                missing.push_back(shard);
                continue;
            }
            try {
                GgufPart part = list_part(path_of(shard), lists_,
                                          found_.parts.empty() ? nullptr : &found_.parts.front().listing.metadata);
                if (part.listing.data_start) {
                    check_place(part.listing, shard);
                }
                found_.parts.push_back(std::move(part));
            } catch (const Error& fault) {
                found_.faults.push_back(fault);
            }
        }
        if (!missing.empty()) {
            add_fault(path_of(missing.front()),
                      fmt::format("shard {} of {} is missing{}", missing.front() + 1, split_.count,
                                  missing.size() == 1 ? "" : fmt::format(", as well as {} more", missing.size() - 1)));
        }
    }

    void check_place(const GgufListing& listing, std::uint64_t shard) const {
        const auto refusal = [&](std::string_view actual) {
            return Error(listing.name, fmt::format("should be shard {} of {}, but {}", shard + 1, split_.count, actual),
                         fetch_all);
        };
        const Split found(listing.metadata);
        if (found.count < 2) {
            throw refusal("is not a shard");
        }
        if (found.index != shard || found.count != split_.count) {
            throw refusal(fmt::format("is shard {} of {}", found.index + 1, found.count));
        }
        if (found.tensor_count != split_.tensor_count) {
            throw refusal(fmt::format("is from another model: one of {} tensors, not {}",
                                      found.tensor_count.value_or(0), split_.tensor_count.value_or(0)));
        }
        if (!found.source_hash.empty() && !split_.source_hash.empty() && found.source_hash != split_.source_hash) {
            throw refusal(fmt::format("is from another model: its {} differs from that of {}", keys::source_header_hash,
                                      given_.filename().string()));
        }
    }

    void check_tensors() {
        std::unordered_map<std::string_view, const GgufListing*> home_of_tensor;
        bool all_listed = found_.faults.empty();
        for (const GgufPart& part : found_.parts) {
            all_listed = all_listed && part.listing.damage.empty();
            for (const TensorInfo& tensor : part.listing.tensors) {
                const GgufListing* home = home_of_tensor.emplace(tensor.name, &part.listing).first->second;
                if (home != &part.listing) {
                    add_fault(part.listing.name, fmt::format("repeats tensor {} of shard {}", tensor.name,
                                                             Split(home->metadata).index + 1));
                    return;
                }
            }
        }
        if (all_listed && split_.tensor_count && *split_.tensor_count != home_of_tensor.size()) {
            add_fault(given_, fmt::format("the {} shards hold {} tensors, but the model has {}", split_.count,
                                          home_of_tensor.size(), *split_.tensor_count));
        }
    }

    std::filesystem::path given_;
    Split split_;
    StringLists lists_;
    GgufParts found_;
};

}  // namespace

// A merged file keeps the key, with the value 0.
std::uint64_t declared_shards(const Metadata& metadata) {
    return std::max<std::uint64_t>(metadata.get_count(keys::split_count).value_or(0), 1);
}

GgufParts list_parts(const std::filesystem::path& path, StringLists lists) {
    GgufPart given = list_part(path, lists);
    const Split split(given.listing.metadata);
    GgufParts found =
        split.count > 1 && given.listing.data_start ? ShardFinder(path, split, lists).find() : GgufParts();
    if (found.parts.empty()) {
        found.parts.push_back(std::move(given));
    }
    return found;
}

}  // namespace quantlane
