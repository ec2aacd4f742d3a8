#include "lib/pipeline/output_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <system_error>

#include "formats/gguf/split.h"
#include "lib/common/text.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;

std::string checkpoint_name(const fs::path& input) {
    fs::path folder = fs::absolute(input).lexically_normal();
    if (!folder.has_filename()) {
        folder = folder.parent_path();
    }
    // Hugging Face's cache keeps a checkpoint in models--OWNER--NAME/snapshots/COMMIT.
    const std::string repository = folder.parent_path().parent_path().filename().string();
    if (folder.parent_path().filename() == "snapshots" && repository.starts_with("models--")) {
        return repository.substr(repository.rfind("--") + 2);
    }
    return folder.has_filename() ? folder.filename().string() : "model";
}

std::string with_preset(const std::string& name, std::string_view preset) {
    constexpr std::array<std::string_view, 5> float_types{"bf16", "f16", "fp16", "f32", "fp32"};
    constexpr std::string_view in_words = "abcdefghijklmnopqrstuvwxyz0123456789";
    const std::string lower = lower_case(name);
    for (std::string_view rest = lower; !rest.empty();) {
        const std::size_t start = rest.find_last_not_of(in_words) + 1;
        if (std::ranges::find(float_types, rest.substr(start)) != float_types.end()) {
            return fmt::format("{}{}{}.gguf", name.substr(0, start), preset, name.substr(rest.size()));
        }
        rest = rest.substr(0, std::max<std::size_t>(start, 1) - 1);
    }
    return fmt::format("{}-{}.gguf", name, preset);
}

}  // namespace

fs::path default_output(const fs::path& input, std::string_view preset) {
    if (std::error_code ignored; fs::is_directory(input, ignored)) {
        return with_preset(checkpoint_name(input), preset);
    }
    const fs::path file = without_shard_suffix(input.filename());
    const std::string extension = lower_case(file.extension().string());
    const bool known = extension == ".gguf" || extension == ".safetensors" || extension == ".sft";
    return input.parent_path() / with_preset((known ? file.stem() : file).string(), preset);
}

}  // namespace quantlane
