#include "lib/model/runner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantlane::model {
namespace {

constexpr std::size_t batch_tokens = 2048;
constexpr std::size_t tokens_per_piece = 64;
constexpr std::size_t queries_per_block = 96;

std::vector<std::string_view> names_of(std::initializer_list<const Weights*> matrices) {
    std::vector<std::string_view> names;
    for (const Weights* weights : matrices) {
        if (*weights) {
            names.emplace_back(weights->name);
        }
    }
    return names;
}

Product added(Product product) {
    product.add = true;
    return product;
}

// One head of one chunk. A block of queries meets only the keys up to its own end.
void attend_causally(const Algebra& algebra, ConstView queries, ConstView keys, ConstView values, View result) {
    thread_local Matrix buffer;
    for (std::size_t first = 0; first < queries.rows; first += queries_per_block) {
        const std::size_t count = std::min(queries_per_block, queries.rows - first);
        const std::size_t seen = first + count;
        const View scores = buffer.resize(count, seen);
        attention_scores(algebra, queries.row_range(first, count), keys.row_range(0, seen), scores);
        multiply(algebra, {Form::a_b, scores, values.row_range(0, seen), result.row_range(first, count)});
    }
}

}  // namespace

void attention_scores(const Algebra& algebra, ConstView queries, ConstView keys, View scores) {
    const float scale = 1 / std::sqrt(static_cast<float>(queries.columns));
    multiply(algebra, {Form::a_bt, queries, keys, scores});
    for (std::size_t row = 0; row < queries.rows; ++row) {
        const std::size_t seen = keys.rows - queries.rows + row + 1;
        algebra.softmax(scores.row(row).first(seen), scale);
        std::ranges::fill(scores.row(row).subspan(seen), 0.0F);
    }
}

void project(const Machine& machine, const Layer& layer, ConstView inputs, View heads) {
    std::vector<Product> products;
    std::size_t column = 0;
    for (const Weights* weights : {&layer.qkv, &layer.query, &layer.key, &layer.value}) {
        if (*weights) {
            products.push_back(weights->applied(inputs, heads.column_range(column, weights->outputs())));
            column += weights->outputs();
        }
    }
    multiply(machine, products);
}

Runner::Runner(const Transformer& model, std::size_t chunk_length)
    : model_(&model), chunk_length_(chunk_length), rope_(model.rope_table(chunk_length)) {}

std::vector<View> Runner::batches(View states) const {
    const std::size_t size = std::max<std::size_t>(batch_tokens / chunk_length_, 1) * chunk_length_;
    std::vector<View> views;
    for (std::size_t first = 0; first < states.rows; first += size) {
        views.push_back(states.row_range(first, std::min(size, states.rows - first)));
    }
    return views;
}

std::span<const Input> Runner::advance(const Layer& layer, View batch) {
    inputs_.clear();
    add_half(layer, batch, Half::attention);
    add_half(layer, batch, Half::ffn);
    return inputs_;
}

std::span<const Input> Runner::advance(const Layer& layer, View batch, Half half) {
    inputs_.clear();
    add_half(layer, batch, half);
    return inputs_;
}

std::span<const Input> Runner::look(const Layer& layer, ConstView batch, Step last) {
    inputs_.clear();
    last < Step::ffn ? start_attention(layer, batch, last) : start_ffn(layer, batch, last);
    return inputs_;
}

void Runner::add_half(const Layer& layer, View batch, Half half) {
    if (half == Half::attention) {
        start_attention(layer, batch, Step::attention_output);
        multiply(model_->machine(), added(layer.attention_output.applied(attended_.view(), batch)));
    } else {
        start_ffn(layer, batch, Step::ffn_down);
        contract(layer, std::span(inputs_).last(layer.down.experts), batch);
    }
}

void Runner::start_attention(const Layer& layer, ConstView batch, Step last) {
    model_->normalize(layer.attention_norm, batch, attention_input_.resize(batch.rows, batch.columns));
    inputs_.push_back(
        {Step::attention, names_of({&layer.qkv, &layer.query, &layer.key, &layer.value}), attention_input_.view()});
    if (last == Step::attention_output) {
        project_heads(layer);
        attend();
        inputs_.push_back({Step::attention_output, names_of({&layer.attention_output}), attended_.view()});
    }
}

void Runner::start_ffn(const Layer& layer, ConstView batch, Step last) {
    model_->normalize(layer.ffn_norm, batch, ffn_input_.resize(batch.rows, batch.columns));
    if (layer.router) {
        choose_experts(layer);
    } else {
        inputs_.push_back({Step::ffn, names_of({&layer.gate, &layer.up}), ffn_input_.view()});
    }
    if (last == Step::ffn_down) {
        expand(layer, std::span(inputs_).last(layer.up.experts));
    }
}

void Runner::project_heads(const Layer& layer) {
    const Description& model = model_->description();
    const std::size_t query_size = model.heads * model.head_size;
    const std::size_t key_size = model.kv_heads * model.head_size;
    const View heads = heads_.resize(attention_input_.rows(), query_size + 2 * key_size);
    const View queries = heads.column_range(0, query_size);
    const View keys = heads.column_range(query_size, key_size);
    project(model_->machine(), layer, attention_input_.view(), heads);
    if (!layer.query_norm.gain.empty()) {
        model_->normalize(layer.query_norm, queries, queries);
        model_->normalize(layer.key_norm, keys, keys);
    }
    if (model.positions != Positions::learned) {
        rotate(heads.column_range(0, query_size + key_size));
    }
}

void Runner::rotate(View heads, float direction) const {
    const Description& model = model_->description();
    const std::size_t pairs = rope_.columns() / 2;
    const bool neighbours = model.positions == Positions::rope_neighbours;
    const std::size_t spacing = neighbours ? 2 : 1;
    const std::size_t partner = neighbours ? 1 : pairs;
    model_->machine().in_pieces(heads.rows, tokens_per_piece, [&](std::size_t first, std::size_t count) {
        for (std::size_t token = first; token < first + count; ++token) {
            const std::span<const float> turn = rope_.row(token % chunk_length_);
            for (std::size_t head = 0; head < heads.columns; head += model.head_size) {
                const std::span<float> values = heads.row(token).subspan(head);
                for (std::size_t pair = 0; pair < pairs; ++pair) {
                    const float a = values[pair * spacing];
                    const float b = values[pair * spacing + partner];
                    const float sine = direction * turn[pairs + pair];
                    values[pair * spacing] = a * turn[pair] - b * sine;
                    values[pair * spacing + partner] = a * sine + b * turn[pair];
                }
            }
        }
    });
}

void Runner::attend() {
    const Description& model = model_->description();
    const View attended = attended_.resize(heads_.rows(), model.heads * model.head_size);
    const std::size_t jobs = heads_.rows() / chunk_length_ * model.heads;
    model_->machine().in_pieces(jobs, 1, [&](std::size_t job, std::size_t) {
        const auto part = [&](View matrix, std::size_t head) {
            return matrix.row_range(job / model.heads * chunk_length_, chunk_length_)
                .column_range(head * model.head_size, model.head_size);
        };
        const std::size_t query = job % model.heads;
        const std::size_t key = model.heads + query / (model.heads / model.kv_heads);
        attend_causally(model_->machine().algebra(), part(heads_.view(), query), part(heads_.view(), key),
                        part(heads_.view(), key + model.kv_heads), part(attended, query));
    });
}

void Runner::choose_experts(const Layer& layer) {
    const Description& model = model_->description();
    const ConstView input = ffn_input_.view();
    inputs_.push_back({Step::ffn, names_of({&layer.router}), input});
    multiply(model_->machine(), layer.router.applied(input, router_logits_.resize(input.rows, model.experts)));

    // A softmax over the chosen experts equals one over all of them that is then renormalised.
    std::vector<std::vector<std::pair<std::uint32_t, float>>> members(model.experts);
    std::vector<std::size_t> chosen(model.experts_used);
    std::vector<float> shares(model.experts_used);
    for (std::size_t token = 0; token < input.rows; ++token) {
        const std::span<float> logits = router_logits_.row(token);
        for (std::size_t rank = 0; rank < chosen.size(); ++rank) {
            chosen[rank] = std::ranges::max_element(logits) - logits.begin();
            shares[rank] = std::exchange(logits[chosen[rank]], -INFINITY);
        }
        model_->machine().algebra().softmax(shares, 1);
        for (std::size_t rank = 0; rank < chosen.size(); ++rank) {
            members[chosen[rank]].emplace_back(token, shares[rank]);
        }
    }

    const View routed = routed_input_.resize(input.rows * model.experts_used, input.columns);
    routed_tokens_.resize(routed.rows);
    routed_shares_.resize(routed.rows);
    for (std::size_t expert = 0, row = 0; expert < model.experts; ++expert) {
        const std::size_t count = members[expert].size();
        inputs_.push_back({Step::ffn, names_of({&layer.gate, &layer.up}), routed.row_range(row, count), expert,
                           model.experts, std::span(routed_tokens_).subspan(row, count),
                           std::span(routed_shares_).subspan(row, count)});
        for (const auto& [token, share] : members[expert]) {
            routed_tokens_[row] = token;
            routed_shares_[row++] = share;
        }
    }
    model_->machine().in_pieces(routed.rows, tokens_per_piece, [&](std::size_t first, std::size_t count) {
        for (std::size_t row = first; row < first + count; ++row) {
            std::ranges::copy(input.row(routed_tokens_[row]), routed.row(row).begin());
        }
    });
}

// `shares` has one input for each expert. A layer without experts counts as one.
void Runner::expand(const Layer& layer, std::span<const Input> shares) {
    const std::size_t rows = layer.router ? routed_input_.rows() : ffn_input_.rows();
    const View inner = inner_.resize(rows, layer.up.outputs());
    const View gates = gates_.resize(rows, layer.gate.outputs());
    std::vector<Product> products;
    std::vector<Input> next;
    std::size_t row = 0;
    for (const Input& share : shares) {
        const View own = inner.row_range(row, share.rows.rows);
        products.push_back(layer.up.applied(share.rows, own, share.expert));
        if (layer.gate) {
            products.push_back(layer.gate.applied(share.rows, gates.row_range(row, own.rows), share.expert));
        }
        next.push_back(
            {Step::ffn_down, names_of({&layer.down}), own, share.expert, share.experts, share.tokens, share.shares});
        row += own.rows;
    }
    inputs_.insert(inputs_.end(), next.begin(), next.end());
    multiply(model_->machine(), products);

    const Algebra& algebra = model_->machine().algebra();
    model_->machine().in_pieces(rows, tokens_per_piece, [&](std::size_t first, std::size_t count) {
        for (std::size_t each = first; each < first + count; ++each) {
            layer.gate ? algebra.times_silu(gates.row(each), inner.row(each)) : algebra.gelu(inner.row(each));
        }
    });
}

void Runner::contract(const Layer& layer, std::span<const Input> shares, View batch) {
    const Machine& machine = model_->machine();
    if (!layer.router) {
        multiply(machine, added(layer.down.applied(inner_.view(), batch)));
        return;
    }
    const View outputs = routed_output_.resize(inner_.rows(), batch.columns);
    std::vector<Product> products;
    std::size_t first_row = 0;
    for (const Input& share : shares) {
        products.push_back(layer.down.applied(share.rows, outputs.row_range(first_row, share.rows.rows), share.expert));
        first_row += share.rows.rows;
    }
    multiply(machine, products);

    // Each thread takes some columns, so that a token's experts are added in their order.
    machine.in_pieces(batch.columns, tile_columns, [&](std::size_t first, std::size_t count) {
        for (std::size_t row = 0; row < outputs.rows; ++row) {
            machine.algebra().add_scaled(outputs.row(row).subspan(first, count), routed_shares_[row],
                                         batch.row(routed_tokens_[row]).subspan(first, count));
        }
    });
}

Matrix run_layers(const Transformer& model, const Chunks& chunks, const BatchListener& listener) {
    Matrix states = model.embed(chunks);
    Runner runner(model, chunks.length);
    Layer layer;
    for (std::size_t index = 0; index < model.layers(); ++index) {
        model.load(index, layer);
        for (const View batch : runner.batches(states.view())) {
            const std::span<const Input> inputs = runner.advance(layer, batch);
            if (listener) {
                listener(inputs, batch.rows);
            }
        }
    }
    model.finish(states.view());
    return states;
}

}  // namespace quantlane::model
