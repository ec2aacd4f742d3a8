#include "formats/imatrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "formats/error.h"
#include "formats/file_cursor.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/limits.h"
#include "formats/gguf/reader.h"
#include "formats/gguf/writer.h"
#include "formats/registry.h"
#include "formats/wrong_format.h"

namespace quantlane {
namespace {

constexpr std::string_view expected_format = "an imatrix";
constexpr std::string_view sums_suffix = ".in_sum2";
constexpr std::string_view counts_suffix = ".counts";
constexpr std::uint64_t max_legacy_entries = gguf::max_tensors / 2;  // As many as the GGUF format holds.
constexpr std::uint64_t implausible_count = 1 << 20;

void check_values(const InputFile& file, std::string_view entry, std::string_view what, std::span<const float> values) {
    const auto bad = std::find_if(values.begin(), values.end(), [](float x) { return !std::isfinite(x) || x < 0; });
    if (bad != values.end()) {
        throw Error(file.path().string(),
                    fmt::format("entry {}: {} {} is {}, but must be finite and not negative", entry, what,
                                bad - values.begin(), *bad),
                    "compute the imatrix again; if activations overflowed in F16, use the BF16 or F32 model");
    }
}

std::vector<float> read_floats(const InputFile& file, const TensorInfo& tensor) {
    if (tensor.type->name != "F32") {
        fail_damaged(file, fmt::format("tensor {} is {}, not F32", tensor.name, tensor.type->name));
    }
    std::vector<float> values(tensor.weights());
    file.read(tensor.offset, std::as_writable_bytes(std::span(values)));
    return values;
}

void read_entry(const InputFile& file, const std::string& entry, const TensorInfo& sums, const TensorInfo& counts,
                Imatrix& imatrix) {
    std::vector<float> values = read_floats(file, sums);
    const std::vector<float> uses = read_floats(file, counts);
    if (values.empty() || uses.empty() || values.size() % uses.size() != 0) {
        fail_damaged(file, fmt::format("entry {} has {} sums for {} counts", entry, values.size(), uses.size()));
    }
    check_values(file, entry, "value", values);
    check_values(file, entry, "count", uses);

    divide_by_counts(values, uses);
    check_values(file, entry, "mean", values);  // A count below one can overflow the quotient.
    imatrix.entries[entry] = std::move(values);
    imatrix.counts[entry] = uses;
}

Imatrix read_gguf_imatrix(const InputFile& file) {
    const GgufHeader header = read_gguf(file);
    std::unordered_map<std::string_view, const TensorInfo*> by_name;
    for (const TensorInfo& tensor : header.tensors) {
        by_name[tensor.name] = &tensor;
    }
    const auto part = [&](const std::string& entry, std::string_view suffix) -> const TensorInfo& {
        const auto found = by_name.find(entry + std::string(suffix));
        if (found == by_name.end()) {
            fail_damaged(file, fmt::format("entry {0} lacks its tensor {0}{1}", entry, suffix));
        }
        return *found->second;
    };

    Imatrix imatrix;
    for (const TensorInfo& tensor : header.tensors) {
        if (tensor.name.ends_with(sums_suffix) || tensor.name.ends_with(counts_suffix)) {
            const std::string entry = tensor.name.substr(0, tensor.name.rfind('.'));
            if (!imatrix.entries.contains(entry)) {
                const TensorInfo& sums = part(entry, sums_suffix);
                read_entry(file, entry, sums, part(entry, counts_suffix), imatrix);
            }
        }
    }
    if (imatrix.entries.empty()) {
        throw Error(file.path().string(),
                    fmt::format("not {}: it is a GGUF file without {} tensors", expected_format, sums_suffix),
                    "give the file that llama-imatrix wrote, not a model");
    }
    imatrix.datasets = header.metadata.get_array<std::string>("imatrix.datasets").value_or(imatrix.datasets);
    imatrix.chunk_count = header.metadata.get<std::uint32_t>("imatrix.chunk_count").value_or(0);
    imatrix.chunk_size = header.metadata.get<std::uint32_t>("imatrix.chunk_size").value_or(imatrix.chunk_size);
    return imatrix;
}

std::string take_legacy_name(FileCursor& cursor) {
    const auto length = cursor.take<std::uint32_t>();
    cursor.require(length, 1);
    if (length > gguf::max_name_bytes) {
        cursor.fail(fmt::format("claims {} bytes for a name, above the limit of {}", length, gguf::max_name_bytes));
    }
    return std::string(cursor.take(length));
}

std::vector<float> take_legacy_means(const InputFile& file, FileCursor& cursor, std::string_view entry, float calls) {
    const auto count = cursor.take<std::uint32_t>();
    if (count == 0) {
        cursor.fail("has no values");
    }
    const std::string_view bytes = cursor.take(std::uint64_t{count} * sizeof(float));
    std::vector<float> values(count);
    std::memcpy(values.data(), bytes.data(), bytes.size());
    check_values(file, entry, "value", values);
    for (float& value : values) {
        value /= calls;
    }
    return values;
}

Imatrix read_legacy_imatrix(const InputFile& file) {
    // The format has no magic number, but a plausible count rules out text and most other formats.
    FileCursor cursor(file, file.size());
    const std::uint32_t count = file.size() < sizeof(std::uint32_t) ? 0 : cursor.take<std::uint32_t>();
    if (count == 0 || count > implausible_count) {
        fail_wrong_format(file, expected_format);
    }
    if (count > max_legacy_entries) {
        cursor.fail(fmt::format("claims {} entries, above the limit of {}", count, max_legacy_entries));
    }

    Imatrix imatrix;
    while (imatrix.entries.size() < count) {
        cursor.enter(fmt::format("entry {} of {}", imatrix.entries.size() + 1, count));
        const std::string entry = take_legacy_name(cursor);
        if (entry.empty()) {
            fail_wrong_format(file, expected_format);
        }
        cursor.enter("entry " + entry);
        const auto calls = static_cast<float>(std::max(cursor.take<std::int32_t>(), 1));
        imatrix.counts[entry] = {calls * static_cast<float>(imatrix.chunk_size)};
        if (!imatrix.entries.emplace(entry, take_legacy_means(file, cursor, entry, calls)).second) {
            cursor.fail("occurs twice");
        }
    }
    cursor.enter("the trailer");
    if (!cursor.at_end()) {
        imatrix.chunk_count = static_cast<std::uint32_t>(std::max(cursor.take<std::int32_t>(), 0));
        imatrix.datasets.push_back(take_legacy_name(cursor));
    }
    return imatrix;
}

// The count behind value `index` of an entry of `size` values.
float count_at(std::span<const float> counts, std::size_t index, std::size_t size) {
    return counts[index / (size / counts.size())];
}

}  // namespace

Imatrix read_imatrix(const std::filesystem::path& path) {
    const InputFile file(path);
    Imatrix imatrix = has_gguf_magic(file) ? read_gguf_imatrix(file) : read_legacy_imatrix(file);
    imatrix.path = path;
    return imatrix;
}

std::string imatrix_as_gguf(const Imatrix& imatrix) {
    Metadata metadata;
    metadata.set(keys::kind_of_file, "imatrix");
    // llama.cpp reads the first dataset without looking whether there is one.
    metadata.set_array("imatrix.datasets", imatrix.datasets.empty() ? std::vector<std::string>(1) : imatrix.datasets);
    metadata.set("imatrix.chunk_count", imatrix.chunk_count);
    metadata.set("imatrix.chunk_size", imatrix.chunk_size);

    std::vector<TensorInfo> tensors;
    std::vector<std::vector<float>> contents;
    const auto add = [&](std::string name, std::vector<float> values, std::size_t experts) {
        TensorInfo& tensor =
            tensors.emplace_back(TensorInfo{std::move(name), {values.size() / experts}, &type_named("F32")});
        if (experts > 1) {
            tensor.shape.push_back(experts);
        }
        contents.push_back(std::move(values));
    };
    for (const auto& [name, means] : imatrix.entries) {
        const std::vector<float>& counts = imatrix.counts.at(name);
        std::vector<float> sums = means;
        for (std::size_t i = 0; i < sums.size(); ++i) {
            sums[i] *= count_at(counts, i, sums.size());
        }
        add(name + std::string(sums_suffix), std::move(sums), counts.size());
        add(name + std::string(counts_suffix), counts, counts.size());
    }

    const GgufLayout layout = lay_out_gguf(metadata, tensors);
    std::string bytes(layout.file_bytes, '\0');
    std::memcpy(bytes.data(), layout.header.data(), layout.header.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        std::memcpy(&bytes[tensors[i].offset], contents[i].data(), tensors[i].bytes());
    }
    return bytes;
}

void merge_imatrix(Imatrix& sum, const Imatrix& more) {
    for (const auto& [name, added] : more.entries) {
        const std::vector<float>& added_counts = more.counts.at(name);
        std::vector<float>& counts = sum.counts[name];
        const auto [entry, is_new] = sum.entries.try_emplace(name, added);
        if (is_new) {
            counts = added_counts;
            continue;
        }
        std::vector<float>& values = entry->second;
        const auto [fewer, experts] = std::minmax({counts.size(), added_counts.size()});
        if (values.size() != added.size() || (fewer != 1 && fewer != experts)) {
            throw Error(
                more.path.string(),
                fmt::format("entry {} is {} x {}, but in {} it is {} x {}", name, added.size() / added_counts.size(),
                            added_counts.size(), sum.path.string(), values.size() / counts.size(), counts.size()),
                "merge only what was computed for one model");
        }
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] =
                values[i] * count_at(counts, i, values.size()) + added[i] * count_at(added_counts, i, values.size());
        }
        counts.resize(experts, float{counts.front()});
        for (std::size_t expert = 0; expert < experts; ++expert) {
            counts[expert] += count_at(added_counts, expert, experts);
        }
        divide_by_counts(values, counts);
        if (!std::ranges::all_of(values, [](float mean) { return std::isfinite(mean); })) {
            throw Error(more.path.string(), fmt::format("the merged sums of entry {} overflow 32-bit floats", name),
                        "compute the imatrix again, from the BF16 or F32 model");
        }
    }
    sum.datasets.insert(sum.datasets.end(), more.datasets.begin(), more.datasets.end());
    const double added_tokens = static_cast<double>(more.chunk_count) * more.chunk_size;
    const double chunks = sum.chunk_count + added_tokens / std::max(sum.chunk_size, 1U);
    sum.chunk_count = static_cast<std::uint32_t>(std::min<double>(chunks, UINT32_MAX));
}

void divide_by_counts(std::span<float> sums, std::span<const float> counts) {
    const std::size_t columns = sums.size() / counts.size();
    for (std::size_t expert = 0; expert < counts.size(); ++expert) {
        for (float& value : sums.subspan(expert * columns, columns)) {
            value = counts[expert] > 0 ? value / counts[expert] : 1.0F;
        }
    }
}

std::string describe_unreached_experts(const Imatrix& imatrix) {
    std::size_t unreached = 0;
    std::string example;
    for (const auto& [name, counts] : imatrix.counts) {
        for (std::size_t expert = 0; expert < counts.size(); ++expert) {
            if (counts.size() > 1 && counts[expert] == 0 && unreached++ == 0) {
                example = fmt::format("expert {} of {}", expert, name);
            }
        }
    }
    return unreached == 0 ? ""
                          : fmt::format(
                                "no token of the calibration reached {} of the experts' matrices, such as {}; "
                                "they get the plain search, with even importance",
                                unreached, example);
}

}  // namespace quantlane
