// What gguf-edit, hash and memory have in common on damaged and on large files.
#include "tests/support/catch.h"
#include "tests/support/sanitizer.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

struct Job {
    std::string program;
    Words arguments;
};

std::vector<Job> jobs_on_input() {
    return {{"gguf-edit", {"in.gguf", "-o", "out.gguf", "--force", "--set", "general.name=B"}},
            {"gguf-inspect", {"hash", "in.gguf"}},
            {"gguf-inspect", {"memory", "in.gguf"}}};
}

TEST_CASE("a file that is cut off, is not GGUF or claims 2^60 bytes is refused", "[edit][hard-case]") {
    const Job job = GENERATE(from_range(jobs_on_input()));
    const Workspace folder(job.program, make_model({.blocks = 1}));
    const std::string whole = read_file(folder / "in.gguf");
    const auto refuses = [&](std::string_view bytes, const std::string& part) {
        write_file(folder / "in.gguf", bytes);
        folder.refuses(job.arguments, {"in.gguf", part});
    };
    for (const std::size_t length : {std::size_t{20}, whole.find("attn_k"), whole.size() / 2, whole.size() - 1}) {
        refuses(whole.substr(0, length), "truncated");
    }
    refuses("", "empty");
    refuses("<!DOCTYPE html><html></html>", "web page");
    refuses("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "pointer");

    std::string boastful = whole.substr(0, 24);
    gguf::append(boastful, std::uint64_t{1} << 60U);
    boastful.resize(200);
    refuses(boastful, "bytes");
}

TEST_CASE("a tensor of an unknown type has no size, so it is refused by name", "[edit][hard-case]") {
    const Job job = GENERATE(from_range(jobs_on_input()));
    const TensorType unknown{"unknown", 200, 1, 4};
    Model model = make_model({.blocks = 1});
    model.tensor("output.weight").type = &unknown;
    const Workspace folder(job.program, model);
    folder.refuses(job.arguments, {"output.weight", "200"});
}

TEST_CASE("memory does not grow with the tensors' data", "[edit]") {
    if (too_large_for_sanitizer()) {
        return;
    }
    const Job job = GENERATE(from_range(jobs_on_input()));
    const Workspace folder(job.program, make_model({.blocks = 1}));
    const std::uint64_t small = folder.succeeds(job.arguments, {.one_cpu = true}).peak_memory;
    make_model({.blocks = 1}).add("large", {4096, 8192}).write_sparse(folder / "in.gguf");
    CHECK(folder.succeeds(job.arguments, {.one_cpu = true}).peak_memory < small + (16U << 20U));
}

}  // namespace
}  // namespace quantlane::test
