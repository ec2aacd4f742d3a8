// Rules by which the user chooses the types of tensors.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/tensor_type.h"
#include "lib/plan/name_pattern.h"

namespace quantlane {

struct TypeRule {
    std::string origin;                    // How the plan and messages name the rule.
    const TensorType* type = nullptr;      // Null keeps the source's type.
    std::string name{};                    // The whole name of one tensor, in any letter case,
    std::optional<NamePattern> pattern{};  // or else this.
};

// In any letter case. An unknown name is an Error about `subject`.
const TensorType& parse_type(std::string_view name, std::string_view subject);

// PATTERN=TYPE, as --tensor-type takes it. `place` is that option, or a line of a file.
TypeRule parse_type_rule(std::string_view text, std::string_view place);

// Rules that name one tensor are looked up, so a recipe with a line for each tensor costs no more than the tensors.
class RuleIndex {
public:
    explicit RuleIndex(std::span<const TypeRule> rules);

    // The positions of the rules that match, in ascending order.
    [[nodiscard]] std::vector<std::size_t> matches(const std::string& name) const;

private:
    std::span<const TypeRule> rules_;
    std::unordered_map<std::string, std::vector<std::size_t>> by_upper_case_name_;
    std::vector<std::size_t> with_pattern_;
};

}  // namespace quantlane
