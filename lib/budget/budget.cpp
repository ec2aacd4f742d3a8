#include "lib/budget/budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/gguf/alignment.h"
#include "lib/recipe/like.h"

namespace quantlane {
namespace {

constexpr std::uint64_t slack_divisor = 200;  // A file is to be within 0.5% of its limit.

std::uint64_t less_or_zero(std::uint64_t from, std::uint64_t amount) {
    return from - std::min(from, amount);
}

// A machine that makes one shard must choose as the others do, and the count of shards may change with the choice.
Sharding of_whole_model(const Sharding& sharding) {
    return {sharding.max_bytes, sharding.max_bytes ? std::nullopt : sharding.count};
}

}  // namespace

BudgetPlanner::BudgetPlanner(const Source& source, const PlanOptions& options, Budget budget, const Sharding& sharding)
    : survey_(source, options),
      budget_(std::move(budget)),
      sharding_(of_whole_model(sharding)),
      open_(open_tensors(survey_)) {
    const std::string file = source.path().string();
    if (survey_.diffusion) {
        throw Error(
            file,
            fmt::format("is a diffusion model, and {} knows only what errors cost in language models", budget_.option),
            "choose a preset with --type; --dry-run shows its size");
    }
    if (open_.empty()) {
        throw Error(file, fmt::format("no weight matrix is left for {} to decide", budget_.option),
                    "leave out some rules, or choose a preset with --type");
    }
    Plan plan = plan_for(Picks(open_.size()));
    const std::uint64_t weights = total_weights(plan);
    if (budget_.kind == Budget::Kind::bits_per_weight) {
        limit_ = static_cast<std::uint64_t>(budget_.bits * static_cast<double>(weights) / 8);
    } else {
        alignment_ = alignment_of(plan.metadata);
        limit_ = budget_.bytes;
    }
    if (budget_.kind == Budget::Kind::memory) {
        cache_bytes_ = cache_size(plan.metadata, budget_.cache, file).bytes;
        limit_ = less_or_zero(limit_, cache_bytes_ + budget_.reserve);
    }
    smallest_ = size_of(std::move(plan));
    if (smallest_ > limit_) {
        throw too_small(weights);
    }
}

Error BudgetPlanner::too_small(std::uint64_t weights) const {
    std::string smallest = fmt::format("{} bytes", smallest_);
    std::string remedy = "ask for at least that";
    if (budget_.kind == Budget::Kind::bits_per_weight) {
        smallest = fmt::format("{:.3f} bits per weight",
                               std::ceil(8000 * static_cast<double>(smallest_) / static_cast<double>(weights)) / 1000);
    } else if (budget_.kind == Budget::Kind::memory) {
        smallest += fmt::format(", so with a cache of {} and a reserve of {} it needs {}", cache_bytes_,
                                budget_.reserve, smallest_ + cache_bytes_ + budget_.reserve);
        remedy += ", or lower --ctx, --cache-type or --reserve";
    }
    if (std::ranges::any_of(survey_.tensors, [](const SurveyedTensor& tensor) { return tensor.demand.has_value(); })) {
        remedy += ", or let the budget decide the tensors that rules decide";
    }
    const auto is_quantized = [](const OpenTensor& open) { return open.surveyed->input.type->is_quantized(); };
    if (!survey_.options.allow_requantize && std::ranges::any_of(open_, is_quantized)) {
        remedy += "; tensors that are quantized already shrink only with --allow-requantize";
    } else if (survey_.entries.imatrix() == nullptr) {
        remedy += "; --calibrate or --imatrix allows smaller types";
    }
    return {survey_.source->path().string(),
            fmt::format("{} is too little: the smallest possible file has {}", budget_.option, smallest), remedy};
}

Recipe BudgetPlanner::recipe_for(const Picks& picks) const {
    Recipe recipe;
    std::vector<TensorInfo> chosen;
    for (std::size_t i = 0; i < open_.size(); ++i) {
        TensorInfo& tensor = chosen.emplace_back(open_[i].surveyed->input);
        tensor.type = open_[i].types[picks[i]];
        recipe.rules.push_back({.origin = budget_.option, .type = tensor.type, .name = tensor.name});
    }
    recipe.preset = &nearest_preset(chosen);
    return recipe;
}

Plan BudgetPlanner::plan_for(const Picks& picks) const {
    Recipe recipe = recipe_for(picks);
    PlanOptions options = survey_.options;
    options.recipe = std::move(recipe.rules);
    return make_plan(*survey_.source, *recipe.preset, options);
}

std::uint64_t BudgetPlanner::size_of(Plan plan) const {
    if (budget_.kind == Budget::Kind::bits_per_weight) {
        return tensor_bytes(plan);
    }
    return lay_out_output(*survey_.source, std::move(plan), survey_.source->path(), sharding_, Effort::normal).bytes();
}

// Headers change a little with the choice, so each choice is laid out, and made again with less room if it is over.
BudgetPlanner::Picks BudgetPlanner::pick(std::span<const Offers> offers) const {
    for (std::uint64_t room = limit_ - smallest_;;) {
        Picks picks = pick_offers(offers, room, limit_ / slack_divisor / 2);
        const std::uint64_t size = size_of(plan_for(picks));
        if (size <= limit_) {
            return picks;
        }
        if (room == 0) {
            return Picks(open_.size());
        }
        room = 0;
        for (std::size_t i = 0; i < picks.size(); ++i) {
            room += offers[i][picks[i]].bytes - offers[i].front().bytes;
        }
        room = less_or_zero(room, size - limit_);
    }
}

BudgetChoice BudgetPlanner::choose(const Sensitivities& measured, int threads) const {
    std::vector<Offers> offers = make_offers(survey_, open_, measured, threads);
    for (Offers& list : offers) {
        for (Offer& offer : list) {
            offer.bytes = align_up(offer.bytes, alignment_);
        }
    }
    const Picks picks = pick(offers);
    BudgetChoice choice{recipe_for(picks), limit_, cache_bytes_};
    double loss = 0;
    for (std::size_t i = 0; i < picks.size(); ++i) {
        loss += offers[i][picks[i]].loss;
    }
    if (!measured.empty()) {
        choice.divergence = loss;
    }
    if (const std::uint64_t unused = limit_ - size_of(plan_for(picks)); unused > limit_ / slack_divisor) {
        choice.notices.push_back(fmt::format("{:.1f}% of the budget is unused: {}",
                                             100 * static_cast<double>(unused) / static_cast<double>(limit_),
                                             loss == 0 ? "the tensors that it decides lose nothing as it is"
                                                       : "no larger choice of types that fits is as good"));
    }
    return choice;
}

}  // namespace quantlane
