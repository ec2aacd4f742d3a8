// Small models that run, and text for them.
#pragma once

#include <cstdint>
#include <string>

#include "quantizers/random.h"
#include "tests/support/checkpoints.h"
#include "tests/support/workspace.h"

namespace quantlane::test {

// Lines of letters. The seeded vocabularies take about one token for each byte.
inline std::string seeded_lines(std::size_t bytes, std::uint64_t seed = 1) {
    constexpr std::string_view letters = "abcdfgijklmnoprsuvw   \n";
    Random random(seed);
    std::string text;
    while (text.size() + 1 < bytes) {
        text += letters[random.bits() % letters.size()];
    }
    return text + ".";
}

// Has the checkpoint in `model`, and 8 chunks of 32 tokens in `text.txt`.
struct ModelWorkspace : Workspace {
    ModelWorkspace(const std::string& program_name, const Checkpoint& checkpoint) : Workspace(program_name) {
        checkpoint.write(*this / "model");
        write_file(*this / "text.txt", seeded_lines(8 * 32 + 5));
    }
};

}  // namespace quantlane::test
