#include "tests/support/peer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

#include "lib/source/gguf_source.h"
#include "tests/support/catch.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace quantlane::test {
namespace {

std::string output_of(const std::vector<std::string>& command) {
    const ProcessResult result = run(command);
    if (result.status != 0) {
        throw std::runtime_error(
            fmt::format("{}\nexited with status {}:\n{}", fmt::join(command, " "), result.status, result.err));
    }
    return result.out + result.err;
}

}  // namespace

bool skip_without_peer() {
    return skip_without(cache_path("peer"));
}

bool skip_without_optional(const std::filesystem::path& path) {
    const bool missing = !std::filesystem::exists(path);
    if (missing) {
        WARN("skipped: the optional " << path.string() << " is missing");
    }
    return missing;
}

std::string run_peer(const std::string& name, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), cache_path("peer/bin/" + name).string());
    std::string output = output_of(arguments);
    // On a busy machine, llama-perplexity may exit before its logging thread has printed the result.
    const auto was_cut_short = [&] {
        return name == "llama-perplexity" && output.find("Final estimate") == std::string::npos &&
               output.find("Same top p:") == std::string::npos;
    };
    for (int attempt = 1; attempt < 5 && was_cut_short(); ++attempt) {
        output = output_of(arguments);
    }
    return output;
}

void run_quantize(const std::filesystem::path& input, std::string_view type, const std::filesystem::path& output,
                  const std::vector<std::string>& options) {
    std::vector<std::string> command{program("quantize"), input, "--type", std::string(type), "-o", output};
    command.insert(command.end(), options.begin(), options.end());
    output_of(command);
}

std::vector<float> peer_logits(const std::filesystem::path& model, const std::string& text) {
    const TempFolder folder;
    run_peer("llama-results", {"-m", model, "--check-tensors", "-p", text, "-o", folder / "results.gguf", "-c", "256",
                               "-fa", "off", "-ctk", "f32", "-ctv", "f32", "-t", "1"});
    const GgufSource results(folder / "results.gguf");
    REQUIRE(results.tensors().at(1).name == "logits");
    std::vector<float> logits(results.tensors()[1].weights());
    results.read(1, 0, std::as_writable_bytes(std::span(logits)));
    return logits;
}

double number_after(const std::string& output, std::string_view label) {
    const std::size_t found = output.find(label);
    if (found == std::string::npos) {
        throw std::runtime_error(fmt::format("no \"{}\" in:\n{}", label, output));
    }
    return std::stod(output.substr(output.find_first_not_of(" :=", found + label.size())));
}

}  // namespace quantlane::test
