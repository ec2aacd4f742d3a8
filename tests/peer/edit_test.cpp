// gguf-edit and `gguf-inspect hash` beside llama.cpp's loader, llama-gguf-split and llama-gguf-hash.
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/contents.h"
#include "tests/support/peer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

class RunnableModel : public Workspace {
public:
    explicit RunnableModel(std::string program_name) : Workspace(std::move(program_name)) {
        make_llama({.width = 256, .inner = 256}).write(*this / "checkpoint");
        run_quantize(*this / "checkpoint", "Q4_K_M", *this / "in.gguf");
        write_file(*this / "text", read_file(std::string(QUANTLANE_SOURCE_DIR) + "/LICENSE"));
    }

    struct Run {
        std::string log;
        std::string logits;
    };

    // The logits, not the perplexity: on a busy machine the program can exit before it has logged its last line.
    [[nodiscard]] Run score(const std::string& file) const {
        std::string log = run_peer("llama-perplexity", {"-m", *this / file, "--check-tensors", "-f", *this / "text",
                                                        "-c", "64", "-b", "64", "--chunks", "1", "-t", "1", "-v",
                                                        "-fit", "off", "--kl-divergence-base", *this / "logits"});
        REQUIRE(std::filesystem::file_size(*this / "logits") > 10'000);
        return {std::move(log), read_file(*this / "logits")};
    }
};

TEST_CASE("llama.cpp computes the same from our shards and edited files", "[edit]") {
    if (skip_without_peer()) {
        return;
    }
    const RunnableModel folder("gguf-edit");
    const std::string logits = folder.score("in.gguf").logits;

    folder.succeeds({"in.gguf", "-o", "part", "--split-max-tensors", "11", "--no-tensor-first-split", "--set",
                     "general.alignment:u32=64"});
    CHECK((folder.score("part-00001-of-00003.gguf").logits == logits));

    write_file(folder / "chat.jinja", "{{ messages[0].content }} Oak");
    folder.succeeds({"in.gguf", "-o", "out.gguf", "--set", "general.name=Acorn", "--set", "llama.context_length=777",
                     "--chat-template", "chat.jinja", "--remove", "general.file_type"});
    const RunnableModel::Run edited = folder.score("out.gguf");
    check_contains(edited.log, {"= Acorn", "= 777", "{{ messages[0].content }} Oak", "(guessed)"});
    CHECK((edited.logits == logits));
}

TEST_CASE("llama-gguf-split and gguf-edit merge each other's shards", "[edit]") {
    if (skip_without_peer()) {
        return;
    }
    const RunnableModel folder("gguf-edit");
    run_peer("llama-gguf-split",
             {"--split-max-tensors", "11", "--no-tensor-first-split", folder / "in.gguf", folder / "theirs"});
    folder.succeeds({"theirs-00001-of-00003.gguf", "--merge", "-o", "out.gguf"});
    CHECK(folder.header().metadata.get<std::string>("general.architecture") == "llama");
    CHECK((tensors_of(folder / "out.gguf") == tensors_of(folder / "in.gguf")));

    folder.succeeds({"in.gguf", "-o", "ours", "--split-max-tensors", "11"});
    run_peer("llama-gguf-split", {"--merge", folder / "ours-00001-of-00002.gguf", folder / "merged.gguf"});
    CHECK((tensors_of(folder / "merged.gguf") == tensors_of(folder / "in.gguf")));

    // Its merge leaves stale split keys.
    folder.succeeds({"merged.gguf", "-o", "again", "--split-max-tensors", "7"});
    CHECK((folder.score("again-00001-of-00003.gguf").logits == folder.score("in.gguf").logits));
}

TEST_CASE("hash prints what llama-gguf-hash prints, and that program accepts it", "[hash]") {
    if (skip_without_peer()) {
        return;
    }
    const RunnableModel folder("gguf-inspect");
    const std::string model = folder / "in.gguf";
    for (Words arguments : {Words{}, Words{"--sha256"}, Words{"--all", "--uuid"}, Words{"--sha1", "--no-layer"}}) {
        arguments.push_back(model);
        const std::string theirs = run_peer("llama-gguf-hash", arguments);
        arguments.insert(arguments.begin(), "hash");
        CHECK(folder.succeeds(arguments).out == theirs);
    }
    write_file(folder / "sums", folder.succeeds({"hash", "--all", model}).out);
    check_contains(run_peer("llama-gguf-hash", {"--check", folder / "sums", model}), {"Success"});
}

}  // namespace
}  // namespace quantlane::test
