// llama-quantize's options, above all where they differ from that program. tests/peer has what they share.
#include <filesystem>

#include "tests/recipes/plans.h"

namespace quantlane::test {
namespace {

TEST_CASE("the positional form takes numbers, aliases and threads, and names its output", "[drop-in]") {
    const Workspace workspace(make_model());
    check_contains(workspace.succeeds({"in.gguf", "15", "3"}).out, {"ggml-model-Q4_K.gguf", "Q4_K_M", "3 threads"});
    check_contains(workspace.succeeds({"in.gguf", "q4_k_m", "-4"}).out, {"ggml-model-Q4_K_M.gguf"});
    CHECK((read_file(workspace / "ggml-model-Q4_K.gguf") == bytes_from(workspace, job("Q4_K_M"))));

    workspace.succeeds({"in.gguf", "7b.gguf", "Q4_0"});
    CHECK(types_in(workspace, "7b.gguf").at("blk.0.attn_q.weight") == "Q4_0");
    workspace.succeeds({"--keep-split", "in.gguf", "a.gguf.part", "Q4_0"});
    CHECK(std::filesystem::exists(workspace / "a.gguf.part-00001-of-00001.gguf"));
    workspace.refuses({"in.gguf", "./in.gguf", "Q4_0"}, {"in.gguf"});
}

TEST_CASE("an option after the file names is obeyed, and no argument is dropped", "[drop-in][hard-case][row-35]") {
    const Workspace workspace(make_model());
    workspace.succeeds({"in.gguf", "--pure", "out.gguf", "Q4_K_M", "--tensor-type", "ffn_up=q8_0", "2",
                        "--token-embedding-type=bf16"});
    const TypesByName types = types_in(workspace);
    CHECK(types.at("output.weight") == "Q4_K");
    CHECK(types.at("blk.1.ffn_up.weight") == "Q8_0");
    CHECK(types.at("token_embd.weight") == "BF16");

    workspace.refuses_usage({"in.gguf", "new.gguf", "Q4_0", "--puer"}, {"--puer"});
    workspace.refuses_usage({"in.gguf", "new.gguf", "Q4_0", "2", "more"}, {"more"});
    workspace.refuses_usage({"in.gguf", "new.gguf", "Q4_0", "two"}, {"THREADS", "'two'"});
    workspace.refuses_usage({"in.gguf", "new.gguf"}, {"new.gguf", "preset"});
    workspace.refuses_usage({"in.gguf", "new.gguf", "99"}, {"'99'"});
    workspace.refuses_usage({"in.gguf", "Q4_0", "2", "--threads", "3"}, {"--threads", "THREADS"});
    workspace.refuses_usage({"in.gguf", "new.gguf", "Q4_0", "-o", "other.gguf"}, {"--output", "new.gguf"});
}

TEST_CASE("an option that has no effect is pointed out", "[drop-in]") {
    const Model model = make_model({.tied = true});
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    write_file(workspace / "empty", "\n");
    const auto check_told = [&](const Words& options, const Words& parts) {
        const ProcessResult result = workspace.succeeds(job("Q4_0", options));
        check_contains(result.out + result.err, parts);
    };
    check_told({"--leave-output-tensor"}, {"without effect", "--leave-output-tensor"});
    check_told({"--tensor-type", "norm=q8_0"}, {"keep their types", "norm=q8_0"});
    check_told({"--tensor-type-file", "empty"}, {"empty holds no rule"});
    check_told({"--prune-layers", "7"}, {"1 block that the model lacks: 7"});
    check_told({"--include-weights", "attn"}, {"no effect without --imatrix"});
    check_told({"--imatrix", "imatrix.gguf", "--exclude-weights", "ATTN"}, {"no entry of the imatrix has 'ATTN'"});
    check_told({"--output-tensor-type", "q8_0", "--output-tensor-type", "f16"}, {"f16 replaces q8_0"});
}

TEST_CASE("bad values of options are refused", "[drop-in]") {
    const Workspace workspace(make_model());
    const auto refuses_value = [&](const std::string& option, const Words& values) {
        for (const std::string& value : values) {
            workspace.refuses_usage(job("Q4_0", {option, value}), {option});
        }
    };
    refuses_value("--tensor-type", {"attn_q", "=q8_0", "attn_q=", "attn_q=q4_k_m", "attn_(=q8_0"});
    refuses_value("--output-tensor-type", {"8", "q4_k_m"});
    refuses_value("--prune-layers", {"-1", "1,,2", "one"});
    refuses_value("--max-buffer-size", {"0", "8G"});
    refuses_value("--override-kv", {"a", "a=7", "=int:7", "a=int:7x", "a=float:nan", "a=bool:yes", "a=list:1",
                                    "split.count=int:2", "quantlane.version=str:9", "general.alignment=int:12"});
    workspace.refuses_usage(job("Q4_0", {"--include-weights", "a", "--exclude-weights", "b"}), {"cannot go with"});
    workspace.refuses_usage(job("Q4_0", {"--tensor-type-file", "absent"}), {"absent", "No such file"});
    workspace.refuses(job("Q4_0", {"--output-tensor-type", "q8_1"}), {"output.weight", "Q8_1", "no encoder"});
    workspace.refuses(job("Q4_0", {"--prune-layers", "0,1"}), {"no block"});
}

TEST_CASE("a rule that rows of 896 cannot follow is a reported fallback, or refused",
          "[drop-in][hard-case][row-10][row-12]") {
    const Workspace workspace(make_model({.row_length = 896}));
    const Words rule{"--tensor-type", "attn_q=q6_k"};
    check_contains(workspace.succeeds(job("Q4_0", rule)).out,
                   {"Q8_0 in place of Q6_K: rows of 896", "blk.1.attn_q.weight"});
    CHECK(workspace.type_of("blk.1.attn_q.weight") == "Q8_0");

    workspace.refuses(job("Q8_0", {"--strict", rule[0], rule[1]}), {"--strict", "2 tensors", "blk.0.attn_q", "896"});
    workspace.refuses(job("Q4_K_M", {"--strict", "--dry-run"}), {"--strict", "16 tensors"});
    workspace.succeeds(job("Q8_0", {"--strict"}));
}

TEST_CASE("--strict also refuses the safe type for a tensor that the imatrix lacks", "[drop-in]") {
    const Model model = make_model();
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    workspace.refuses(job("IQ2_XS", {"--strict", "--imatrix", "imatrix.gguf", "--exclude-weights", "blk.1.ffn_up"}),
                      {"blk.1.ffn_up.weight", "the imatrix has no entry"});
}

TEST_CASE("a rule for the base type beats the preset's higher one", "[drop-in][hard-case][row-36]") {
    const Workspace workspace(make_model());
    workspace.succeeds(job("Q4_K_M"));
    REQUIRE(workspace.type_of("blk.1.ffn_down.weight") == "Q6_K");
    workspace.succeeds(job("Q4_K_M", {"--tensor-type", "ffn_down=q4_k"}));
    CHECK(workspace.type_of("blk.1.ffn_down.weight") == "Q4_K");
}

TEST_CASE("the first of two rules wins, visibly, and an idle rule is named", "[drop-in][hard-case][row-37]") {
    const Workspace workspace(make_model());
    const std::string plan =
        workspace
            .succeeds(job("Q4_0", {"--dry-run", "--tensor-type", "blk.0=q5_0", "--tensor-type", "attn_q=q8_0",
                                   "--tensor-type", "atn_k=q8_0", "--tensor-type", "blk.0.ffn=f16"}))
            .out;
    check_contains(line_of(plan, "blk.0.attn_q.weight"), {" Q5_0 ", "blk.0=q5_0, ahead of --tensor-type attn_q=q8_0"});
    check_contains(line_of(plan, "blk.1.attn_q.weight"), {" Q8_0 ", "--tensor-type attn_q=q8_0"});
    check_contains(plan, {"no tensor matches: --tensor-type atn_k=q8_0",
                          "an earlier rule decides every tensor that matches: --tensor-type blk.0.ffn=f16"});
}

TEST_CASE("rules count under every preset, and keep the meaning of capitals in escapes", "[drop-in]") {
    const Workspace workspace(make_model());
    for (const char* preset : {"F16", "COPY"}) {
        workspace.succeeds(job(preset, {"--tensor-type", R"(^\D+$=q8_0)"}));
        CHECK(workspace.type_of("output.weight") == "Q8_0");
        CHECK(workspace.type_of("blk.0.attn_q.weight").starts_with('F'));
    }
}

TEST_CASE("--override-kv keeps signs, wide numbers, long texts and the alignment", "[drop-in]") {
    const Workspace workspace(make_model({.rows = 3}));
    const std::string text(300, 'x');
    workspace.succeeds(
        job("Q3_K_S", {"--override-kv", "a=int:-5", "--override-kv", "b=int:5000000000", "--override-kv",
                       "c=str:" + text, "--override-kv", "d=BOOL:True", "--override-kv", "general.alignment=int:256"}));
    const GgufHeader header = workspace.header();
    CHECK(header.metadata.get<std::int32_t>("a") == -5);
    CHECK(header.metadata.get<std::uint64_t>("b") == 5000000000U);
    CHECK(header.metadata.get<std::string>("c") == text);
    CHECK(header.metadata.get<bool>("d") == true);
    CHECK(header.tensors.back().offset % 256 == 0);
}

TEST_CASE("pruning moves each block's weights, importance and hyperparameters together", "[drop-in]") {
    Model model = make_model({.blocks = 4});
    model.metadata.set_array("llama.attention.head_count_kv", std::vector{1, 2, 4, 8});
    model.metadata.set("llama.nextn_predict_layers", std::uint32_t{1});
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    const auto weights_of = [&](const std::string& name) {
        const std::vector<TensorInfo> tensors = workspace.header().tensors;
        const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
        REQUIRE(found != tensors.end());
        return read_file(workspace / "out.gguf").substr(found->offset, found->bytes());
    };
    workspace.succeeds(job("Q4_K_S", {"--imatrix", "imatrix.gguf"}));
    const std::string third = weights_of("blk.2.attn_q.weight");

    workspace.succeeds(job("Q4_K_S", {"--imatrix", "imatrix.gguf", "--prune-layers", "1,3"}));
    CHECK((weights_of("blk.1.attn_q.weight") == third));
    CHECK(workspace.type_of("blk.2.attn_q.weight") == "absent");
    const Metadata metadata = workspace.header().metadata;
    CHECK(metadata.get<std::uint32_t>("llama.block_count") == 2U);
    CHECK(metadata.get<std::uint32_t>("llama.nextn_predict_layers") == 0U);
    CHECK(metadata.get_array<std::int32_t>("llama.attention.head_count_kv") == std::vector{1, 4});
}

TEST_CASE("--max-buffer-size limits the threads and changes no byte", "[drop-in]") {
    const Workspace workspace(make_model());
    const std::string unlimited = bytes_from(workspace, job("Q4_K_M"));
    check_contains(workspace.succeeds({"--max-buffer-size", "32", "in.gguf", "out.gguf", "Q4_K_M", "8"}).out,
                   {"2 threads"});
    CHECK((read_file(workspace / "out.gguf") == unlimited));
}

TEST_CASE("only the positional dry run goes on where the real run is refused", "[drop-in]") {
    const Workspace workspace(make_model());
    check_contains(workspace.succeeds({"--dry-run", "in.gguf", "IQ2_XS"}).out, {"would be refused", "--imatrix"});
    workspace.refuses({"in.gguf", "IQ2_XS"}, {"--imatrix"});
    workspace.refuses(job("IQ2_XS", {"--dry-run"}), {"--imatrix"});
}

}  // namespace
}  // namespace quantlane::test
