#include "lib/plan/type_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "formats/error.h"
#include "formats/registry.h"
#include "lib/common/text.h"
#include "quantizers/codec.h"

namespace quantlane {

const TensorType& parse_type(std::string_view name, std::string_view subject) {
    const std::string upper = upper_case(name);
    const auto* const found = std::ranges::find(tensor_types, upper, &TensorType::name);
    if (found != tensor_types.end()) {
        return *found;
    }
    std::string known;
    for (const TensorType& type : tensor_types) {
        if (can_encode(type)) {
            known += fmt::format(" {}", type.name);
        }
    }
    throw Error(subject, fmt::format("there is no tensor type named '{}'", name), "choose one of" + known);
}

TypeRule parse_type_rule(std::string_view text, std::string_view place) {
    const std::string origin = fmt::format("{} {}", place, text);
    const std::size_t equals = text.rfind('=');  // A pattern may hold one, as in (?=x).
    if (equals == std::string_view::npos || equals == 0) {
        throw Error(origin, "a rule is PATTERN=TYPE", "write it without spaces, as in attn_v=Q6_K");
    }
    const TensorType& type = parse_type(text.substr(equals + 1), origin);
    return {.origin = origin, .type = &type, .pattern = NamePattern(text.substr(0, equals), origin)};
}

RuleIndex::RuleIndex(std::span<const TypeRule> rules) : rules_(rules) {
    for (std::size_t i = 0; i < rules.size(); ++i) {
        (rules[i].pattern ? with_pattern_ : by_upper_case_name_[upper_case(rules[i].name)]).push_back(i);
    }
}

std::vector<std::size_t> RuleIndex::matches(const std::string& name) const {
    std::vector<std::size_t> found;
    if (const auto named = by_upper_case_name_.find(upper_case(name)); named != by_upper_case_name_.end()) {
        found = named->second;
    }
    // Two tensors may differ in letter case alone, and have a rule each.
    const auto is_exact = [&](std::size_t i) { return rules_[i].name == name; };
    if (std::ranges::any_of(found, is_exact)) {
        std::erase_if(found, std::not_fn(is_exact));
    }
    std::ranges::copy_if(with_pattern_, std::back_inserter(found), [&](std::size_t i) {
        const std::optional<NamePattern>& pattern = rules_[i].pattern;
        return pattern && pattern->found_in(name);
    });
    std::ranges::sort(found);
    return found;
}

}  // namespace quantlane
