#include "tests/support/peer.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <stdexcept>

#include "tests/support/catch.h"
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
    return output_of(arguments);
}

void run_quantize(const std::filesystem::path& input, std::string_view type, const std::filesystem::path& output,
                  const std::vector<std::string>& options) {
    std::vector<std::string> command{program("quantize"), input, "--type", std::string(type), "-o", output};
    command.insert(command.end(), options.begin(), options.end());
    output_of(command);
}

double number_after(const std::string& output, std::string_view label) {
    const std::size_t found = output.find(label);
    if (found == std::string::npos) {
        throw std::runtime_error(fmt::format("no \"{}\" in:\n{}", label, output));
    }
    return std::stod(output.substr(output.find_first_not_of(" :=", found + label.size())));
}

void* ggml_symbol(const std::string& name) {
    static void* const library = dlopen(cache_path("peer/lib/libggml-base.so").c_str(), RTLD_NOW);
    void* symbol = library == nullptr ? nullptr : dlsym(library, name.c_str());
    if (symbol == nullptr) {
        const char* reason = dlerror();
        throw std::runtime_error(fmt::format("cannot load {}: {}", name, reason == nullptr ? "no library" : reason));
    }
    return symbol;
}

bool peer_knows(const TensorType& type) {
    constexpr std::uint32_t type_count = 42;  // In build 9222.
    return type.id < type_count;
}

std::vector<float> peer_decode(const TensorType& type, std::span<const std::byte> blocks) {
    const std::string name = ggml_function<const char*(std::uint32_t)>("ggml_type_name")(type.id);
    std::vector<float> weights(blocks.size() / type.block_bytes * type.block_weights);
    ggml_function<void(const void*, float*, std::int64_t)>("dequantize_row_" + name)(
        blocks.data(), weights.data(), static_cast<std::int64_t>(weights.size()));
    return weights;
}

}  // namespace quantlane::test
