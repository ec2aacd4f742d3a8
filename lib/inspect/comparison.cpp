#include "lib/inspect/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/string_index.h"

namespace quantlane {
namespace {

// The items of `a` in order, each with its namesake in `b` or null; then those only in `b`.
template <class Item, class Name>
std::vector<std::pair<const Item*, const Item*>> pair_by_name(const std::vector<Item>& a, const std::vector<Item>& b,
                                                              Name name) {
    StringIndex in_b(b.size());
    std::vector<bool> unpaired(b.size());
    for (const Item& item : b) {
        unpaired[in_b.add(item.*name)] = true;
    }
    std::vector<std::pair<const Item*, const Item*>> pairs;
    for (const Item& item : a) {
        const StringIndex::Number namesake = in_b.find(item.*name);
        const bool pairs_up = namesake != StringIndex::absent && unpaired[namesake];
        pairs.emplace_back(&item, pairs_up ? &b[namesake] : nullptr);
        if (pairs_up) {
            unpaired[namesake] = false;
        }
    }
    for (const Item& item : b) {
        if (unpaired[in_b.find(item.*name)]) {
            pairs.emplace_back(nullptr, &item);
        }
    }
    return pairs;
}

std::vector<KeyDifference> compare_keys(const Metadata& a, const Metadata& b) {
    constexpr std::array split_keys{keys::split_index, keys::split_count, keys::split_tensor_count};
    std::vector<KeyDifference> differences;
    for (const auto& [in_a, in_b] : pair_by_name(a.entries(), b.entries(), &MetadataEntry::key)) {
        const KeyDifference difference{in_a, in_b};
        if ((in_a == nullptr || in_b == nullptr || *in_a != *in_b) &&
            std::ranges::count(split_keys, difference.key()) == 0) {
            differences.push_back(difference);
        }
    }
    return differences;
}

Match match_of(const InspectedTensor* a, const InspectedTensor* b) {
    if (a == nullptr || b == nullptr) {
        return a == nullptr ? Match::only_in_b : Match::only_in_a;
    }
    // llama.cpp's tools drop trailing dimensions of 1.
    for (std::size_t i = 0; i < std::max(a->shape.size(), b->shape.size()); ++i) {
        if (a->extent(i) != b->extent(i)) {
            return Match::shapes_differ;
        }
    }
    return a->decodable && b->decodable ? Match::compared : Match::not_decodable;
}

void apply_imatrix(const Imatrix& imatrix, const InspectedModel& a, std::vector<TensorComparison>& tensors) {
    constexpr std::string_view remedy = "give the imatrix that was computed for this model";
    bool any_match = false;
    for (TensorComparison& tensor : tensors) {
        const auto entry = imatrix.entries.find(tensor.name());
        if (entry == imatrix.entries.end() || tensor.a == nullptr || tensor.a->weights() == 0) {
            continue;
        }
        const std::uint64_t needed = tensor.a->weights() / tensor.a->extent(1);
        if (entry->second.size() != needed) {
            throw Error(imatrix.path.string(),
                        fmt::format("entry {} has {} values, but the tensor needs {}", tensor.name(),
                                    entry->second.size(), needed),
                        remedy);
        }
        any_match = true;
        // Importance that is zero throughout would hide any error.
        if (std::ranges::max(entry->second) > 0) {
            tensor.importance = entry->second;
        }
    }
    if (!any_match) {
        throw Error(imatrix.path.string(), "matches no tensor of " + a.name(), remedy);
    }
}

}  // namespace

std::string_view name_of(Match match) {
    constexpr std::array names{"identical", "compared", "only in A", "only in B", "shapes differ", "not decodable"};
    return names.at(static_cast<std::size_t>(match));
}

std::optional<double> Comparison::mean_error() const {
    double sum = 0;
    double weights = 0;
    for (const TensorComparison& tensor : tensors) {
        if (tensor.error) {
            sum += tensor.error->relative() * static_cast<double>(tensor.a->weights());
            weights += static_cast<double>(tensor.a->weights());
        }
    }
    return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

Comparison compare_models(const InspectedModel& a, const InspectedModel& b, const Imatrix* imatrix, int threads) {
    a.require_data();
    b.require_data();
    Comparison comparison{compare_keys(a.metadata(), b.metadata()), {}};
    for (const auto& [in_a, in_b] : pair_by_name(a.tensors(), b.tensors(), &InspectedTensor::name)) {
        comparison.tensors.push_back({{in_a, in_b}, match_of(in_a, in_b)});
    }
    if (imatrix != nullptr) {
        apply_imatrix(*imatrix, a, comparison.tensors);
    }

    std::vector<TensorPair> pairs;
    std::ranges::copy_if(comparison.tensors, std::back_inserter(pairs),
                         [](const TensorComparison& tensor) { return tensor.match == Match::compared; });
    const std::vector<TensorError> errors = measure_errors(a, b, pairs, threads);
    auto error = errors.begin();
    for (TensorComparison& tensor : comparison.tensors) {
        if (tensor.match == Match::compared) {
            tensor.match = error->same_bytes ? Match::identical : Match::compared;
            tensor.error = *error++;
        }
    }
    return comparison;
}

}  // namespace quantlane
