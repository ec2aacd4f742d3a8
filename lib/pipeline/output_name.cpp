#include "lib/pipeline/output_name.h"

#include <fmt/format.h>

#include <regex>
#include <string>
#include <system_error>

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
    const std::regex last_float_type("(.*[^a-z0-9]|)(?:bf16|fp?16|fp?32)([^a-z0-9].*|)", std::regex::icase);
    std::smatch parts;
    if (std::regex_match(name, parts, last_float_type)) {
        return fmt::format("{}{}{}.gguf", parts.str(1), preset, parts.str(2));
    }
    return fmt::format("{}-{}.gguf", name, preset);
}

}  // namespace

fs::path default_output(const fs::path& input, std::string_view preset) {
    if (std::error_code ignored; fs::is_directory(input, ignored)) {
        return with_preset(checkpoint_name(input), preset);
    }
    const std::regex shard_and_extension(R"((-\d{5}-of-\d{5})?\.gguf$)", std::regex::icase);
    return input.parent_path() /
           with_preset(std::regex_replace(input.filename().string(), shard_and_extension, ""), preset);
}

}  // namespace quantlane
