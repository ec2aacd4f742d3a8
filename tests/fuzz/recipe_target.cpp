// Recipes and --tensor-type-file, and their rules tried on some names.
#include <algorithm>

#include "formats/error.h"
#include "lib/recipe/recipe.h"
#include "lib/recipe/rule_file.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/targets.h"

namespace quantlane::fuzz {
namespace {

void try_rules(const std::vector<TypeRule>& rules) {
    const RuleIndex index(rules);
    for (const char* name : {"output.weight", "blk.10.attn_v.weight", "aaaaaaaaaaaaaaaaaaaaaaaa\n\xFF", ""}) {
        for (const std::size_t match : index.matches(name)) {
            expect(rules.at(match).type != nullptr, "a rule has a type");
        }
    }
    if (!rules.empty() && !rules.back().pattern) {
        expect(std::ranges::count(index.matches(rules.back().name), rules.size() - 1) == 1, "a name finds its rule");
    }
}

void run_recipe(std::string_view input) {
    const std::filesystem::path path = as_file(input);
    try {
        try_rules(read_recipe(path).rules);
    } catch (const Error&) {
        try_rules(read_type_rules(path));
    }
}

std::vector<std::string> recipe_seeds() {
    const std::u16string wide = u"\uFEFF* = F16\r# \U0001F600";
    const std::string little_endian(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
    return {
        "quantlane-recipe 1\npreset Q4_K_M # why\n\noutput.weight = Q6_K\nblk.*.attn_*.w = iq4_xs\na%20b%2A = F16\n",
        "\xEF\xBB\xBFPRESET 15\r\n* = q8_0\r\n",
        little_endian,
        "attn_v=Q6_K blk\\.(0|1[0-9])\\.ffn_.*=q5_k\n^(?=out)\\w+=F16\n",
    };
}

}  // namespace

const Target recipe_target{"recipe", run_recipe, recipe_seeds};

}  // namespace quantlane::fuzz
