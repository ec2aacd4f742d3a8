#include "lib/import/splitter.h"

#include <algorithm>
#include <vector>

#include "lib/import/architecture.h"
#include "lib/vocab/pre_tokenizers.h"

namespace quantlane::checkpoint {
namespace {

// A Sequence's steps, or the one step.
std::vector<Json> steps_of(const Json& stage, std::string_view list) {
    std::vector<Json> steps;
    if (stage["type"].equals("Sequence")) {
        for (const Json& step : stage[list]) {
            steps.push_back(step);
        }
    } else if (stage) {
        steps.push_back(stage);
    }
    return steps;
}

bool keeps_each_match(const Json& split) {
    return split["behavior"].equals(split["invert"].flag_or(false) ? "Removed" : "Isolated");
}

}  // namespace

std::string_view splitter_of(const Json& tokenizer) {
    // The runtime does not normalise. Nearly all text is in NFC already.
    for (const Json& step : steps_of(tokenizer["normalizer"], "normalizers")) {
        if (!step["type"].equals("NFC")) {
            refuse_setting(tokenizer["normalizer"], step["type"].text());
        }
    }

    const Json stage = tokenizer["pre_tokenizer"];
    std::vector<std::string_view> patterns;
    bool byte_level = false;
    bool understood = true;
    for (const Json& step : steps_of(stage, "pretokenizers")) {
        const Json type = step["type"];
        if (type.equals("ByteLevel") && !step["add_prefix_space"].flag_or(false)) {
            byte_level = true;
            if (step["use_regex"].flag_or(true)) {
                patterns.push_back(vocab::byte_level_pattern);
            }
        } else if (type.equals("Digits") && step["individual_digits"].flag_or(false)) {
            patterns.push_back(vocab::digit_pattern);
        } else if (type.equals("Split") && step["pattern"]["Regex"] && keeps_each_match(step)) {
            patterns.push_back(step["pattern"]["Regex"].text());
        } else {
            understood = false;
        }
    }

    const bool ignore_merges = tokenizer["model"]["ignore_merges"].flag_or(false);
    for (const vocab::PreTokenizer& pre : vocab::pre_tokenizers()) {
        if (understood && byte_level && pre.has(vocab::PreTokenizer::names_imports) &&
            pre.has(vocab::PreTokenizer::ignores_merges) == ignore_merges &&
            std::ranges::equal(pre.patterns, patterns, {}, &vocab::SplitPattern::as_published)) {
            return pre.names.front();
        }
    }
    refuse_setting(stage, "an unknown way of splitting text");
}

}  // namespace quantlane::checkpoint
