#include "lib/plan/demands.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/error.h"
#include "lib/common/text.h"
#include "lib/plan/roles.h"

namespace quantlane {
namespace {

// llama-quantize's order, and then the recipe.
std::vector<TypeRule> rules_in_order(const PlanOptions& options, bool tied) {
    std::vector<TypeRule> rules;
    const auto add = [&](std::string_view option, const TensorType* type, std::string_view names) {
        if (type != nullptr) {
            const std::string origin = fmt::format("{} {}", option, type->name);
            rules.push_back({.origin = origin, .type = type, .pattern = NamePattern(names, origin)});
        }
    };
    constexpr std::string_view head = R"(^output\.weight$)";
    constexpr std::string_view embeddings = R"(^(per_layer_)?token_embd\.weight$)";
    if (options.leave_output) {
        rules.push_back({.origin = "--leave-output-tensor", .name = std::string(head_name)});
    }
    add("--token-embedding-type", options.embedding_type, embeddings);
    add("--output-tensor-type", tied ? nullptr : options.output_type, head);
    rules.insert(rules.end(), options.type_rules.begin(), options.type_rules.end());
    add("--output-tensor-type", tied ? options.output_type : nullptr, embeddings);
    rules.insert(rules.end(), options.recipe.begin(), options.recipe.end());
    return rules;
}

}  // namespace

Demands::Demands(const PlanOptions& options, bool tied)
    : rules_(rules_in_order(options, tied)),
      recipe_start_(rules_.size() - options.recipe.size()),
      index_(rules_),
      reaches_(rules_.size(), Reach::nothing) {}

void Demands::note(std::size_t rule, Reach reach) {
    reaches_[rule] = std::max(reaches_[rule], reach);
}

std::optional<Demand> Demands::on(const TensorInfo& tensor, bool kept_by_presets) {
    std::vector<std::size_t> matches = index_.matches(tensor.name);
    if (kept_by_presets) {
        const bool has_weights = tensor.type->kind != TypeKind::integer && tensor.weights() > 0;
        std::erase_if(matches, [&](std::size_t rule) {
            const bool names_it = in_recipe(rule) && !rules_[rule].pattern;
            const bool changes_it = names_it && *rules_[rule].type != *tensor.type;
            note(rule, names_it && !changes_it ? Reach::applied : Reach::kept_tensors);
            return !changes_it || !has_weights;
        });
    }
    if (matches.empty()) {
        if (!kept_by_presets && recipe_start_ < rules_.size()) {
            outside_recipe_.push_back(tensor.name);
        }
        return std::nullopt;
    }

    const std::size_t first = matches.front();
    for (const std::size_t rule : matches) {
        // Options are meant to beat a recipe, which is no news.
        note(rule, rule == first || in_recipe(rule) != in_recipe(first) ? Reach::applied : Reach::beaten);
    }
    const TypeRule& rule = rules_[first];
    return Demand{rule.type != nullptr ? rule.type : tensor.type,
                  printable(matches.size() > 1 ? rule.origin + ", ahead of " + rules_[matches[1]].origin : rule.origin),
                  in_recipe(first)};
}

std::vector<std::string> Demands::review() const {
    if (recipe_start_ < rules_.size() &&
        std::all_of(reaches_.begin() + static_cast<std::ptrdiff_t>(recipe_start_), reaches_.end(),
                    [](Reach reach) { return reach == Reach::nothing; })) {
        throw Error(rules_[recipe_start_].origin, "neither this nor any later rule names a tensor of the model",
                    "take the types from a model of the same architecture; --dry-run lists the tensors' names");
    }

    constexpr std::array<std::string_view, 3> causes{"no tensor matches", "only tensors that keep their types match",
                                                     "an earlier rule decides every tensor that matches"};
    std::array<std::vector<std::string>, causes.size()> idle;
    for (std::size_t i = 0; i < rules_.size(); ++i) {
        const TypeRule& rule = rules_[i];
        if (reaches_[i] != Reach::applied) {
            idle[static_cast<std::size_t>(reaches_[i])].push_back(
                rule.pattern ? rule.origin : fmt::format("{} ({})", rule.origin, rule.name));
        }
    }
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < causes.size(); ++i) {
        if (!idle[i].empty()) {
            lines.push_back(fmt::format("{} without effect, because {}: {}", count_of(idle[i].size(), "rule"),
                                        causes[i], first_few(idle[i])));
        }
    }
    if (!outside_recipe_.empty()) {
        lines.push_back(fmt::format("the preset chose for {} that no rule covers: {}",
                                    count_of(outside_recipe_.size(), "tensor"), first_few(outside_recipe_)));
    }
    return lines;
}

}  // namespace quantlane
