// A model's weights as floats, a layer at a time, from any source and any type that decodes.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/chunks.h"
#include "lib/model/dense.h"
#include "lib/model/description.h"

namespace quantlane::model {

struct Norm {
    std::vector<float> gain;  // Empty if the model lacks this norm.
    std::vector<float> bias;
};

struct Weights {
    std::string name;        // The tensor's. Empty if the model lacks it.
    std::size_t tensor = 0;  // Its place in Source::tensors().
    std::size_t experts = 1;
    Matrix values;  // A row for each output, expert after expert: the tensor's own order.
    std::vector<float> bias;

    explicit operator bool() const { return !name.empty(); }
    [[nodiscard]] std::size_t outputs() const { return values.rows() / experts; }
    [[nodiscard]] View of(std::size_t expert) { return values.view().row_range(expert * outputs(), outputs()); }
    [[nodiscard]] ConstView of(std::size_t expert) const {
        return values.view().row_range(expert * outputs(), outputs());
    }

    // result = inputs × the expert's matrix, transposed, + bias.
    [[nodiscard]] Product applied(ConstView inputs, View result, std::size_t expert = 0) const {
        return {.a = inputs, .b = of(expert), .c = result, .bias = bias};
    }
};

// A plain value: copy it, or write other values into its matrices, and the runner uses those.
struct Layer : Block<Norm, Weights> {
    // Those that the model has, in the order of use.
    std::vector<Weights*> matrices();

    // Null if the layer has no such matrix.
    Weights* find(std::string_view tensor);
};

// It holds no weights but the last norm's. A weight that is not finite is an Error when it is read.
class Transformer {
public:
    // The source must outlive it. Throws as describe() does.
    Transformer(const Source& source, const Machine& machine);

    [[nodiscard]] const Source& source() const { return *source_; }
    [[nodiscard]] const Machine& machine() const { return machine_; }
    [[nodiscard]] const Description& description() const { return description_; }
    [[nodiscard]] std::size_t layers() const { return description_.blocks.size(); }
    [[nodiscard]] const Norm& output_norm() const { return output_norm_; }
    [[nodiscard]] const std::string& head_name() const;  // output.weight, or token_embd.weight if they are tied.

    // The states that enter the first layer: a row for each token. `embedding` replaces the source's.
    [[nodiscard]] Matrix embed(const Chunks& chunks, const Weights* embedding = nullptr) const;

    // These reuse the memory that their last argument has.
    void load(std::size_t index, Layer& layer) const;
    void load(const Part& part, Weights& weights) const;

    // `result` may be `states`.
    void normalize(const Norm& norm, ConstView states, View result) const;

    // Turns the states that leave the last layer into the head's inputs. It is an Error if they are not finite.
    void finish(View states) const;

    // A row of `result` for each row of the head's inputs. The head is decoded anew, a tile at a time, so give it a
    // few hundred rows at once.
    void logits(ConstView inputs, View result) const;

    // For each position, the cosines of rope's pairs and then their sines.
    [[nodiscard]] Matrix rope_table(std::size_t positions) const;

    // Whole blocks of a tensor, on the calling thread.
    void read(std::size_t tensor, std::size_t first_weight, std::span<float> weights) const;

private:
    [[nodiscard]] std::vector<float> read(std::optional<std::size_t> tensor) const;
    [[nodiscard]] Norm read_norm(const Part& part) const { return {read(part.weight), read(part.bias)}; }

    const Source* source_;
    Machine machine_;
    Description description_;
    Norm output_norm_;
    std::vector<float> head_bias_;
};

}  // namespace quantlane::model
