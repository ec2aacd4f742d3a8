#include "quantizers/feedback/feedback.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "formats/registry.h"
#include "quantizers/cpu/kernels.h"

namespace quantlane {
namespace {

struct Grain {
    int group = 0;   // Weights that share their scales. 0 if the type takes no feedback.
    int vector = 0;  // Weights that are rounded at once.
};

template <class Format>
constexpr Grain grain_of() {
    if constexpr (std::derived_from<Format, blocks::Grid>) {
        return {Format::group, 8};
    } else if constexpr ((std::derived_from<Format, blocks::Symmetric> && !std::derived_from<Format, blocks::Fp4>) ||
                         std::derived_from<Format, blocks::Affine> || Format::type.planes > 0) {
        return {Format::group, 1};
    } else {
        return {};
    }
}

template <class... Formats>
constexpr auto grains_of(FormatList<Formats...> /*registry*/) {
    return std::array{grain_of<Formats>()...};
}

constexpr auto grains = grains_of(blocks::All());

// Within each `whole` turns, puts the parts of `part` turns in order of their largest importance.
void sort_parts(std::vector<std::uint32_t>& order, std::span<const float> importance, std::size_t part,
                std::size_t whole) {
    std::vector<std::pair<float, std::size_t>> parts(order.size() / part);
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
        parts[turn / part] = {std::min(parts[turn / part].first, -importance[order[turn]]), turn / part};
    }
    for (std::size_t first = 0; first < parts.size(); first += whole / part) {
        std::ranges::sort(std::span(parts).subspan(first, whole / part));
    }
    const std::vector<std::uint32_t> before = order;
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
        order[turn] = before[parts[turn / part].second * part + turn % part];
    }
}

}  // namespace

bool takes_feedback(const TensorType& type) {
    return can_encode(type) && grains.at(place_of(type)).group > 0;
}

std::vector<std::uint32_t> feedback_order(const TensorType& type, std::span<const float> importance) {
    if (!takes_feedback(type) || importance.empty() || !type.fits(importance.size())) {
        throw std::invalid_argument("the type takes no feedback on such rows");
    }
    const Grain grain = grains.at(place_of(type));
    std::vector<std::uint32_t> order(importance.size());
    std::iota(order.begin(), order.end(), 0);
    sort_parts(order, importance, grain.vector, grain.group);
    sort_parts(order, importance, grain.group, type.block_weights);
    sort_parts(order, importance, type.block_weights, order.size());
    return order;
}

// For a vector of turns V, the shares are root[earlier][V] times the inverse of root[V][V].
Feedback::Feedback(const TensorType& type, std::vector<std::uint32_t> order, std::span<const float> root)
    : type_(&type), order_(std::move(order)), costs_(order_.size()), shares_(start_of(order_.size())) {
    const std::size_t length = order_.size();
    if (!takes_feedback(type) || !type.fits(length) || root.size() != length * length) {
        throw std::invalid_argument("the sizes of the feedback disagree");
    }
    const std::size_t size = grains.at(place_of(type)).vector;
    for (std::size_t first = 0; first < length; first += size) {
        for (std::size_t turn = first; turn < first + size; ++turn) {
            const auto rest = root.subspan(turn * length + turn, first + size - turn);
            costs_[turn] = std::inner_product(rest.begin(), rest.end(), rest.begin(), 0.0F);
        }
    }
    for (std::size_t start = 0; start < length; start += panel) {
        for (std::size_t earlier = 0; earlier < start + panel; ++earlier) {
            float* row = &shares_[start_of(start) + panel * earlier];
            for (std::size_t k = 0; k < panel; ++k) {
                const std::size_t first = k / size * size;
                float share = root[earlier * length + start + k];
                for (std::size_t j = first; j < k; ++j) {
                    share -= row[j] * root[(start + j) * length + start + k];
                }
                row[k] = earlier < start + first ? share / root[(start + k) * (length + 1)] : 0;
            }
        }
    }
}

bool encode_with_feedback(const Feedback& feedback, std::span<const float> weights, std::span<std::byte> blocks,
                          Backend backend, Effort effort) {
    if (weights.size() % feedback.order().size() != 0 || feedback.type().bytes_for(weights.size()) != blocks.size()) {
        throw std::invalid_argument("the rows and their blocks differ in size");
    }
    return kernels_of(backend).encode_with_feedback(feedback, weights, blocks, effort);
}

}  // namespace quantlane
