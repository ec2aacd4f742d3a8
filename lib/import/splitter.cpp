#include "lib/import/splitter.h"

#include <array>
#include <vector>

#include "lib/import/architecture.h"

namespace quantlane::checkpoint {
namespace {

// The patterns are spelt as in the models' files, since they are compared as text.
constexpr std::string_view digit = R"(\p{N})";
constexpr std::string_view gpt2_words = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view llama3_words = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
                                          R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view qwen2_words = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
                                         R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view tekken_words =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view gpt4o_words =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

struct Splitter {
    std::string_view name;
    std::array<std::string_view, 2> patterns;  // Applied in turn.
    bool ignore_merges;                        // A word that is a token skips merging.
};

constexpr auto splitters = std::to_array<Splitter>({
    {gpt2_splitter, {gpt2_words}, false},
    {"smollm", {digit, gpt2_words}, false},
    {"llama-bpe", {llama3_words}, true},
    {"dbrx", {llama3_words}, false},
    {"qwen2", {qwen2_words}, false},
    {"tekken", {tekken_words}, true},
    {"gpt-4o", {gpt4o_words}, false},
});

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
                patterns.push_back(gpt2_words);
            }
        } else if (type.equals("Digits") && step["individual_digits"].flag_or(false)) {
            patterns.push_back(digit);
        } else if (type.equals("Split") && step["pattern"]["Regex"] && keeps_each_match(step)) {
            patterns.push_back(step["pattern"]["Regex"].text());
        } else {
            understood = false;
        }
    }

    const bool ignore_merges = tokenizer["model"]["ignore_merges"].flag_or(false);
    if (understood && byte_level && patterns.size() <= 2) {
        patterns.resize(2);
        for (const Splitter& splitter : splitters) {
            if (splitter.patterns == std::array{patterns[0], patterns[1]} && splitter.ignore_merges == ignore_merges) {
                return splitter.name;
            }
        }
    }
    refuse_setting(stage, "an unknown way of splitting text");
}

}  // namespace quantlane::checkpoint
