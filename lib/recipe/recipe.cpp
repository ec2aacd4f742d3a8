#include "lib/recipe/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "formats/error.h"
#include "formats/io/input_file.h"
#include "formats/io/text_file.h"
#include "lib/common/text.h"
#include "lib/recipe/rule_file.h"

namespace quantlane {
namespace {

constexpr std::string_view recipe_signature = "quantlane-recipe";
constexpr FileKind recipe_kind{"a saved recipe", "", recipe_signature};
constexpr int recipe_version = 1;
constexpr std::size_t widest_name_column = 48;

// A byte that would mean something else in a recipe, or that is not plain ASCII, is written as %XX.
std::string escaped(std::string_view name) {
    std::string text;
    for (const char byte : name) {
        const auto code = static_cast<unsigned char>(byte);
        const bool is_plain =
            code > ' ' && code <= '~' && std::string_view("#%*=").find(byte) == std::string_view::npos;
        text += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", code);
    }
    return text;
}

std::string unescaped(std::string_view text, const RuleLine& line) {
    std::string name;
    for (; !text.empty(); text.remove_prefix(1)) {
        auto code = static_cast<unsigned char>(text.front());
        if (code == '%') {
            const std::string_view digits = text.substr(1, 2);
            if (std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr - digits.data() != 2) {
                throw Error(line.place, "a % in a name needs two hexadecimal digits", "write the sign itself as %25");
            }
            text.remove_prefix(2);
        }
        name += static_cast<char>(code);
    }
    return name;
}

TypeRule read_rule(const RuleLine& line, std::size_t equals) {
    const std::string_view text = line.text;
    const std::string_view name = trimmed(text.substr(0, equals));
    if (name.empty()) {
        throw Error(line.place, "the rule names no tensor", "write NAME = TYPE, or * = TYPE for all");
    }
    TypeRule rule{.origin = line.place, .type = &parse_type(trimmed(text.substr(equals + 1)), line.place)};
    if (name.find('*') == std::string_view::npos) {
        rule.name = unescaped(name, line);
        return rule;
    }
    // A middle part is taken at its first place and never tried again, so more stars do not multiply the time.
    const std::vector<std::string_view> parts = split(name, '*');
    const auto literal = [&](std::string_view part) { return literal_pattern(unescaped(part, line)); };
    std::string expression = fmt::format("^{}", literal(parts.front()));
    for (const std::string_view part : std::span(parts).subspan(1, parts.size() - 2)) {
        expression += fmt::format("(?>.*?{})", literal(part));
    }
    expression += fmt::format(".*{}$", literal(parts.back()));
    rule.origin += fmt::format(" {}", name);
    rule.pattern.emplace(expression, rule.origin);
    return rule;
}

void read_statement(const RuleLine& line, Recipe& recipe) {
    const std::string_view text = line.text;
    const std::size_t blank = std::min(text.find_first_of(blanks), text.size());
    const std::string word = upper_case(text.substr(0, blank));
    const std::string_view value = trimmed(text.substr(blank));
    if (word == "PRESET") {
        if (recipe.preset != nullptr) {
            throw Error(line.place, "the recipe names a second preset", "keep one of the two lines");
        }
        recipe.preset = &preset_named(value, line.place);
        recipe.stated_presets = {recipe.preset};
    } else if (word != upper_case(recipe_signature)) {
        throw Error(line.place, "this line is neither a rule nor a preset",
                    "write NAME = TYPE or preset NAME, and start a comment with #");
    } else if (parse_number<int>(value) != recipe_version) {
        throw Error(line.place,
                    fmt::format("the recipe has version '{}', and this program reads {}", value, recipe_version),
                    "use a later quantlane");
    }
}

std::string as_recipe(const Plan& plan) {
    std::size_t columns = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        columns = std::max(columns, tensor.kept ? 0 : std::min(tensor.output.name.size(), widest_name_column));
    }
    std::string text = fmt::format(
        "{} {}\n"
        "# NAME = TYPE. A * stands for any text, and the first line that matches a tensor decides.\n"
        "# Tensors without a line follow the preset.\n"
        "preset {}\n\n",
        recipe_signature, recipe_version, plan.preset->name);
    for (const PlannedTensor& tensor : plan.tensors) {
        if (!tensor.kept) {
            const std::string fallback =
                tensor.fallback ? fmt::format("; fallback from {}", tensor.fallback->wanted->name) : "";
            text += fmt::format("{:<{}} = {:<7}  # {}{}\n", escaped(tensor.output.name), columns,
                                tensor.output.type->name, tensor.reason, fallback);
        }
    }
    return text;
}

}  // namespace

Recipe read_recipe(const std::filesystem::path& path) {
    const std::vector<RuleLine> lines = read_rule_lines(path);
    require_few_patterns(
        std::ranges::count_if(lines, [](const RuleLine& line) { return line.text.find('*') != std::string::npos; }),
        path);
    Recipe recipe;
    for (const RuleLine& line : lines) {
        if (const std::size_t equals = line.text.rfind('='); equals != std::string::npos) {
            recipe.rules.push_back(read_rule(line, equals));
        } else {
            read_statement(line, recipe);
        }
    }
    if (recipe.preset == nullptr && recipe.rules.empty()) {
        throw Error(path.string(), "holds no rule and no preset", "start from a file that --save-recipe wrote");
    }
    return recipe;
}

void save_recipe(const Plan& plan, const std::filesystem::path& path, std::span<const std::filesystem::path> inputs) {
    TextFile(path, inputs, recipe_kind).commit(as_recipe(plan));
}

std::optional<std::filesystem::path> set_other_recipe_aside(const Plan& plan, const std::filesystem::path& path) {
    if (!std::filesystem::exists(path)) {
        return std::nullopt;
    }
    const std::string own = as_recipe(plan);
    if (InputFile(path).read_start(own.size() + 1) == own) {
        return std::nullopt;
    }
    std::filesystem::path aside = path;
    for (int number = 1; std::filesystem::exists(std::filesystem::symlink_status(aside)); ++number) {
        aside = std::filesystem::path(path).replace_extension(fmt::format(".{}.recipe", number));
    }
    std::filesystem::rename(path, aside);
    return aside;
}

void try_recipe_destination(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs) {
    const TextFile trial(path, inputs, recipe_kind);
}

}  // namespace quantlane
