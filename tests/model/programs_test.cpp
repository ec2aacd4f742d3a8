// gguf-eval and quantize --calibrate, as users run them.
#include <algorithm>
#include <cmath>

#include "formats/imatrix.h"
#include "lib/source/gguf_source.h"
#include "lib/vocab/text.h"
#include "tests/model/seeded.h"
#include "tests/support/catch.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

Words scoring(Words words) {
    words.insert(words.end(), {"--text", "text.txt", "--chunk-size", "32"});
    return words;
}

Words calibrating(const Words& more) {
    Words words{"model", "--calibrate", "text.txt", "--chunk-size", "32"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

std::string tensor_data(const std::filesystem::path& path) {
    return read_file(path).substr(GgufSource(path).tensors().front().offset);
}

TEST_CASE("gguf-eval ranks several models in one run, as it scores each alone") {
    const ModelWorkspace space("gguf-eval", make_llama({.blocks = 1, .width = 64, .inner = 64}));
    const Words types{"F32", "Q8_0", "Q4_0", "TQ1P_G32"};
    for (const std::string& type : types) {
        run_quantize(space / "model", type, space / type, {"--pure"});
    }
    Words all = scoring(types);
    all.insert(all.end(), {"--base", "model", "--threads", "3"});
    const std::string report = space.succeeds(all).out;
    check_contains(report, {"120 tokens in 8 chunks of 32", "100.00 +/-"});
    double previous = -1;
    for (const std::string& type : types) {
        const std::string alone = space.succeeds(scoring({type, "--base", "model", "--threads", "1"})).out;
        check_contains(report, {alone.substr(alone.find("\nmodel " + type))});
        const double divergence = number_after(alone, "KL divergence");
        CHECK(divergence > previous);
        CHECK((divergence == 0) == (type == "F32"));
        previous = divergence;
    }
    CHECK(number_after(space.succeeds(scoring({"F32"})).out, "perplexity") == number_after(report, "perplexity"));

    space.succeeds(scoring({"Q8_0", "--base", "model", "--max-kld", "0.001"}));
    const ProcessResult gated =
        space.start(scoring({"Q8_0", "TQ1P_G32", "--base", "model", "--max-kld", "0.001", "--json"})).wait();
    CHECK(gated.status == 1);
    check_contains(gated.out, {R"("passes": true)", R"("passes": false)", R"("margin_below": null)"});
}

TEST_CASE("gguf-eval refuses a gate that could not close, and a stranger as the base") {
    const ModelWorkspace space("gguf-eval", make_gpt2());
    space.refuses_usage(scoring({"model", "--max-kld", "1"}), {"--base"});
    for (const char* limit : {"", "nan", "-1", "1%"}) {
        space.refuses_usage(scoring({"model", "--base", "model", "--max-kld", limit}), {"--max-kld"});
    }
    make_gpt2({.vocabulary = 270}).write(space / "wider");
    space.refuses(scoring({"wider", "--base", "model"}), {"270 tokens, not 260"});
    write_file(space / "long.txt", seeded_lines(400));
    space.refuses({"model", "--text", "long.txt", "-c", "300"}, {"256 positions"});
}

TEST_CASE("text that is empty, short or binary is refused with the cause", "[hard-case]") {
    const bool calibrates = GENERATE(false, true);
    const ModelWorkspace space(calibrates ? "quantize" : "gguf-eval", make_llama());
    const Words command =
        calibrates ? calibrating({"--type", "Q8_0", "--save-imatrix", "saved.gguf"}) : scoring({"model"});
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "is empty"},
        {"\xEF\xBB\xBF \r\n\n", "white space"},
        {"four", "too short: it has 4 tokens, but one chunk takes 32"},
        {read_file(space / "model/model.safetensors"), "binary"},
        {seeded_lines(300) + std::string(9, '\xE9'), "not UTF-8"},
        {"\xFF\xFE" + seeded_lines(300), "UTF-16"},
    };
    for (const auto& [text, cause] : cases) {
        write_file(space / "text.txt", text);
        space.refuses(command, {"text.txt", cause});
    }
    std::filesystem::remove(space / "text.txt");
    space.refuses(command, {"text.txt", "check the path"});
}

TEST_CASE("line ends and a byte-order mark do not change a score") {
    const ModelWorkspace space("gguf-eval", make_qwen2());
    const std::string clean = space.succeeds(scoring({"model"})).out;
    write_file(space / "text.txt",
               "\xEF\xBB\xBF" + vocab::replace_all(read_file(space / "text.txt") + "\n", "\n", "\r\n"));
    CHECK(space.succeeds(scoring({"model"})).out == clean);
}

TEST_CASE("calibration gives the same file on any number of threads, and its saved imatrix that without feedback") {
    const ModelWorkspace space("quantize", make_qwen3({.width = 64, .inner = 64}));
    const auto run_on = [&](const std::string& threads) {
        return space
            .succeeds(calibrating({"-t", "IQ4_NL", "-o", threads + ".gguf", "--save-imatrix", threads + ".imatrix",
                                   "--threads", threads}))
            .out;
    };
    check_contains(run_on("1"), {"calibrated on 8 chunks of 32 tokens from text.txt"});
    run_on("3");
    CHECK(read_file(space / "1.gguf") == read_file(space / "3.gguf"));
    CHECK(read_file(space / "1.imatrix") == read_file(space / "3.imatrix"));
    CHECK(read_imatrix(space / "1.imatrix").entries.contains("output.weight"));

    space.succeeds({"model", "-t", "IQ4_NL", "-o", "again.gguf", "--imatrix", "1.imatrix"});
    space.succeeds(calibrating({"-t", "IQ4_NL", "-o", "1.gguf", "--no-feedback"}));
    space.succeeds({"model", "-t", "IQ4_NL", "-o", "plain.gguf"});
    CHECK(tensor_data(space / "again.gguf") == tensor_data(space / "1.gguf"));
    CHECK(tensor_data(space / "plain.gguf") != tensor_data(space / "1.gguf"));
}

TEST_CASE("feedback brings every family closer to its source, on text that it has not seen") {
    const CheckpointShape shape{.width = 64, .inner = 64};
    const int family = GENERATE(0, 1, 2);
    CheckpointShape with_experts = shape;
    with_experts.experts = 4;
    const ModelWorkspace space("quantize",
                               family == 0 ? make_gpt2(shape) : make_llama(family == 1 ? shape : with_experts));
    write_file(space / "text.txt", seeded_lines(32 * 32));
    write_file(space / "other.txt", seeded_lines(16 * 32, 2));
    const auto divergence = [&](const Words& more) {
        Words words = calibrating({"-t", "Q4_0", "--pure", "-o", "out.gguf"});
        words.insert(words.end(), more.begin(), more.end());
        space.succeeds(words);
        const std::string scores = run({program("gguf-eval"), space / "out.gguf", "--base", space / "model", "--text",
                                        space / "other.txt", "--chunk-size", "32"})
                                       .out;
        return std::stod(scores.substr(scores.find("KL divergence") + 13));
    };
    CAPTURE(family);
    CHECK(divergence({}) < 0.9 * divergence({"--no-feedback"}));
    const Words none{"--exclude-weights", "weight"};
    CHECK(divergence(none) == divergence({none[0], none[1], "--no-feedback"}));
}

TEST_CASE("a calibrated batch equals single runs, and records how to make each again") {
    const ModelWorkspace space("quantize", make_llama());
    space.succeeds(calibrating({"-t", "Q4_0,Q4_1", "--out-dir", "quants"}));
    space.succeeds(calibrating({"-t", "Q4_1", "-o", "out.gguf"}));
    CHECK(read_file(space / "quants/model-Q4_1.gguf") == read_file(space / "out.gguf"));
    check_contains(read_file(space / "out.gguf"), {"--calibrate=text.txt", "--chunks=8", "--chunk-size=32"});
}

TEST_CASE("an expert that no token reaches has even importance, and the summary says so") {
    const ModelWorkspace space("quantize", make_llama({.inner = 32, .experts = 11}));
    write_file(space / "text.txt", std::string(40, 'a'));
    check_contains(space.succeeds(calibrating({"-t", "Q4_0", "--save-imatrix", "saved.gguf"})).out,
                   {"no token", "plain search", "matrices had"});
    const Imatrix imatrix = read_imatrix(space / "saved.gguf");
    const std::vector<float>& counts = imatrix.counts.at("blk.0.ffn_down_exps.weight");
    const auto idle = static_cast<std::size_t>(std::ranges::find(counts, 0.0F) - counts.begin());
    CHECK(imatrix.entries.at("blk.0.ffn_down_exps.weight").at(idle * 32) == 1);
}

TEST_CASE("merged imatrix files count each token once") {
    const ModelWorkspace space("quantize", make_llama({.experts = 11}));
    const std::string text = read_file(space / "text.txt");
    space.succeeds(calibrating({"--save-imatrix", "whole.gguf"}));
    space.succeeds(calibrating({"--save-imatrix", "start.gguf", "--chunks", "1"}));
    write_file(space / "text.txt", text.substr(32));
    space.succeeds(calibrating({"--save-imatrix", "rest.gguf"}));
    space.succeeds(
        {"model", "--merge-imatrix", "start.gguf", "--merge-imatrix", "rest.gguf", "--save-imatrix", "both.gguf"});
    space.succeeds(calibrating({"--imatrix", "start.gguf", "--save-imatrix", "continued.gguf"}));

    const Imatrix whole = read_imatrix(space / "whole.gguf");
    for (const char* file : {"both.gguf", "continued.gguf"}) {
        const Imatrix merged = read_imatrix(space / file);
        CHECK(merged.counts == whole.counts);
        CHECK(merged.chunk_count == 8);
        for (const auto& [name, values] : whole.entries) {
            CHECK(std::ranges::equal(values, merged.entries.at(name),
                                     [](float a, float b) { return std::abs(a / b - 1) < 1e-3; }));
        }
    }
    const std::string name = "blk.0.ffn_up_exps.weight";
    write_imatrix(space / "legacy.dat", {{name, std::vector<float>(11 * 32, 2)}}, ImatrixFormat::legacy);
    space.succeeds(
        {"model", "--imatrix", "legacy.dat", "--merge-imatrix", "whole.gguf", "--save-imatrix", "both.gguf"});
    CHECK(read_imatrix(space / "both.gguf").counts.at(name).at(10) ==
          read_imatrix(space / "legacy.dat").counts.at(name).at(0) + whole.counts.at(name).at(10));

    write_imatrix(space / "other.gguf", {{"blk.0.attn_q.weight", {1, 2}}});
    space.refuses({"model", "--imatrix", "whole.gguf", "--merge-imatrix", "other.gguf", "--save-imatrix", "no.gguf"},
                  {"other.gguf", "2 x 1", "32 x 1"});
}

TEST_CASE("calibration replaces no file by mistake, and fails before it runs") {
    const ModelWorkspace space("quantize", make_llama());
    space.succeeds({"model", "-t", "F16", "-o", "F16.gguf"});
    space.refuses(calibrating({"--save-imatrix", "F16.gguf"}), {"not an imatrix"});
    space.refuses(calibrating({"--save-imatrix", "text.txt"}), {"text.txt"});
    space.refuses(calibrating({"-t", "Q8_0", "-o", "absent/out.gguf", "--save-imatrix", "saved.gguf"}), {"absent"});
    space.refuses_usage(calibrating({"-t", "Q8_0", "-o", "out.gguf", "--save-imatrix", "./out.gguf"}),
                        {"also the name"});
    space.refuses_usage(calibrating({}), {"no preset"});
    space.refuses_usage(calibrating({"--save-imatrix", "saved.gguf", "-o", "out.gguf"}), {"no preset"});
    space.refuses_usage({"model", "--save-imatrix", "saved.gguf"}, {"--calibrate"});
    space.refuses_usage({"model", "-t", "Q8_0", "--chunks", "2"}, {"--calibrate"});
    // Calibration would leave saved.gguf behind.
    const auto saving = [](const std::string& option) {
        return calibrating({"-t", "Q8_0", "--save-imatrix", "saved.gguf", "--device=999", option});
    };
    space.refuses(saving("--report=absent/quants.md"), {"absent"});
    space.refuses(saving("--save-recipe=F16.gguf"), {"not a saved recipe"});
    space.refuses(saving("--out-dir=text.txt"), {"cannot create this folder"});
    write_file(space / "stranger.recipe", "stranger.weight = Q4_0\n");
    space.refuses(saving("--recipe=stranger.recipe"), {"names a tensor of the model"});
    space.refuses_usage(saving("--report=model-Q8_0.gguf"), {"also the name"});
    space.refuses_usage(saving("--backend=cuda"), {"--backend cuda"});
    write_imatrix(space / "imatrix.gguf", make_importances(make_model()));
    space.refuses(saving("--output=imatrix.gguf"), {"another kind"});
    make_gemma3().write(space / "gemma");
    space.refuses({"gemma", "-t", "Q8_0", "--calibrate", "text.txt"}, {"gemma3", "--imatrix"});
}

}  // namespace
}  // namespace quantlane::test
