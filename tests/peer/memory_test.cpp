// `gguf-inspect memory` against the sizes that llama.cpp logs.
#include <fmt/format.h>

#include <cmath>

#include "formats/json.h"
#include "formats/registry.h"
#include "lib/common/text.h"
#include "lib/common/word_list.h"
#include "lib/edit/typed_value.h"
#include "lib/memory/cache_size.h"
#include "lib/plan/architecture.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

constexpr double mebibyte = 1 << 20;

// In MiB. Each term is rounded to two decimals.
double sum_logged(const std::string& log, std::initializer_list<std::string_view> labels) {
    double sum = 0;
    for (const std::string_view line : split(log, '\n')) {
        for (const std::string_view label : labels) {
            sum += line.find(label) == std::string_view::npos ? 0 : number_after(std::string(line), label);
        }
    }
    return sum;
}

double logged_cache(const std::string& log) {
    return sum_logged(log, {"llama_kv_cache: size", "llama_memory_recurrent: size"});
}

// `keys` are as in caches.txt. One without a value is removed.
void apply_keys(Metadata& metadata, std::string_view architecture, std::string_view keys) {
    for (const std::string_view word : split(keys, ' ')) {
        const std::vector<std::string_view> sides = split(word, '=');
        const std::vector<std::string_view> name = split(sides[0], ':');
        const std::string key =
            name[0].starts_with('/') ? std::string(name[0].substr(1)) : fmt::format("{}.{}", architecture, name[0]);
        if (sides.size() == 1) {
            metadata.erase(key);
            continue;
        }
        const std::string_view usual_type = apparent_type(sides[1]) == KeyType() ? "string" : "u32";
        metadata.set(
            parse_entry(key, KeyType::named(name.size() > 1 ? name[1] : usual_type).value_or(KeyType{}), sides[1]));
    }
}

Metadata metadata_for(std::string_view architecture, const std::string& table) {
    Metadata metadata;
    metadata.set("general.architecture", architecture);
    for (const std::string_view line : split(table, '\n')) {
        const std::vector<std::string_view> sides = split(line, '|');
        if (!line.starts_with('#') && (sides[0] == "*" || has_word(sides[0], architecture))) {
            apply_keys(metadata, architecture, sides[1]);
        }
    }
    return metadata;
}

class CacheProbe {
public:
    CacheProbe() {
        const std::string peer = cache_path("peer");
        const ProcessResult compiled = run(
            {"cc", std::string(QUANTLANE_SOURCE_DIR) + "/tests/peer/cache_probe.c", "-I" + peer + "/include",
             "-L" + peer + "/lib", "-Wl,-rpath," + peer + "/lib", "-lllama", "-lggml-base", "-o", folder_ / "probe"});
        INFO(compiled.err);
        REQUIRE(compiled.status == 0);
    }

    // Checks those of `names` that llama.cpp builds with `keys` added, and returns the others.
    [[nodiscard]] std::string check_all(const CacheSettings& settings, std::string_view keys = "unused",
                                        std::string_view names = known_architectures()) const {
        const std::string table = read_file(std::string(QUANTLANE_SOURCE_DIR) + "/tests/peer/caches.txt");
        Words command{folder_ / "probe"};
        for (const std::uint32_t number :
             {settings.context, settings.sequences, settings.micro_batch, settings.key_type->id,
              settings.value_type->id, settings.full_windows ? 1U : 0U}) {
            command.push_back(std::to_string(number));
        }
        std::map<std::string_view, Model> models;
        for (const std::string_view name : split(names, ' ')) {
            Model& model = models[name];
            model.metadata = metadata_for(name, table);
            apply_keys(model.metadata, name, keys);
            model.write(command.emplace_back(folder_ / name));
        }
        REQUIRE(run(command).status == 0);

        std::string refused;
        for (const auto& [name, model] : models) {
            const std::string log = read_file(folder_ / fmt::format("{}.log", name));
            if (!log.ends_with("complete")) {
                refused += fmt::format("{}{}", refused.empty() ? "" : " ", name);
                continue;
            }
            const double ours = static_cast<double>(cache_size(model.metadata, settings, name).bytes) / mebibyte;
            const double theirs = logged_cache(log);
            CAPTURE(name, keys, ours, theirs);
            CHECK(std::abs(ours - theirs) <= 0.015);
        }
        return refused;
    }

private:
    TempFolder folder_;
};

TEST_CASE("the cache of every architecture has the size that llama.cpp logs", "[memory]") {
    if (skip_without_peer()) {
        return;
    }
    const CacheProbe probe;
    const std::string cannot_run = "clip gptj";
    CHECK(probe.check_all({.context = 40001, .sequences = 3, .micro_batch = 100}) == cannot_run);
    const TensorType* q8_0 = &type_named("Q8_0");
    CHECK(probe.check_all({.context = 9000, .key_type = q8_0, .value_type = q8_0, .full_windows = true}) ==
          cannot_run + " grok wavtokenizer-dec");  // It has no quantized cache for these.

    // Each architecture heeds some of these, and ignores the others.
    constexpr std::string_view stray_keys =
        "attention.sliding_window_pattern=3 nextn_predict_layers=1 full_attention_interval=3 "
        "attention.shared_kv_layers=2";
    // From metadata alone, llama.cpp cannot build layers that it skips, nor a gemma3n with another pattern.
    CHECK(probe.check_all({.context = 16384}, stray_keys) ==
          "bailingmoe2 clip exaone-moe gemma3n glm-dsa glm4 glm4moe gptj mimo2");

    constexpr std::string_view window_is_optional = "afmoe gemma3 lfm2 llama4 olmo2 plamo3 smallthinker";
    CHECK(probe.check_all({.context = 16384}, "attention.sliding_window=0", window_is_optional).empty());
    CHECK(probe
              .check_all({.context = 16384}, "attention.sliding_window",
                         std::string(window_is_optional) + " exaone4 gemma2")
              .empty());
}

TEST_CASE("the weights and cache of real models are within 2% of llama.cpp's log", "[memory]") {
    const auto [name, preset] =
        GENERATE(table<std::string, std::string>({{"distilgpt2", "Q8_0"}, {"SmolLM2-135M-Instruct", "Q4_K_M"}}));
    const std::filesystem::path checkpoint = cache_path("models/" + name);
    if (skip_without_peer() || (name == "distilgpt2" ? skip_without(checkpoint) : skip_without_optional(checkpoint))) {
        return;
    }
    const Workspace folder("gguf-inspect");
    run_quantize(checkpoint, preset, folder / "in.gguf");
    const std::string log = run_peer("llama-completion", {"-m",          folder / "in.gguf",
                                                          "-p",          "a",
                                                          "-n",          "1",
                                                          "-no-cnv",     "-v",
                                                          "--no-warmup", "--no-repack",
                                                          "-fit",        "off",
                                                          "-c",          "1000",
                                                          "-ctk",        "q4_0",
                                                          "-ctv",        "q8_0",
                                                          "-fa",         "on",
                                                          "-t",          "1"});
    const Json report = Json::parse(folder
                                        .succeeds({"memory", "in.gguf", "--ctx", "1000", "--cache-type-k", "q4_0",
                                                   "--cache-type-v", "q8_0", "--json"})
                                        .out,
                                    "report");
    CAPTURE(name);
    CHECK(std::abs(report["weight_bytes"].real() / mebibyte / sum_logged(log, {"model buffer size"}) - 1) < 0.02);
    CHECK(std::abs(report["cache_bytes"].real() / mebibyte / logged_cache(log) - 1) < 0.02);
}

}  // namespace
}  // namespace quantlane::test
