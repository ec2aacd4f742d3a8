// Two copies of the text's states go through the layers: the source's, and those of the model as it is quantized.
// Each matrix is aimed at the source's output from the second's inputs, so it also makes up for the errors before it.
#include "lib/feedback/feedback_pass.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/error.h"
#include "lib/feedback/matrix_encoder.h"
#include "lib/model/pass_progress.h"
#include "lib/model/runner.h"
#include "lib/pipeline/prepared_blocks.h"

namespace quantlane::model {
namespace {

constexpr std::array steps{Step::attention, Step::attention_output, Step::ffn, Step::ffn_down};

// See Moment::damp(). A tied head is also the embedding, whose errors count in every direction.
constexpr float usual_floor = 0.01F;
constexpr float tied_floor = 0.3F;

using Wanted = std::map<std::size_t, PlannedTensor*>;  // By place in the source.

Wanted wanting_feedback(Plan& plan, const Source& source) {
    Wanted wanted;
    for (PlannedTensor& tensor : plan.tensors) {
        const TensorType& type = *tensor.output.type;
        if (takes_feedback(type) && type != *source.tensors()[tensor.source_index].type) {
            wanted[tensor.source_index] = &tensor;
        }
    }
    return wanted;
}

std::uint64_t bytes_of(const Wanted& wanted) {
    std::uint64_t bytes = 0;
    for (const auto& [index, tensor] : wanted) {
        bytes += tensor->output.bytes();
    }
    return bytes;
}

// to += scale × from
void add_rows(const Machine& machine, ConstView from, float scale, View to) {
    machine.in_pieces(to.rows, tile_rows, [&](std::size_t first, std::size_t count) {
        for (std::size_t row = first; row < first + count; ++row) {
            machine.algebra().add_scaled(from.row(row), scale, to.row(row));
        }
    });
}

// What the tokens showed of one matrix.
struct Evidence {
    Weights* weights = nullptr;
    Matrix pull{};  // The sum of (what the output misses)ᵀ × the input. Empty for experts, whose tokens differ.
};

class FeedbackPass {
public:
    FeedbackPass(Plan& plan, Wanted wanted, const Transformer& model, const Chunks& chunks,
                 const FeedbackOptions& options)
        : plan_(&plan),
          wanted_(std::move(wanted)),
          model_(&model),
          machine_(model.machine()),
          chunks_(&chunks),
          effort_(options.effort),
          store_(options.output, bytes_of(wanted_), options.inputs),
          progress_(Stage::feeding_back, chunks.tokens.size(), model.layers() * (steps.size() + 1), options.listener),
          source_runner_(model, chunks.length),
          runner_(model, chunks.length) {}

    void run() {
        source_states_ = model_->embed(*chunks_);
        states_ = source_states_;
        encode_head();
        for (std::size_t index = 0; index < model_->layers(); ++index) {
            model_->load(index, source_layer_);
            layer_ = source_layer_;
            for (const Step step : steps) {
                encode_step(step);
                progress_.add(states_.rows());
            }
            if (index + 1 < model_->layers()) {
                advance(source_runner_, source_layer_, source_states_);
                advance(runner_, layer_, states_);
            }
        }
        if (plain_matrices_ > 0) {
            plan_->notices.push_back(fmt::format(
                "{} of the matrices had the plain search: no token reached them, or their inputs were singular",
                plain_matrices_));
        }
    }

private:
    static void advance(Runner& runner, const Layer& layer, Matrix& states) {
        for (const View batch : runner.batches(states.view())) {
            runner.advance(layer, batch);
        }
    }

    // It comes first, because a tied head is also the embedding, whose errors the layers can then make up for.
    void encode_head() {
        const Description& description = model_->description();
        const std::size_t index = description.head.weight.value();
        if (!wanted_.contains(index)) {
            progress_.add(states_.rows() * model_->layers());
            return;
        }
        const bool tied = index == description.embedding.weight;
        Moment moment;
        moment.add(machine_,
                   run_layers(*model_, *chunks_, [&](auto, std::size_t tokens) { progress_.add(tokens); }).view());
        moment.damp(tied ? tied_floor : usual_floor);
        const MatrixEncoder encoder = encoder_for(index, moment);

        constexpr std::size_t band_rows = 6144;
        Matrix band;
        PreparedBlocks prepared;
        for (std::size_t first = 0; first < description.vocabulary; first += band_rows) {
            const View rows = band.resize(std::min(band_rows, description.vocabulary - first), description.width);
            model_->read(index, first * rows.columns, band.values());
            const auto add_to_states = [&](float sign) {
                for (std::size_t place = 0; tied && place < chunks_->tokens.size(); ++place) {
                    if (const std::size_t row = chunks_->tokens[place] - first; row < rows.rows) {
                        machine_.algebra().add_scaled(rows.row(row), sign, states_.row(place));
                    }
                }
            };
            add_to_states(-1);
            encode_rows(index, encoder, rows, prepared);
            add_to_states(1);
        }
        wanted_[index]->prepared = std::make_shared<PreparedBlocks>(prepared);
    }

    void encode_step(Step step) {
        std::vector<Moment> moments;  // One for each expert.
        std::map<std::string_view, Evidence> matrices;
        const std::vector<View> source_batches = source_runner_.batches(source_states_.view());
        const std::vector<View> batches = runner_.batches(states_.view());
        for (std::size_t batch = 0; batch < batches.size(); ++batch) {
            for (const Input& input : runner_.look(layer_, batches[batch], step)) {
                if (input.step != step || (layer_.router && input.tensors.front() == layer_.router.name)) {
                    continue;
                }
                moments.resize(input.experts);
                moments[input.expert].add(machine_, input.rows);
                for (const std::string_view name : input.tensors) {
                    if (Weights* weights = layer_.find(name); wanted_.contains(weights->tensor)) {
                        matrices[name].weights = weights;
                    }
                }
                if (step < Step::ffn || !layer_.router) {
                    gather_pulls(input, source_runner_.look(source_layer_, source_batches[batch], step).back(),
                                 matrices);
                }
            }
        }
        for (Moment& moment : moments) {
            moment.damp(usual_floor);
        }
        for (auto& [name, evidence] : matrices) {
            encode_matrix(evidence, moments);
        }
    }

    void gather_pulls(const Input& input, const Input& source_input, std::map<std::string_view, Evidence>& matrices) {
        const View drift = drift_.resize(input.rows.rows, input.rows.columns);
        copy(source_input.rows, drift);
        add_rows(machine_, input.rows, -1, drift);
        for (auto& [name, evidence] : matrices) {
            const ConstView weights = evidence.weights->of(0);
            const View misses = misses_.resize(drift.rows, weights.rows);
            multiply(machine_, {Form::a_bt, drift, weights, misses});
            if (input.step == Step::attention_output || input.step == Step::ffn_down) {
                // These add to the states, so they can also undo the states' own drift.
                add_rows(machine_, source_runner_.looked_states(), 1, misses);
                add_rows(machine_, runner_.looked_states(), -1, misses);
            }
            const bool started = evidence.pull.rows() > 0;
            multiply(machine_,
                     {Form::at_b, misses, input.rows, evidence.pull.resize(weights.rows, weights.columns), started});
        }
    }

    void encode_matrix(Evidence& evidence, std::span<const Moment> moments) {
        Weights& weights = *evidence.weights;
        if (evidence.pull.rows() > 0 && moments.front().divide(machine_, evidence.pull.view())) {
            add_rows(machine_, evidence.pull.view(), 1, weights.of(0));
        }
        PreparedBlocks prepared;
        for (std::size_t expert = 0; expert < moments.size(); ++expert) {
            encode_rows(weights.tensor, encoder_for(weights.tensor, moments[expert]), weights.of(expert), prepared);
        }
        wanted_[weights.tensor]->prepared = std::make_shared<PreparedBlocks>(prepared);
    }

    MatrixEncoder encoder_for(std::size_t index, const Moment& moment) {
        MatrixEncoder encoder(machine_, moment, *wanted_[index]->output.type, effort_);
        plain_matrices_ += encoder.has_feedback() ? 0 : 1;
        return encoder;
    }

    void encode_rows(std::size_t index, const MatrixEncoder& encoder, View rows, PreparedBlocks& prepared) {
        const TensorInfo& output = wanted_[index]->output;
        std::vector<std::byte> blocks(output.type->bytes_for(rows.rows * rows.columns));
        if (!encoder.encode(rows, blocks)) {
            throw Error(model_->source().path().string(),
                        fmt::format("tensor {}: a weight is too large for {}", output.name, output.type->name),
                        "run without --calibrate to see which, or give the tensor a float type with --tensor-type");
        }
        store_.append(blocks, prepared);
    }

    Plan* plan_;
    Wanted wanted_;
    const Transformer* model_;
    Machine machine_;
    const Chunks* chunks_;
    Effort effort_;
    BlockStore store_;
    PassProgress progress_;
    std::size_t plain_matrices_ = 0;

    Runner source_runner_;
    Layer source_layer_;
    Matrix source_states_;
    Runner runner_;
    Layer layer_;
    Matrix states_;
    Matrix drift_;
    Matrix misses_;
};

}  // namespace

void prepare_with_feedback(Plan& plan, const Transformer& model, const Chunks& chunks, const FeedbackOptions& options) {
    if (Wanted wanted = wanting_feedback(plan, model.source()); !wanted.empty()) {
        FeedbackPass(plan, std::move(wanted), model, chunks, options).run();
    }
}

}  // namespace quantlane::model
