// One command line, given to llama-quantize and to quantize, leads to the same files.
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <sstream>

#include "formats/gguf/reader.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

void add_drop_in_inputs(const Workspace& workspace) {
    Model model = make_model({.blocks = 8, .row_length = 256, .rows = 3, .type = "F16"});
    model.metadata.set("general.file_type", std::uint32_t{1});
    model.metadata.set("general.name", "test");
    model.write(workspace / "in.gguf");
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    write_imatrix(workspace / "imatrix.dat", make_importances(model), ImatrixFormat::legacy);
    CHECK(model.write_shards(workspace / "part", {30, 5, 40}).size() == 3);
    std::filesystem::create_directory(workspace / "sub");
    make_model({.row_length = 256, .rows = 2, .experts = 2, .tied = true})
        .add("odd.weight", {200, 3})
        .write(workspace / "sub/tied.gguf");
    write_file(workspace / "rules", "attn_q=q8_0 ffn_up=q2_k\nblk\\.[12]\\.=q5_1\n");
}

// For each GGUF file, a line for each key and each tensor, in order. This program's own keys are left out.
std::map<std::string, Words> describe_models(const Workspace& workspace) {
    std::map<std::string, Words> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(workspace.path())) {
        if (entry.path().extension() != ".gguf") {
            continue;
        }
        const std::string name = entry.path().lexically_relative(workspace.path());
        const GgufHeader header = workspace.header(name);
        Words& lines = files[name];
        for (const MetadataEntry& key : header.metadata.entries()) {
            if (!key.key.starts_with("quantlane.")) {
                lines.push_back(fmt::format("{} {} {:?}", key.key, static_cast<int>(key.type), key.bytes));
            }
        }
        for (const TensorInfo& tensor : header.tensors) {
            lines.push_back(fmt::format("{} {} {} {}", tensor.name, tensor.type->name, tensor.weights(),
                                        tensor.offset - header.tensors.front().offset));
        }
    }
    return files;
}

TEST_CASE("every option of llama-quantize gives its file names, keys, tensor types and order", "[drop-in]") {
    if (skip_without_peer()) {
        return;
    }
    // Each later command may read what an earlier one wrote.
    const Words commands{
        "in.gguf q4_k_m",
        "in.gguf Q3_K 2",
        "in.gguf 17 -1",
        "in.gguf 0",
        "in.gguf copy",
        "sub/tied.gguf q5_k_s",
        "in.gguf q8.gguf 7 0",
        "--allow-requantize q8.gguf requantized.gguf Q4_K_M",
        "--allow-requantize q8.gguf decoded.gguf F16",
        "--leave-output-tensor --output-tensor-type q4_0 in.gguf left.gguf Q4_K_M",
        "--pure --token-embedding-type Q8_0 in.gguf pure.gguf Q4_K_M",
        "--output-tensor-type q4_0 --output-tensor-type bf16 --token-embedding-type f32 in.gguf ends.gguf Q2_K",
        "--output-tensor-type q5_1 sub/tied.gguf tied-head.gguf Q4_K_M",
        "--output-tensor-type q5_1 --token-embedding-type q4_1 sub/tied.gguf tied-both.gguf Q4_K_M",
        "--output-tensor-type q5_1 --tensor-type embd=q4_1 sub/tied.gguf tied-rule.gguf Q4_K_M",
        R"(--tensor-type blk\.[03]\.ATTN_V=q4_k --tensor-type output=q5_0 --tensor-type norm=q8_0 in.gguf rule.gguf 15)",
        "--tensor-type blk.0.ffn=q6_k --tensor-type-file rules --tensor-type attn=q4_0 in.gguf file.gguf Q4_K_S",
        "--imatrix imatrix.gguf in.gguf weighted.gguf Q4_0",
        "--imatrix imatrix.dat in.gguf legacy.gguf Q2_K_S",
        "--imatrix imatrix.gguf --include-weights attn_q --include-weights down in.gguf some.gguf Q5_0",
        "--imatrix imatrix.gguf --exclude-weights attn in.gguf others.gguf IQ4_XS",
        "--imatrix imatrix.gguf --exclude-weights blk in.gguf none.gguf IQ4_XS",
        "--prune-layers 5,1 --prune-layers 1,99 --imatrix imatrix.gguf in.gguf pruned.gguf Q4_K_M",
        "--prune-layers 0 in.gguf pruned-copy.gguf COPY",
        "part-00001-of-00003.gguf merged.gguf Q4_K_M",
        "--keep-split part-00001-of-00003.gguf kept.gguf Q4_K_M",
        "--keep-split part-00001-of-00003.gguf Q3_K_M",
        "--keep-split in.gguf whole.gguf Q4_0",
        "--override-kv general.name=str:a=b:c --override-kv x.n=int:7 --override-kv x.f=float:0.25 in.gguf kv.gguf 2",
        "--override-kv x.b=bool:true --override-kv llama.attention.head_count_kv=int:2 in.gguf heads.gguf Q2_K",
        "--dry-run in.gguf unwritten.gguf IQ2_XS",
    };
    const Workspace ours;
    const Workspace theirs;
    add_drop_in_inputs(ours);
    add_drop_in_inputs(theirs);
    for (const std::string& command : commands) {
        Words arguments{std::filesystem::absolute(cache_path("peer/bin/llama-quantize"))};
        std::istringstream words(command);
        for (std::string word; words >> word;) {
            arguments.push_back(word);
        }
        Process peer(arguments, {.folder = theirs.path()});
        ours.succeeds({arguments.begin() + 1, arguments.end()});
        CAPTURE(command);
        REQUIRE(peer.wait().status == 0);
    }

    const auto expected = describe_models(theirs);
    auto found = describe_models(ours);
    CHECK(found.size() == expected.size());
    for (const auto& [name, lines] : expected) {
        CAPTURE(name);
        CHECK(found[name] == lines);
    }
}

TEST_CASE("llama-quantize's quant of one of our files keeps its name", "[drop-in]") {
    if (skip_without_peer()) {
        return;
    }
    const Workspace workspace;
    add_drop_in_inputs(workspace);
    workspace.succeeds({"in.gguf", "--type", "BF16"});
    Process peer(
        {std::filesystem::absolute(cache_path("peer/bin/llama-quantize")), "in-BF16.gguf", "in-Q4_K_M.gguf", "Q4_K_M"},
        {.folder = workspace.path()});
    REQUIRE(peer.wait().status == 0);
    workspace.refuses({"in-BF16.gguf", "--type", "Q4_K_M"}, {"in-Q4_K_M.gguf", "did not write"});
    workspace.refuses({"in.gguf", "--type", "Q4_K_M"}, {"in-Q4_K_M.gguf", "did not write"});
}

}  // namespace
}  // namespace quantlane::test
