#include "lib/plan/mix.h"

#include <array>
#include <span>

#include "formats/registry.h"
#include "lib/common/word_list.h"

namespace quantlane {
namespace {

// What a rule can ask of a model and of a tensor's place in it. A rule applies when all of its conditions hold.
// "Rank" counts the earlier tensors of the same role. "Depth" is the rank too, but with experts the block number.
using Conditions = std::uint32_t;
constexpr Conditions always = 0;
constexpr Conditions shared_keys = 1U << 0;  // Four or more heads share each key and value.
constexpr Conditions many_experts = 1U << 1;
constexpr Conditions eight_experts = 1U << 2;
constexpr Conditions falcon = 1U << 3;
constexpr Conditions not_falcon = 1U << 4;
constexpr Conditions imatrix = 1U << 5;
constexpr Conditions no_imatrix = 1U << 6;
constexpr Conditions rank_under_2 = 1U << 7;
constexpr Conditions rank_under_4 = 1U << 8;
constexpr Conditions rank_first_8th = 1U << 9;
constexpr Conditions rank_wide = 1U << 10;
constexpr Conditions first_16th = 1U << 11;  // Of the depth, as are the next three.
constexpr Conditions first_8th = 1U << 12;
constexpr Conditions middle = 1U << 13;
constexpr Conditions wide = 1U << 14;

// The first and last eighths, and every third between them.
constexpr bool is_wide(std::uint64_t i, std::uint64_t n) {
    return i < n / 8 || i >= 7 * n / 8 || (i - n / 8) % 3 == 2;
}

Conditions conditions_of(const Architecture& model, bool has_imatrix, std::uint64_t rank, std::uint64_t depth) {
    const auto when = [](bool holds, Conditions condition) { return holds ? condition : always; };
    const std::uint64_t n = model.blocks;
    // clang-format off
    return when(model.heads_per_key >= 4, shared_keys) |
           when(model.experts >= 4, many_experts) |
           when(model.experts == 8, eight_experts) |
           (model.name == "falcon" ? falcon : not_falcon) |
           (has_imatrix ? imatrix : no_imatrix) |
           when(rank < 2, rank_under_2) |
           when(rank < 4, rank_under_4) |
           when(rank < n / 8, rank_first_8th) |
           when(is_wide(rank, model.value_tensors), rank_wide) |
           when(depth < n / 16, first_16th) |
           when(depth < n / 8, first_8th) |
           when(depth >= n / 8 && depth < 7 * n / 8, middle) |
           when(is_wide(depth, n), wide);
    // clang-format on
}

constexpr std::string_view all;   // In place of a list of presets.
constexpr std::string_view base;  // In place of a type.

struct Rule {
    Role role;
    std::string_view presets;
    Conditions conditions;
    const TensorType* type;
    std::string_view reason;

    constexpr Rule(Role of, std::string_view in, Conditions when, std::string_view type_name, std::string_view why)
        : role(of),
          presets(in),
          conditions(when),
          type(type_name == base ? nullptr : &type_named(type_name)),
          reason(why) {}
};

using enum Role;

constexpr std::string_view low_bit_presets = "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ2_M";

// In each table the first rule that applies decides. With none, a tensor has the base type.
// clang-format off
constexpr std::array low_bit_rules{
    Rule{value, all,           shared_keys,  "Q4_K",  "values shared by many heads"},
    Rule{value, all,           many_experts, "Q4_K",  "attention of an expert model"},
    Rule{value, "IQ2_S IQ2_M", always,       "IQ3_S", "attention values"},
    Rule{value, all,           always,       "Q2_K",  "attention values"},

    Rule{key, all, eight_experts, "Q4_K", "attention of an expert model"},

    Rule{attention_output, all,           eight_experts, "Q5_K",    "attention of an expert model"},
    Rule{attention_output, "IQ1_S IQ1_M", always,        "IQ2_XXS", "attention output"},
    Rule{attention_output, "IQ2_S IQ2_M", always,        "IQ3_S",   "attention output"},

    Rule{down, "IQ2_S IQ2_M", rank_first_8th, "IQ3_S", "early down projection"},
    Rule{down, all,           rank_first_8th, "Q2_K",  "early down projection"},
};

constexpr std::array general_rules{
    Rule{value, all,                                eight_experts, "Q8_0",  "attention of an expert model"},
    Rule{value, "Q2_K Q2_K_S IQ3_XXS IQ3_XS IQ3_S", shared_keys,   "Q4_K",  "values shared by many heads"},
    Rule{value, "IQ4_NL IQ4_XS",                    shared_keys,   "Q5_K",  "values shared by many heads"},
    Rule{value, "Q2_K",                             always,        "Q3_K",  "attention values"},
    Rule{value, "IQ3_XXS",                          no_imatrix,    "IQ3_S", "attention values"},
    Rule{value, "Q3_K_M",                           rank_under_2,  "Q5_K",  "early attention values"},
    Rule{value, "Q3_K_M IQ3_M",                     always,        "Q4_K",  "attention values"},
    Rule{value, "Q3_K_L",                           always,        "Q5_K",  "attention values"},
    Rule{value, "Q4_K_S",                           rank_under_4,  "Q5_K",  "early attention values"},
    Rule{value, "Q4_K_M Q5_K_M",                    rank_wide,     "Q6_K",  "attention values in a wide block"},

    Rule{key,   all,       eight_experts, "Q8_0",    "attention of an expert model"},
    Rule{key,   "IQ3_XS",  always,        "IQ3_XXS", "attention keys"},
    Rule{key,   "IQ3_XXS", always,        "IQ2_S",   "attention keys"},
    Rule{query, "IQ3_XS",  always,        "IQ3_XXS", "attention queries"},
    Rule{query, "IQ3_XXS", always,        "IQ2_S",   "attention queries"},

    Rule{attention_output, "Q3_K_L",       falcon,        "Q4_K",  "attention output"},
    Rule{attention_output, all,            falcon,        base,    "base type"},
    Rule{attention_output, "Q2_K Q3_K_S Q3_K_M Q4_K_S Q4_K_M IQ3_XXS IQ3_XS IQ3_S IQ3_M IQ4_NL IQ4_XS",
                                           eight_experts, "Q5_K",  "attention of an expert model"},
    Rule{attention_output, all,            eight_experts, base,    "base type"},
    Rule{attention_output, "Q2_K",         always,        "Q3_K",  "attention output"},
    Rule{attention_output, "IQ3_XXS",      always,        "IQ3_S", "attention output"},
    Rule{attention_output, "Q3_K_M IQ3_M", always,        "Q4_K",  "attention output"},
    Rule{attention_output, "Q3_K_L",       always,        "Q5_K",  "attention output"},

    Rule{up,   "IQ3_XS", middle, "IQ3_XXS", "up projection in a middle block"},
    Rule{gate, "IQ3_XS", middle, "IQ3_XXS", "gate in a middle block"},

    Rule{down, "Q2_K",          always,                 "Q3_K", "down projection"},
    Rule{down, "Q2_K_S IQ3_M",  first_8th,              "Q4_K", "early down projection"},
    Rule{down, "IQ3_XXS",       no_imatrix | first_8th, "Q4_K", "early down projection"},
    Rule{down, "IQ3_XXS",       no_imatrix,             "Q3_K", "down projection"},
    Rule{down, "IQ3_M",         eight_experts | wide,   "Q4_K", "down projection in a wide block"},
    Rule{down, "Q3_K_M",        first_16th,             "Q5_K", "early down projection"},
    Rule{down, "Q3_K_M",        not_falcon,             "Q4_K", "down projection"},
    Rule{down, "Q3_K_M",        wide,                   "Q4_K", "down projection in a wide block"},
    Rule{down, "Q3_K_L",        falcon,                 "Q4_K", "down projection"},
    Rule{down, "Q3_K_L",        always,                 "Q5_K", "down projection"},
    Rule{down, "Q4_K_S",        not_falcon | first_8th, "Q5_K", "early down projection"},
    Rule{down, "Q4_K_M",        falcon | first_16th,    "Q6_K", "early down projection"},
    Rule{down, "Q4_K_M",        falcon | wide,          "Q5_K", "down projection in a wide block"},
    Rule{down, "Q4_K_M Q5_K_M", wide,                   "Q6_K", "down projection in a wide block"},
    Rule{down, "IQ4_NL IQ4_XS", no_imatrix | first_8th, "Q5_K", "early down projection"},
    Rule{down, "Q4_0",          imatrix | first_8th,    "Q4_1", "early down projection"},
    Rule{down, "Q5_0",          imatrix | first_8th,    "Q5_1", "early down projection"},
};
// clang-format on

Choice apply(std::span<const Rule> rules, const Preset& preset, Role role, Conditions holding) {
    for (const Rule& rule : rules) {
        if (rule.role == role && (rule.conditions & holding) == rule.conditions &&
            (rule.presets == all || has_word(rule.presets, preset.name))) {
            return {rule.type != nullptr ? rule.type : preset.base, rule.reason};
        }
    }
    return {preset.base, "base type"};
}

}  // namespace

Choice Mix::next(const TensorInfo& tensor, Role role) {
    const Architecture& model = *architecture_;
    if (role == head || (role == embedding && model.tied)) {
        return {model.name == "falcon" ? &type_named("Q8_0") : preset_->head,
                role == head ? "output head" : "embedding and output head", true};
    }
    if (preset_->name == "MXFP4_MOE") {
        return tensor.extent(2) > 1 ? Choice{preset_->base, "experts"} : Choice{&type_named("Q8_0"), "not experts"};
    }
    if (role == embedding) {
        return {preset_->embedding, "embedding"};
    }

    const std::uint64_t rank = seen_[role]++;
    const std::uint64_t depth = model.experts < 2 ? rank : block_of(tensor.name).value_or(rank);
    const Conditions holding = conditions_of(model, has_imatrix_, rank, depth);
    if (has_word(low_bit_presets, preset_->name)) {
        return apply(low_bit_rules, *preset_, role, holding);
    }
    const Choice choice = apply(general_rules, *preset_, role, holding);
    if (role == value && model.large && has_word("Q3_K Q4_K", choice.type->name)) {
        return {&type_named("Q5_K"), "attention values of a large model"};
    }
    return choice;
}

}  // namespace quantlane
