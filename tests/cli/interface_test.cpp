// Options, and what the program prints.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lib/plan/presets.h"
#include "quantizers/codec.h"
#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {

namespace fs = std::filesystem;
using Json = nlohmann::json;

TEST_CASE("options count anywhere and in any letter case", "[cli][hard-case][row-35]") {
    const Workspace workspace(make_model());
    const ProcessResult result = workspace.succeeds(
        {"--type=q4_K_m", "in.gguf", "-o", "out.gguf", "--pure", "--backend", "SCALAR", "--effort", "Fast"});
    check_contains(result.out, {"Q4_K_M, pure", "scalar", "fast effort"});
    CHECK(workspace.type_of("output.weight") == "Q4_K");
    CHECK(result.err.empty());
}

TEST_CASE("wrong usage is refused with status 2", "[cli][hard-case][row-35]") {
    const Workspace workspace(make_model());
    workspace.refuses_usage(job("Q4_0", {"--pur"}), {"--pur"});
    workspace.refuses_usage({"in.gguf", "--tpye", "Q4_0"}, {"--tpye"});
    workspace.refuses_usage(job("Q4_0", {"extra.gguf"}), {"extra.gguf"});
    workspace.refuses_usage({"in.gguf"}, {"--type"});
    workspace.refuses_usage({"--type", "Q4_0"}, {"INPUT"});
    workspace.refuses_usage(job("Q4_Z"), {"Q4_Z", "Q4_K_M"});
    workspace.refuses_usage(job("Q4_0", {"--type", "Q8_0"}), {"--type"});
    workspace.refuses_usage(job("Q4_0", {"--imatrix", ""}), {"--imatrix", "empty"});
    workspace.refuses_usage(job("Q4_0", {"--effort", "heroic"}), {"heroic", "thorough"});
    for (const char* threads : {"0", "-1", "two", "100000", ""}) {
        workspace.refuses_usage(job("Q4_0", {"--threads", threads}), {"--threads"});
    }
    const std::string foreign = fastest_backend() == Backend::neon ? "avx2" : "neon";
    workspace.refuses_usage(job("Q4_0", {"--backend", foreign}), {foreign, "cannot run", "scalar"});
}

TEST_CASE("a weight past NVFP4's own limit is called too large", "[cli]") {
    Model model = make_model();
    model.weights("blk.0.attn_q.weight")[7] = 5000;
    Workspace(model).refuses(job("NVFP4"), {"column 7", "too large for NVFP4"});
}

TEST_CASE("a GPU that is asked for and missing is a refusal, never a run on the CPU", "[cli]") {
    const Workspace workspace(make_model());
    workspace.refuses_usage(job("Q4_0", {"--backend", "cuda", "--device", "999"}), {"--backend cuda", "GPU"});
    workspace.refuses_usage(job("Q4_0", {"--max-memory", "plenty"}), {"--max-memory"});
    check_contains(workspace.succeeds(job("Q4_0", {"--max-memory", "256M"})).out, {"too small to gain from a GPU"});
    check_contains(workspace.succeeds({"--version"}).out, {"built in: scalar", "usable here: scalar"});
}

TEST_CASE("the imatrix and the effort reach the encoders", "[cli]") {
    const Model model = make_model();
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    const auto last_hash = [&](const std::string& option, const std::string& value) {
        const Json report = Json::parse(workspace.succeeds(job("Q4_K_M", {"--json", option, value})).out);
        return report["tensors"].back()["hash"].get<std::string>();
    };
    const std::string plain = last_hash("--effort", "normal");
    CHECK(last_hash("--imatrix", "imatrix.gguf") != plain);
    CHECK(last_hash("--effort", "fast") != plain);
}

TEST_CASE("help lists every preset, and the version is printed", "[cli]") {
    const Workspace workspace;
    const std::string help = workspace.succeeds({"--help"}).out;
    for (const Preset& preset : presets()) {
        check_contains(help, {fmt::format(" {}", preset.name)});
    }
    CHECK(workspace.succeeds({"--version"}).out.starts_with("quantize (quantlane) "));
}

TEST_CASE("the default number of threads follows the CPU affinity", "[cli]") {
    const Workspace workspace(make_model());
    check_contains(workspace.succeeds(job("Q8_0"), {.one_cpu = true}).out, {" 1 thread,"});
}

TEST_CASE("JSON describes the file, and a dry run foresees it without writing", "[cli]") {
    const Workspace workspace(make_model().add("blk.0.odd.weight", {896, 2}));
    const Words before = workspace.listing();
    const Json plan = Json::parse(workspace.succeeds(job("Q4_K_M", {"--json", "--dry-run"})).out);
    CHECK(workspace.listing() == before);
    CHECK(plan["dry_run"] == true);
    CHECK_FALSE(plan.contains("checksum"));

    const Json report = Json::parse(workspace.succeeds(job("Q4_K_M", {"--json", "--quiet"})).out);
    CHECK(report["backend"] == std::string(name_of(fastest_backend())));
    const std::vector<TensorInfo> tensors = workspace.header().tensors;
    for (const Json& json : {plan, report}) {
        CHECK(json["input_bytes"] == fs::file_size(workspace / "in.gguf"));
        CHECK(json["output_bytes"] == fs::file_size(workspace / "out.gguf"));
        REQUIRE(json["tensors"].size() == tensors.size());
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const Json& tensor = json["tensors"][i];
            CHECK(tensor["name"] == tensors[i].name);
            CHECK(tensor["type"] == std::string(tensors[i].type->name));
            CHECK(tensor["offset"] == tensors[i].offset);
            CHECK(tensor["fallback"].is_null() == (tensors[i].row_length() != 896));
        }
    }

    const Json worst =
        *std::max_element(report["tensors"].begin(), report["tensors"].end(),
                          [](const Json& a, const Json& b) { return a["relative_error"] < b["relative_error"]; });
    check_contains(workspace.succeeds(job("Q4_K_M")).out,
                   {report["checksum"].get<std::string>(),
                    fmt::format("squared error\n  {:.3e}  Q4_K     {}\n", worst["relative_error"].get<double>(),
                                worst["name"].get<std::string>())});
}

TEST_CASE("names with control characters or broken UTF-8 stay text", "[cli]") {
    const Workspace workspace;
    const std::string input = "in\x1b[2J\xff.gguf";
    Model().add("a\x1b[2J\n\xff.weight", {896, 2}).write(workspace / input);
    for (const char* mode : {"--pure", "--dry-run"}) {
        const std::string text = workspace.succeeds({input, "--type", "Q4_K_M", mode}).out;
        CHECK(text.find_first_of("\x1b\xff") == std::string::npos);
        const Json json = Json::parse(workspace.succeeds({input, "--type", "Q4_K_M", mode, "--json"}).out);
        CHECK(json["tensors"][0]["name"] == "a\x1b[2J\n\uFFFD.weight");
    }
}

TEST_CASE("a terminal gets a progress bar with speed and time left, unless quiet", "[cli][hard-case][row-33]") {
    const Workspace workspace(make_model());
    const ProcessResult shown = workspace.succeeds(job("Q4_K_M"), {.terminal = true});
    check_contains(shown.err, {"\rencoding [", "\rchecking [", "100%", "weights/s", " left"});
    CHECK(shown.err.ends_with(" \r"));

    const ProcessResult quiet = workspace.succeeds(job("Q4_K_M", {"--quiet"}), {.terminal = true});
    CHECK((quiet.out + quiet.err).empty());
}

TEST_CASE("the generated sample is F16, depends only on its options, and quantizes", "[cli]") {
    const Workspace workspace;
    const auto sample = [&](const std::string& seed) {
        const std::string path = workspace / "in.gguf";
        REQUIRE(run({program("make_sample"), path, "--layers", "1", "--width", "256", "--seed", seed, "--imatrix",
                     workspace / "imatrix"})
                    .status == 0);
        return read_file(path);
    };
    const std::string first = sample("1");
    CHECK((sample("2") != first));
    CHECK((sample("1") == first));
    CHECK(workspace.header("in.gguf").tensors.back().type->name == "F16");
    workspace.succeeds(job("TQ3P", {"--imatrix", "imatrix"}));
    CHECK(workspace.type_of("blk.0.ffn_up.weight") == "TQ3P");
}

}  // namespace quantlane::test
