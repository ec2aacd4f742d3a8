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

constexpr std::size_t steps_in_layer = 4;

using Wanted = std::map<std::size_t, PlannedTensor*>;  // By place in the source.

Wanted wanting_feedback(Plan& plan, const Source& source) {
    Wanted wanted;
    for (PlannedTensor& tensor : plan.tensors) {
        const TensorType& type = *tensor.output.type;
        // A tensor without importance is one that the user has kept from the calibration.
        if (takes_feedback(type) && !tensor.importance.empty() && type != *source.tensors()[tensor.source_index].type) {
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

// What the tokens showed at one step.
struct Evidence {
    std::vector<Weights*> matrices;  // Those that want feedback.
    std::vector<Moment> moments;     // One for each expert.

    // The sum of goalᵀ × input. At a half's first step the goal is the source's input, and at its last what would make
    // the states the source's. Empty for experts, whose tokens differ between the two models.
    Matrix goals;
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
          progress_(Stage::feeding_back, chunks.tokens.size(), model.layers() * steps_in_layer, options.listener),
          source_runner_(model, chunks.length),
          runner_(model, chunks.length) {}

    void run(const Moment& head_inputs) {
        source_states_ = model_->embed(*chunks_);
        states_ = source_states_;
        encode_head(head_inputs);
        for (std::size_t index = 0; index < model_->layers(); ++index) {
            model_->load(index, source_layer_);
            layer_ = source_layer_;
            encode_half(Half::attention, Step::attention, Step::attention_output);
            encode_half(Half::ffn, Step::ffn, Step::ffn_down);
        }
        if (plain_matrices_ > 0) {
            plan_->notices.push_back(fmt::format(
                "{} of the matrices had the plain search: no token reached them, or their inputs were singular",
                plain_matrices_));
        }
    }

private:
    // It comes first, because a tied head is also the embedding, whose errors the layers can then make up for.
    void encode_head(Moment moment) {
        const Description& description = model_->description();
        const std::size_t index = description.head.weight.value_or(0);
        if (!wanted_.contains(index)) {
            return;
        }
        const bool tied = index == description.embedding.weight;
        moment.damp(tied);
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

    void encode_half(Half half, Step first, Step last) {
        const std::vector<View> source_batches = source_runner_.batches(source_states_.view());
        const std::vector<View> batches = runner_.batches(states_.view());
        const bool aims = half == Half::attention || !layer_.router;

        Evidence evidence;
        for (std::size_t i = 0; i < batches.size(); ++i) {
            const ConstView inputs = observe(batches[i], first, evidence);
            if (aims) {
                add_goals(source_runner_.look(source_layer_, source_batches[i], first).back().rows, inputs, evidence);
            }
        }
        encode_step(evidence, false);

        evidence = {};
        for (std::size_t i = 0; i < batches.size(); ++i) {
            const ConstView inputs = observe(batches[i], last, evidence);
            source_runner_.advance(source_layer_, source_batches[i], half);
            if (aims) {
                const Weights& weights = half == Half::attention ? layer_.attention_output : layer_.down;
                add_goals(missing_from(batches[i], source_batches[i], weights.bias), inputs, evidence);
            }
        }
        encode_step(evidence, true);

        for (const View batch : batches) {
            runner_.advance(layer_, batch, half);
        }
    }

    // Returns the step's inputs, or its last expert's.
    ConstView observe(ConstView batch, Step step, Evidence& evidence) {
        const std::span<const Input> inputs = runner_.look(layer_, batch, step);
        evidence.moments.resize(inputs.back().experts);
        for (const Input& input : inputs.last(evidence.moments.size())) {
            evidence.moments[input.expert].add(machine_, input.rows);
        }
        evidence.matrices.clear();
        for (const std::string_view name : inputs.back().tensors) {
            if (Weights* weights = layer_.find(name); wanted_.contains(weights->tensor)) {
                evidence.matrices.push_back(weights);
            }
        }
        progress_.add(batch.rows);
        return inputs.back().rows;
    }

    ConstView missing_from(ConstView states, ConstView source_states, std::span<const float> bias) {
        const View goal = goal_.resize(states.rows, states.columns);
        copy(source_states, goal);
        add_rows(machine_, states, -1, goal);
        if (!bias.empty()) {
            add_rows(machine_, {bias.data(), goal.rows, goal.columns, 0}, -1, goal);
        }
        return goal;
    }

    void add_goals(ConstView goals, ConstView inputs, Evidence& evidence) const {
        const bool started = evidence.goals.rows() > 0;
        multiply(machine_, {Form::at_b, goals, inputs, evidence.goals.resize(goals.columns, inputs.columns), started});
    }

    void encode_step(Evidence& evidence, bool goals_are_outputs) {
        for (Moment& moment : evidence.moments) {
            moment.damp();
        }
        for (Weights* weights : evidence.matrices) {
            if (goals_are_outputs && evidence.goals.rows() > 0) {
                evidence.moments.front().aim(machine_, evidence.goals.view(), weights->of(0));
            } else if (evidence.goals.rows() > 0) {
                Matrix outputs(weights->outputs(), evidence.goals.columns());
                multiply(machine_, {Form::a_b, weights->of(0), evidence.goals.view(), outputs.view()});
                evidence.moments.front().aim(machine_, outputs.view(), weights->of(0));
            }
            PreparedBlocks prepared;
            for (std::size_t expert = 0; expert < evidence.moments.size(); ++expert) {
                encode_rows(weights->tensor, encoder_for(weights->tensor, evidence.moments[expert]),
                            weights->of(expert), prepared);
            }
            wanted_[weights->tensor]->prepared = std::make_shared<PreparedBlocks>(prepared);
        }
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
    Matrix goal_;
};

}  // namespace

void prepare_with_feedback(Plan& plan, const Transformer& model, const Chunks& chunks, const Moment& head_inputs,
                           const FeedbackOptions& options) {
    if (Wanted wanted = wanting_feedback(plan, model.source()); !wanted.empty()) {
        FeedbackPass(plan, std::move(wanted), model, chunks, options).run(head_inputs);
    }
}

}  // namespace quantlane::model
