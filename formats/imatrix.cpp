#include "formats/imatrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "formats/error.h"
#include "formats/file_cursor.h"
#include "formats/gguf/reader.h"
#include "formats/wrong_format.h"

namespace quantlane {
namespace {

constexpr std::string_view expected_format = "an imatrix";
constexpr std::string_view sums_suffix = ".in_sum2";
constexpr std::string_view counts_suffix = ".counts";
constexpr std::uint32_t max_legacy_entries = 1 << 20;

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

std::vector<float> read_means(const InputFile& file, std::string_view entry, const TensorInfo& sums,
                              const TensorInfo& counts) {
    std::vector<float> values = read_floats(file, sums);
    const std::vector<float> uses = read_floats(file, counts);
    if (values.empty() || uses.empty() || values.size() % uses.size() != 0) {
        fail_damaged(file, fmt::format("entry {} has {} sums for {} counts", entry, values.size(), uses.size()));
    }
    check_values(file, entry, "value", values);
    check_values(file, entry, "count", uses);

    const std::size_t columns = values.size() / uses.size();
    for (std::size_t expert = 0; expert < uses.size(); ++expert) {
        for (float& value : std::span(values).subspan(expert * columns, columns)) {
            value = uses[expert] > 0 ? value / uses[expert] : 1.0F;
        }
    }
    check_values(file, entry, "mean", values);  // A count below one can overflow the quotient.
    return values;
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
                imatrix.entries[entry] = read_means(file, entry, sums, part(entry, counts_suffix));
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
    return imatrix;
}

std::vector<float> take_legacy_means(const InputFile& file, FileCursor& cursor, std::string_view entry) {
    const auto calls = cursor.take<std::int32_t>();
    const auto count = cursor.take<std::uint32_t>();
    if (count == 0) {
        cursor.fail("has no values");
    }
    const std::string_view bytes = cursor.take(std::uint64_t{count} * sizeof(float));
    std::vector<float> values(count);
    std::memcpy(values.data(), bytes.data(), bytes.size());
    check_values(file, entry, "value", values);
    for (float& value : values) {
        value /= static_cast<float>(std::max(calls, 1));
    }
    return values;
}

Imatrix read_legacy_imatrix(const InputFile& file) {
    // The format has no magic number, but a plausible count rules out text and most other formats.
    FileCursor cursor(file, file.size());
    const std::uint32_t count = file.size() < sizeof(std::uint32_t) ? 0 : cursor.take<std::uint32_t>();
    if (count == 0 || count > max_legacy_entries) {
        fail_wrong_format(file, expected_format);
    }

    Imatrix imatrix;
    while (imatrix.entries.size() < count) {
        cursor.enter(fmt::format("entry {} of {}", imatrix.entries.size() + 1, count));
        const std::string entry(cursor.take(cursor.take<std::uint32_t>()));
        if (entry.empty()) {
            fail_wrong_format(file, expected_format);
        }
        cursor.enter("entry " + entry);
        if (!imatrix.entries.emplace(entry, take_legacy_means(file, cursor, entry)).second) {
            cursor.fail("occurs twice");
        }
    }
    cursor.enter("the trailer");
    if (!cursor.at_end()) {
        imatrix.chunk_count = static_cast<std::uint32_t>(std::max(cursor.take<std::int32_t>(), 0));
        imatrix.datasets.emplace_back(cursor.take(cursor.take<std::uint32_t>()));
    }
    return imatrix;
}

}  // namespace

Imatrix read_imatrix(const std::filesystem::path& path) {
    const InputFile file(path);
    Imatrix imatrix = has_gguf_magic(file) ? read_gguf_imatrix(file) : read_legacy_imatrix(file);
    imatrix.path = path;
    return imatrix;
}

}  // namespace quantlane
