#include "lib/plan/fallbacks.h"

#include <array>

#include "formats/registry.h"
#include "lib/common/word_list.h"

namespace quantlane {
namespace {

struct Replacement {
    const TensorType* type;
    std::string_view replaces;
};

// Each has blocks of 32 weights.
constexpr std::array replacements{
    Replacement{&type_named("Q4_0"), "Q1_0 Q2_0 Q2_K Q3_K NVFP4 TQ1_0 TQ2_0"},
    Replacement{&type_named("IQ4_NL"), "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS IQ3_S IQ4_XS"},
    Replacement{&type_named("Q5_0"), "Q4_K"},
    Replacement{&type_named("Q5_1"), "Q5_K"},
    Replacement{&type_named("Q8_0"), "Q6_K"},
};

// By the number of planes, whatever the groups.
constexpr std::array plane_replacements{&type_named("Q4_0"), &type_named("Q4_0"), &type_named("Q5_1"),
                                        &type_named("Q8_0")};

const TensorType& replacement_for(const Choice& choice) {
    if (choice.is_head) {
        return type_named("Q8_0");
    }
    if (choice.type->kind == TypeKind::ternary_planes) {
        return *plane_replacements[choice.type->planes - 1];
    }
    for (const Replacement& replacement : replacements) {
        if (has_word(replacement.replaces, choice.type->name)) {
            return *replacement.type;
        }
    }
    return type_named("F16");
}

}  // namespace

const TensorType& fitting_type(const Choice& choice, std::uint64_t row_length) {
    if (choice.type->fits(row_length)) {
        return *choice.type;
    }
    const TensorType& replacement = replacement_for(choice);
    return replacement.fits(row_length) ? replacement : type_named("F16");
}

bool needs_importance(const TensorType& type, const Preset& preset) {
    return has_word("IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS", type.name) ||
           (preset.name == "Q2_K_S" && type == *preset.base);
}

const TensorType& type_without_importance() {
    return type_named("Q4_K");
}

}  // namespace quantlane
