// Encodes with feedback, a row in each lane. The plain search sets a block's scales from its targets, and then each
// group is rounded again.
#include <vector>

#include "quantizers/cpu/encoders.h"
#include "quantizers/cpu/rerounders.h"
#include "quantizers/cpu/tiles.h"

namespace quantlane::QUANTLANE_BACKEND {
namespace {

constexpr Rerounders other_rerounders =
    rerounders_of<blocks::Symmetric, blocks::Affine, blocks::Ternary>(blocks::All());

// The allocator is compiled without our instructions, so it must be told how vectors are aligned.
struct alignas(sizeof(Floats)) Column {
    Floats lanes;
};

class TileEncoder {
public:
    TileEncoder(const Feedback& feedback, Effort effort)
        : type_(feedback.type()),
          place_(place_of(type_)),
          rerounder_(grid_encoders[place_] != nullptr ? grid_rerounders[place_] : other_rerounders[place_]),
          order_(feedback.order()),
          effort_(effort),
          memory_(3 * order_.size()),
          weights_(&memory_[0].lanes),
          walk_{&feedback, weights_, weights_ + order_.size(), weights_ + 2 * order_.size()} {}

    bool encode(const float* rows, int used, std::byte* blocks) {
        const std::size_t length = order_.size();
        load_weights(FloatType::f32, Rows(reinterpret_cast<const std::byte*>(rows), length * sizeof(float), used),
                     static_cast<int>(length), walk_.errors);
        for (std::size_t turn = 0; turn < length; ++turn) {
            weights_[turn] = walk_.targets[turn] = walk_.errors[order_[turn]];
        }
        Floats loss = 0.0F;
        for (std::size_t first = 0; first < length; first += type_.block_weights) {
            Ints words[most_block_words];
            walk_.pull(0, first, type_.block_weights);
            search(first, words);
            for (int done = 0; done < type_.block_weights; done += rerounder_.group) {
                walk_.pull(first, first + done, rerounder_.group);
                loss = loss + round_again(first + done, words);
            }
            store(words, used, blocks + type_.bytes_for(order_[first]));
        }
        return first_false_lane(loss < infinity) < 0;
    }

private:
    void search(std::size_t first, Ints* words) const {
        Floats targets[most_block_weights];
        Floats importance[most_block_weights];
        for (std::size_t turn = first; turn < first + type_.block_weights; ++turn) {
            targets[order_[turn] % type_.block_weights] = walk_.targets[turn];
            importance[order_[turn] % type_.block_weights] = walk_.feedback->costs()[turn];
        }
        normalise_importance(importance, type_.block_weights);
        clear_words(type_, words);
        block_encoder(place_)({targets, importance, true, effort_, patterns::tables_for(place_).data()}, words);
    }

    // Keeps each lane's best candidate, and returns its loss.
    Floats round_again(std::size_t first, Ints* words) const {
        const int word_count = (type_.block_bytes + 3) / 4;
        const int group = static_cast<int>(order_[first] % type_.block_weights) / rerounder_.group;
        Ints plain[most_block_words];
        std::memcpy(plain, words, word_count * sizeof(Ints));
        Floats least = infinity;
        for (int candidate = 0; candidate < rerounder_.candidates.at(effort_); ++candidate) {
            Ints tried[most_block_words];
            std::memcpy(tried, plain, word_count * sizeof(Ints));
            GroupTrial trial(walk_, first, type_.block_weights);
            rerounder_.round(tried, group, candidate, trial);
            const Mask better = trial.loss() < least;
            least = select(better, trial.loss(), least);
            for (int word = 0; word < word_count; ++word) {
                words[word] = select(better, tried[word], words[word]);
            }
            for (int k = 0; k < rerounder_.group; ++k) {
                walk_.errors[first + k] = select(better, trial.error(k), walk_.errors[first + k]);
            }
        }
        return least;
    }

    void store(const Ints* words, int used, std::byte* to) const {
        std::byte tile[lane_count * most_block_words * 4];
        BlockRun(type_, sizeof tile).store(words, tile, 0, used);
        for (std::size_t lane = 0; lane < static_cast<std::size_t>(used); ++lane) {
            std::memcpy(to + lane * type_.bytes_for(order_.size()), tile + lane * type_.block_bytes, type_.block_bytes);
        }
    }

    const TensorType& type_;
    std::size_t place_;
    Rerounder rerounder_;
    std::span<const std::uint32_t> order_;
    Effort effort_;
    std::vector<Column> memory_;
    Floats* weights_;
    Walk walk_;
};

}  // namespace

bool encode_rows(const Feedback& feedback, std::span<const float> weights, std::span<std::byte> blocks, Effort effort) {
    const std::size_t length = feedback.order().size();
    const std::size_t rows = weights.size() / length;
    TileEncoder encoder(feedback, effort);
    for (std::size_t row = 0; row < rows; row += lane_count) {
        if (!encoder.encode(&weights[row * length], lanes_used(row, rows),
                            &blocks[feedback.type().bytes_for(row * length)])) {
            return false;
        }
    }
    return true;
}

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
