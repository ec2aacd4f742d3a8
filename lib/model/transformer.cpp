#include "lib/model/transformer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/error.h"
#include "lib/pipeline/buffer.h"

namespace quantlane::model {
namespace {

constexpr std::size_t weights_per_read = 1 << 16;  // A multiple of every block size.
constexpr std::size_t rows_per_piece = 64;

// The squares of numbers that a model can work with do not overflow.
bool is_finite(const Algebra& algebra, std::span<const float> values) {
    return std::isfinite(algebra.dot(values, values));
}

// describe() has seen to it that the parts which this is asked for are there.
std::size_t weight_of(const Part& part) {
    return part.weight.value_or(0);
}

}  // namespace

std::vector<Weights*> Layer::matrices() {
    std::vector<Weights*> all{&qkv, &query, &key, &value, &attention_output, &router, &gate, &up, &down};
    std::erase_if(all, [](const Weights* weights) { return !*weights; });
    return all;
}

Weights* Layer::find(std::string_view tensor) {
    const std::vector<Weights*> all = matrices();
    const auto found = std::ranges::find(all, tensor, &Weights::name);
    return found == all.end() ? nullptr : *found;
}

Transformer::Transformer(const Source& source, const Machine& machine)
    : source_(&source),
      machine_(machine),
      description_(describe(source)),
      output_norm_(read_norm(description_.output_norm)),
      head_bias_(read(description_.head.bias)) {}

const std::string& Transformer::head_name() const {
    return source_->tensors()[weight_of(description_.head)].name;
}

void Transformer::read(std::size_t tensor, std::size_t first_weight, std::span<float> weights) const {
    const TensorInfo& info = source_->tensors()[tensor];
    Buffer blocks;
    for (std::size_t done = 0; done < weights.size(); done += weights_per_read) {
        const std::span<float> piece = weights.subspan(done, std::min(weights_per_read, weights.size() - done));
        source_->read(tensor, info.type->bytes_for(first_weight + done),
                      blocks.resize(info.type->bytes_for(piece.size())));
        decode(*info.type, blocks.bytes(), piece, machine_.backend);
        if (!is_finite(machine_.algebra(), piece)) {
            throw Error(source_->path().string(),
                        fmt::format("tensor {} holds a weight that is not finite, or too large to square", info.name),
                        "the file is damaged; download or convert it again");
        }
    }
}

std::vector<float> Transformer::read(std::optional<std::size_t> tensor) const {
    if (!tensor) {
        return {};
    }
    std::vector<float> values(source_->tensors()[*tensor].weights());
    read(*tensor, 0, values);
    return values;
}

void Transformer::load(const Part& part, Weights& weights) const {
    if (!part.weight) {
        weights = Weights();
        return;
    }
    const TensorInfo& info = source_->tensors()[*part.weight];
    weights.name = info.name;
    weights.tensor = *part.weight;
    weights.experts = info.extent(2);
    weights.bias = read(part.bias);
    weights.values.resize(info.extent(1) * info.extent(2), info.row_length());
    machine_.in_pieces(info.weights(), 4 * weights_per_read, [&](std::size_t first, std::size_t count) {
        read(weights.tensor, first, weights.values.values().subspan(first, count));
    });
}

void Transformer::load(std::size_t index, Layer& layer) const {
    const Block<Part, Part>& block = description_.blocks.at(index);
    layer.attention_norm = read_norm(block.attention_norm);
    layer.query_norm = read_norm(block.query_norm);
    layer.key_norm = read_norm(block.key_norm);
    layer.ffn_norm = read_norm(block.ffn_norm);
    load(block.qkv, layer.qkv);
    load(block.query, layer.query);
    load(block.key, layer.key);
    load(block.value, layer.value);
    load(block.attention_output, layer.attention_output);
    load(block.router, layer.router);
    load(block.gate, layer.gate);
    load(block.up, layer.up);
    load(block.down, layer.down);
}

Matrix Transformer::embed(const Chunks& chunks, const Weights* embedding) const {
    const std::size_t width = description_.width;
    const std::optional<std::size_t> learned = description_.position_embedding.weight;
    if (learned && chunks.length > description_.context) {
        throw Error(source_->path().string(),
                    fmt::format("has {} positions, but a chunk has {} tokens", description_.context, chunks.length),
                    "choose a smaller --chunk-size");
    }
    if (!chunks.tokens.empty() && std::ranges::max(chunks.tokens) >= description_.vocabulary) {
        throw Error(source_->path().string(),
                    fmt::format("the text has token {}, but the embedding has only {} rows",
                                std::ranges::max(chunks.tokens), description_.vocabulary),
                    "convert the model again, with its own tokenizer");
    }
    Matrix positions(learned ? chunks.length : 0, width);
    if (learned) {
        read(*learned, 0, positions.values());
    }
    Matrix states(chunks.tokens.size(), width);
    machine_.in_pieces(states.rows(), rows_per_piece, [&](std::size_t first, std::size_t count) {
        for (std::size_t row = first; row < first + count; ++row) {
            if (embedding != nullptr) {
                std::ranges::copy(embedding->values.row(chunks.tokens[row]), states.row(row).begin());
            } else {
                read(weight_of(description_.embedding), chunks.tokens[row] * width, states.row(row));
            }
            if (learned) {
                machine_.algebra().add_scaled(positions.row(row % chunks.length), 1, states.row(row));
            }
        }
    });
    return states;
}

void Transformer::normalize(const Norm& norm, ConstView states, View result) const {
    const Algebra& algebra = machine_.algebra();
    const std::size_t size = norm.gain.size();  // A head's norm applies to each head of a row.
    machine_.in_pieces(states.rows, rows_per_piece, [&](std::size_t first, std::size_t count) {
        for (std::size_t row = first; row < first + count; ++row) {
            for (std::size_t column = 0; column < states.columns; column += size) {
                const std::span<float> normal = result.row(row).subspan(column, size);
                algebra.normalize(states.row(row).subspan(column, size), norm.gain, description_.epsilon,
                                  description_.centred_norm, normal);
                if (!norm.bias.empty()) {
                    algebra.add_scaled(norm.bias, 1, normal);
                }
            }
        }
    });
}

void Transformer::finish(View states) const {
    const auto require_finite = [&] {
        for (std::size_t row = 0; row < states.rows; ++row) {
            if (!is_finite(machine_.algebra(), states.row(row))) {
                throw Error(source_->path().string(), "its activations overflow 32-bit floats",
                            "the weights or settings are damaged; look for the cause with gguf-inspect");
            }
        }
    };
    require_finite();  // The norm would turn a row whose squares overflow into zeros.
    normalize(output_norm_, states, states);
    require_finite();
}

void Transformer::logits(ConstView inputs, View result) const {
    machine_.in_pieces(description_.vocabulary, tile_columns, [&](std::size_t first, std::size_t count) {
        thread_local Matrix tile;
        tile.resize(count, description_.width);
        read(weight_of(description_.head), first * description_.width, tile.values());
        Product product{.a = inputs, .b = tile.view(), .c = result.column_range(first, count)};
        if (!head_bias_.empty()) {
            product.bias = std::span(head_bias_).subspan(first, count);
        }
        multiply(machine_.algebra(), product);
    });
}

Matrix Transformer::rope_table(std::size_t positions) const {
    const Rope& rope = description_.rope;
    const std::vector<float> divisors = read(rope.divisors.weight);
    const std::size_t pairs = rope.frequencies.size();
    Matrix table(positions, 2 * pairs);
    for (std::size_t position = 0; position < positions; ++position) {
        for (std::size_t pair = 0; pair < pairs; ++pair) {
            const double angle =
                static_cast<double>(position) * rope.frequencies[pair] / (divisors.empty() ? 1 : divisors[pair]);
            table.row(position)[pair] = static_cast<float>(rope.gain * std::cos(angle));
            table.row(position)[pairs + pair] = static_cast<float>(rope.gain * std::sin(angle));
        }
    }
    return table;
}

}  // namespace quantlane::model
