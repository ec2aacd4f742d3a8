#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/read_ahead.h"
#include "lib/source/gguf_parts.h"

namespace quantlane {

struct InspectedTensor : ListedTensor {
    std::size_t part = 0;

    // "Q4_K", "IQ4_KS", "unknown (200)" or "ambiguous (42)".
    [[nodiscard]] std::string type_name() const;

    [[nodiscard]] bool is_vector() const { return weights() == row_length(); }
};

// As much of a model as can be read from a file, its shards or a pipe, whatever is wrong with it.
class InspectedModel {
public:
    // "-" is standard input. Of a pipe only the header is read.
    explicit InspectedModel(const std::filesystem::path& path, StringLists lists = StringLists::kept);

    // Of a split model, these three are the first shard's.
    [[nodiscard]] const GgufListing& listing() const { return parts_.front().listing; }
    [[nodiscard]] const std::string& name() const { return listing().name; }
    [[nodiscard]] const Metadata& metadata() const { return listing().metadata; }

    // Of an array, whether it was kept or counted.
    [[nodiscard]] std::optional<std::uint64_t> array_length(const std::string& key) const;

    // Their listings have handed their tensors over to this.
    [[nodiscard]] const std::vector<GgufPart>& parts() const { return parts_; }
    [[nodiscard]] std::vector<std::filesystem::path> files() const;
    [[nodiscard]] const std::vector<InspectedTensor>& tensors() const { return tensors_; }
    [[nodiscard]] std::span<const InspectedTensor> tensors_of(const GgufPart& part) const;

    // As in GgufListing, for all the parts.
    [[nodiscard]] const std::vector<Error>& damage() const { return damage_; }
    [[nodiscard]] const std::vector<Error>& unsupported() const { return unsupported_; }

    // An Error if the model came through a pipe.
    void require_data() const;

    // An Error that says why, unless there is such a tensor and it is decodable.
    [[nodiscard]] const InspectedTensor& decodable_tensor(std::string_view tensor_name) const;

    // Fills `blocks` with those from `first_weight` on of a decodable tensor, little-endian. Safe on many threads.
    void read(const InspectedTensor& tensor, std::uint64_t first_weight, std::span<std::byte> blocks,
              ReadAhead& ahead) const;

private:
    void add_part(std::size_t index);

    std::vector<GgufPart> parts_;
    std::vector<InspectedTensor> tensors_;
    std::vector<Error> damage_;
    std::vector<Error> unsupported_;
};

}  // namespace quantlane
