// What the fuzzers and the replaying test share: for each parser, a way in and some sound inputs to start from.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace quantlane::fuzz {

struct Target {
    std::string_view name;

    // May throw an Error. Any other exception is a fault, and so is a result that breaks the parser's promises.
    void (*run)(std::string_view input);

    // None of them is refused.
    std::vector<std::string> (*seeds)();
};

extern const Target gguf_target, safetensors_target, imatrix_target, recipe_target, tokenizer_target;

inline constexpr std::array targets{&gguf_target, &safetensors_target, &imatrix_target, &recipe_target,
                                    &tokenizer_target};

}  // namespace quantlane::fuzz
