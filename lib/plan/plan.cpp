#include "lib/plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/type_ids.h"
#include "lib/plan/estimated_importance.h"
#include "lib/plan/fallbacks.h"
#include "lib/plan/mix.h"
#include "lib/plan/output_metadata.h"
#include "lib/plan/word_list.h"

namespace quantlane {
namespace {

// Tensors outside the blocks come first, then the blocks in numeric order. Names break ties.
std::vector<std::size_t> output_order(const std::vector<TensorInfo>& tensors) {
    std::vector<std::tuple<std::optional<std::uint64_t>, std::string_view, std::size_t>> places;
    places.reserve(tensors.size());
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        places.emplace_back(block_of(tensors[index].name), tensors[index].name, index);
    }
    std::sort(places.begin(), places.end());
    std::vector<std::size_t> order(places.size());
    std::transform(places.begin(), places.end(), order.begin(), [](const auto& place) { return std::get<2>(place); });
    return order;
}

std::string count_of(std::size_t tensors) {
    return fmt::format("{} tensor{}", tensors, tensors == 1 ? "" : "s");
}

// Decides one tensor after another, in output order, and remembers what the user should hear about.
class Planner {
public:
    Planner(const Source& source, const Preset& preset, const PlanOptions& options)
        : source_(&source),
          preset_(&preset),
          options_(options),
          architecture_(source),
          mix_(preset, architecture_, options.imatrix != nullptr),
          estimator_(source, options.imatrix) {}

    PlannedTensor next(std::size_t index) {
        const TensorInfo& input = source_->tensors()[index];
        PlannedTensor tensor{.source_index = index, .output = input, .reason = {}};
        if (const auto reason = reason_to_keep(input)) {
            tensor.reason = *reason;
            return tensor;
        }
        ++convertible_;

        const Role role = role_of(input.name);
        const Choice choice = is_mixed() ? mix_.next(input, role) : Choice{preset_->base, "base type"};
        tensor.reason = choice.reason;
        tensor.output.type = &fitting_type(choice, input.row_length());
        if (*tensor.output.type != *choice.type) {
            tensor.fallback = {choice.type, fmt::format("rows of {} are not a multiple of {}", input.row_length(),
                                                        choice.type->block_weights)};
        }

        const std::span<const float> importance = importance_of(input, role);
        if (*tensor.output.type == *input.type) {
            return tensor;
        }
        check_convertible(input, *tensor.output.type);
        if (tensor.output.type->is_quantized()) {
            tensor.importance = importance;
            imatrix_used_ = imatrix_used_ || !importance.empty();
            // Calibration usually leaves out the head and the embeddings.
            if (importance.empty() && role != Role::head && role != Role::embedding) {
                do_without_importance(tensor);
            }
            if (importance.empty()) {
                tensor.estimated_importance = estimator_.estimate(input);
            }
        }
        return tensor;
    }

    void check_imatrix_matched() const {
        const Imatrix* imatrix = options_.imatrix;
        if (imatrix != nullptr && !imatrix_matched_) {
            throw Error(imatrix->path.string(),
                        fmt::format("none of its {} entries matches a weight matrix of {}", imatrix->entries.size(),
                                    source_->path().string()),
                        "use an imatrix computed for this model");
        }
    }

    [[nodiscard]] const Imatrix* used_imatrix() const { return imatrix_used_ ? options_.imatrix : nullptr; }

    [[nodiscard]] std::vector<std::string> notices() const {
        std::vector<std::string> lines;
        if (is_mixed() && !architecture_.known) {
            lines.push_back(fmt::format("{}, so the general rules chose the types",
                                        architecture_.name.empty()
                                            ? "the model states no architecture"
                                            : fmt::format("architecture '{}' is unknown", architecture_.name)));
        }
        if (convertible_ == 0) {
            lines.emplace_back("no tensor is a weight matrix, so all keep their types");
        }
        if (!widened_.empty()) {
            lines.push_back(fmt::format("{} replaces a type that needs importance in {} that the imatrix lacks: {}",
                                        type_without_importance().name, count_of(widened_.size()),
                                        fmt::join(widened_, ", ")));
        }
        if (!unweighted_.empty()) {
            lines.push_back(fmt::format("encoding {} that the imatrix lacks as if there were none: {}",
                                        count_of(unweighted_.size()), fmt::join(unweighted_, ", ")));
        }
        for (const std::string_view name : ignored_) {
            lines.push_back(fmt::format("the imatrix entry for {} has the wrong length and is ignored", name));
        }
        if (const std::vector<std::string_view> strangers = entries_without_tensor(); !strangers.empty()) {
            lines.push_back(
                fmt::format("the imatrix may be another model's: it covers {} that this one lacks, such as {}",
                            count_of(strangers.size()), strangers.front()));
        }
        if (options_.imatrix != nullptr && !imatrix_used_) {
            lines.emplace_back("the imatrix has no effect: no tensor that it covers is being quantized");
        }
        std::transform(lines.begin(), lines.end(), lines.begin(), printable);
        return lines;
    }

private:
    [[nodiscard]] bool is_mixed() const { return !options_.pure && preset_->base->is_quantized(); }

    [[nodiscard]] std::vector<std::string_view> entries_without_tensor() const {
        if (options_.imatrix == nullptr) {
            return {};
        }
        std::set<std::string_view> names;
        for (const auto& entry : options_.imatrix->entries) {
            names.insert(entry.first);
        }
        for (const TensorInfo& tensor : source_->tensors()) {
            names.erase(tensor.name);
        }
        return {names.begin(), names.end()};
    }

    std::span<const float> importance_of(const TensorInfo& input, Role role) {
        if (options_.imatrix == nullptr) {
            return {};
        }
        const auto entry = options_.imatrix->entries.find(input.name);
        if (entry == options_.imatrix->entries.end()) {
            return {};
        }
        const std::uint64_t matrices = input.weights() / input.matrix_weights();
        if (entry->second.size() == input.row_length() * matrices) {
            imatrix_matched_ = true;
            return entry->second;
        }
        // llama-quantize ignores such an entry too, so files that work there work here.
        if (role == Role::embedding) {
            ignored_.push_back(input.name);
            return {};
        }
        throw Error(
            options_.imatrix->path.string(),
            fmt::format("entry {} has {} values, but the tensor needs {}{}", input.name, entry->second.size(),
                        input.row_length() * matrices,
                        matrices == 1 ? "" : fmt::format(" ({} for each of {} experts)", input.row_length(), matrices)),
            "use an imatrix computed for this model");
    }

    void do_without_importance(PlannedTensor& tensor) {
        const std::string_view name = source_->tensors()[tensor.source_index].name;
        const TensorType& wanted = *tensor.output.type;
        if (!needs_importance(wanted, *preset_)) {
            if (options_.imatrix != nullptr) {
                unweighted_.push_back(name);
            }
            return;
        }
        if (options_.imatrix == nullptr) {
            throw Error(source_->path().string(),
                        fmt::format("preset {} needs an imatrix: {} gives a poor model without one, as in tensor {}",
                                    preset_->name, wanted.name, name),
                        "pass --imatrix FILE (llama-imatrix computes one), or choose a preset that needs none, such "
                        "as Q2_K, IQ3_M or Q4_K_M");
        }
        tensor.fallback = {&wanted, "the imatrix has no entry"};
        tensor.output.type = &type_without_importance();
        widened_.push_back(name);
    }

    void check_convertible(const TensorInfo& input, const TensorType& target) const {
        if (!has_word("F32 F16 BF16", input.type->name)) {
            throw Error(source_->path().string(),
                        fmt::format("tensor {} is {} {} and cannot become {}", input.name,
                                    input.type->is_quantized() ? "already quantized as" : "stored as", input.type->name,
                                    target.name),
                        "start from the model's F16, BF16 or F32 file, or from its checkpoint");
        }
    }

    const Source* source_;
    const Preset* preset_;
    PlanOptions options_;
    Architecture architecture_;
    Mix mix_;
    ImportanceEstimator estimator_;

    std::size_t convertible_ = 0;
    bool imatrix_matched_ = false;
    bool imatrix_used_ = false;
    std::vector<std::string_view> widened_;
    std::vector<std::string_view> unweighted_;
    std::vector<std::string_view> ignored_;
};

// A reader must be able to tell what each contested type id means in the output.
void check_type_ids(const Plan& plan, const Source& source) {
    const bool declares_tqp = plan.metadata.contains(keys::tqp_version);
    const std::uint32_t alignment = alignment_of(plan.metadata);
    std::map<std::uint32_t, std::vector<const TensorType*>> readings;
    for (const PlannedTensor& planned : plan.tensors) {
        const TensorInfo& tensor = planned.output;
        const TensorType& type = *tensor.type;
        if (!is_contested(type.id) || type.kind == TypeKind::ternary_planes) {
            continue;
        }
        if (declares_tqp) {
            throw Error(source.path().string(),
                        fmt::format("tensor {}: {} cannot share a file with TQ1P to TQ4P, which also use its id, {}",
                                    tensor.name, type.name, type.id),
                        "choose another preset");
        }
        std::erase_if(readings.try_emplace(type.id, types_with_id(type.id)).first->second, [&](const auto* reading) {
            return !fills(*reading, tensor, align_up(tensor.bytes(), alignment), alignment);
        });
    }
    for (const auto& [id, types] : readings) {
        if (types.size() > 1) {
            throw Error(source.path().string(),
                        fmt::format("the tensors of type id {} are too small for a reader to tell {} from {}", id,
                                    types[0]->name, types[1]->name),
                        "choose another preset");
        }
    }
}

void lay_out(Plan& plan) {
    std::vector<TensorInfo> outputs;
    outputs.reserve(plan.tensors.size());
    for (const PlannedTensor& tensor : plan.tensors) {
        outputs.push_back(tensor.output);
    }
    plan.layout = lay_out_gguf(plan.metadata, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        plan.tensors[i].output.offset = outputs[i].offset;
    }
}

}  // namespace

Plan make_plan(const Source& source, const Preset& preset, const PlanOptions& options) {
    if (source.tensors().empty()) {
        throw Error(source.path().string(), "holds no tensors", "give a model, not a vocabulary-only file");
    }
    if (source.metadata().get<std::string>(keys::kind_of_file) == "imatrix") {
        throw Error(source.path().string(), "is an imatrix, not a model",
                    "give the model as the input, and this file to --imatrix");
    }
    Plan plan;
    plan.preset = &preset;
    Planner planner(source, preset, options);
    for (const std::size_t index : output_order(source.tensors())) {
        plan.tensors.push_back(planner.next(index));
    }
    planner.check_imatrix_matched();
    plan.notices = planner.notices();

    set_output_metadata(plan, source, planner.used_imatrix());
    check_type_ids(plan, source);
    lay_out(plan);
    return plan;
}

}  // namespace quantlane
