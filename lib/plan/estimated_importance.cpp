#include "lib/plan/estimated_importance.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/common/word_list.h"
#include "lib/plan/roles.h"
#include "quantizers/codec.h"

namespace quantlane {
namespace {

constexpr std::size_t widest_norm = 1 << 20;

struct NormedMatrices {
    std::string_view norm;
    std::string_view matrices;
};

// Within a block.
constexpr std::array normed_matrices{
    NormedMatrices{"attn_norm", "attn_qkv.weight attn_q.weight attn_k.weight attn_v.weight"},
    NormedMatrices{"ffn_norm",
                   "ffn_up.weight ffn_gate.weight ffn_up_exps.weight ffn_gate_exps.weight ffn_gate_up_exps.weight "
                   "ffn_up_shexp.weight ffn_gate_shexp.weight"},
};

std::string_view name_in_block(std::string_view name) {
    return name.substr(name.find('.', name.find('.') + 1) + 1);
}

// The entry for the input of the last feed-forward layer that calibration reached.
const auto* last_feed_forward_entry(const Imatrix& imatrix, std::size_t length) {
    const decltype(imatrix.entries)::value_type* last = nullptr;
    for (const auto& entry : imatrix.entries) {
        if (block_of(entry.first) && has_word("ffn_up.weight ffn_gate_inp.weight", name_in_block(entry.first)) &&
            entry.second.size() == length && (last == nullptr || block_of(entry.first) > block_of(last->first))) {
            last = &entry;
        }
    }
    return last;
}

ImportanceEstimator::Values shared_if_usable(std::vector<float> values) {
    // A damaged norm is reported when it is copied.
    const bool usable = !values.empty() && std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
    return usable ? std::make_shared<const std::vector<float>>(std::move(values)) : nullptr;
}

}  // namespace

ImportanceEstimator::ImportanceEstimator(const Source& source, const Imatrix* imatrix)
    : source_(&source), imatrix_(imatrix), names_(source.tensors().size()) {
    for (const TensorInfo& tensor : source.tensors()) {
        names_.add(tensor.name);
    }
}

ImportanceEstimator::Values ImportanceEstimator::estimate(const TensorInfo& tensor) {
    const std::size_t length = tensor.row_length();
    if (tensor.name == (names_.find(head_name) != StringIndex::absent ? head_name : "token_embd.weight")) {
        const auto [head, is_new] = by_norm_and_length_.try_emplace({"output_norm", length});
        if (is_new) {
            head->second = estimate_head(length);
        }
        return head->second;
    }
    const auto block = block_of(tensor.name);
    const auto* const row = std::ranges::find_if(normed_matrices, [&](const NormedMatrices& each) {
        return has_word(each.matrices, name_in_block(tensor.name));
    });
    if (!block || row == normed_matrices.end()) {
        return nullptr;
    }
    const std::string norm = fmt::format("blk.{}.{}", *block, row->norm);
    const auto [known, is_new] = by_norm_and_length_.try_emplace({norm, length});
    if (is_new) {
        // Inside the model, gains often just offset the size of x. The root trusts them halfway.
        std::vector<float> values = squared_gains(norm, length);
        std::ranges::transform(values, values.begin(), [](float square) { return std::sqrt(square); });
        known->second = shared_if_usable(std::move(values));
    }
    return known->second;
}

// With an imatrix, x is known half a block earlier: the last feed-forward input, with its own norm's gains undone.
ImportanceEstimator::Values ImportanceEstimator::estimate_head(std::size_t length) const {
    std::vector<float> values = squared_gains("output_norm", length);
    const auto* entry = imatrix_ == nullptr ? nullptr : last_feed_forward_entry(*imatrix_, length);
    if (entry != nullptr) {
        const std::vector<float> earlier =
            squared_gains(fmt::format("blk.{}.ffn_norm", block_of(entry->first).value_or(0)), length);
        for (std::size_t i = 0; i < std::min(values.size(), earlier.size()); ++i) {
            // The mean squares of x add up to the length, which bounds what a tiny gain can blow up to.
            const float mean_square = earlier[i] > 0 ? entry->second[i] / earlier[i] : 1;
            values[i] *= std::clamp(mean_square, 0x1p-10F, static_cast<float>(length));
        }
    }
    return shared_if_usable(std::move(values));
}

std::vector<float> ImportanceEstimator::squared_gains(const std::string& norm, std::size_t length) const {
    std::vector<float> squares = read_vector(norm + ".weight", length);
    const std::vector<float> biases = read_vector(norm + ".bias", length);
    for (std::size_t i = 0; i < squares.size(); ++i) {
        squares[i] = squares[i] * squares[i] + (biases.empty() ? 0 : biases[i] * biases[i]);
    }
    return squares;
}

// Empty unless the source has such a vector.
std::vector<float> ImportanceEstimator::read_vector(const std::string& name, std::size_t length) const {
    const StringIndex::Number found = names_.find(name);
    if (found == StringIndex::absent || source_->tensors()[found].weights() != length || length > widest_norm) {
        return {};
    }
    const TensorInfo& vector = source_->tensors()[found];
    std::vector<std::byte> bytes(vector.bytes());
    source_->read(found, 0, bytes);
    std::vector<float> values(length);
    decode(*vector.type, bytes, values, fastest_backend());
    return values;
}

}  // namespace quantlane
