// strace makes every read of one input, from a chosen one on, find the end of the file or a broken disk.
#include <fmt/format.h>

#include <algorithm>

#include "lib/common/text.h"
#include "tests/model/seeded.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace quantlane::test {
namespace {

constexpr const char* tracer = "/usr/bin/strace";

class FailingInputs : public ModelWorkspace {
public:
    FailingInputs() : ModelWorkspace("quantize", make_llama({.blocks = 1, .width = 64, .inner = 64})) {
        succeeds({"model", "-o", "in.gguf", "--type", "F16"});
        succeeds({"model", "-o", "other.gguf", "--type", "Q8_0"});
        write_imatrix(*this / "imatrix.gguf", {{"blk.0.attn_q.weight", std::vector<float>(64, 1)}});
    }

    // On one thread the reads are the same every time. LeakSanitizer cannot work in a traced program.
    [[nodiscard]] ProcessResult traced(std::string_view command, const std::string& input,
                                       const Words& options = {}) const {
        Words words{tracer,
                    "-qq",
                    "-o",
                    log_ / "trace",
                    "--trace=pread64",
                    "-P",
                    canonical(*this / input),
                    "-E",
                    "OMP_NUM_THREADS=1",
                    "-E",
                    "ASAN_OPTIONS=detect_leaks=0"};
        words.insert(words.end(), options.begin(), options.end());
        const std::vector<std::string_view> arguments = split(command, ' ');
        words.push_back(program(std::string(arguments.front())));
        words.insert(words.end(), arguments.begin() + 1, arguments.end());
        remove_all(*this / "out");
        create_directory(*this / "out");
        return run(words, {.folder = path()});
    }

    [[nodiscard]] std::int64_t reads() const { return std::ranges::count(read_file(log_ / "trace"), '\n'); }

private:
    TempFolder log_;
};

TEST_CASE("an input that shrinks or fails during a run gives an error and no output, in every program", "[limits]") {
    if (skip_without(tracer)) {
        return;
    }
    const FailingInputs space;
    const std::string calibrate = "quantize in.gguf -o out/a.gguf --type Q4_0 --calibrate text.txt --chunk-size 32";
    const std::string evaluate = "gguf-eval other.gguf --base in.gguf --text text.txt --chunk-size 32 --chunks 1";
    for (const auto& [command, input] : std::vector<std::pair<std::string, std::string>>{
             {"quantize in.gguf -o out/a.gguf --type Q4_0", "in.gguf"},
             {"quantize in.gguf --out-dir out --type Q4_0,Q8_0", "in.gguf"},
             {"quantize in.gguf -o out/a.gguf --type Q4_0 --imatrix imatrix.gguf", "imatrix.gguf"},
             {"quantize model -o out/a.gguf --type Q4_0", "model/model.safetensors"},
             {"quantize model -o out/a.gguf --type Q4_0", "model/tokenizer.json"},
             {calibrate + " --chunks 1", "in.gguf"},
             {calibrate + " --chunks 1", "text.txt"},
             {evaluate, "in.gguf"},
             {evaluate, "other.gguf"},
             {"gguf-edit in.gguf -o out/a.gguf --set general.name=A", "in.gguf"},
             {"gguf-inspect in.gguf", "in.gguf"},
             {"gguf-inspect check in.gguf", "in.gguf"},
             {"gguf-inspect hash in.gguf", "in.gguf"},
             {"gguf-inspect tensor in.gguf output.weight", "in.gguf"},
             {"gguf-inspect compare in.gguf other.gguf", "other.gguf"},
             {"vocab_probe in.gguf --encode text", "in.gguf"},
         }) {
        CAPTURE(command, input);
        REQUIRE(space.traced(command, input).status == 0);
        const std::int64_t reads = space.reads();
        REQUIRE(reads > 0);
        bool shrinks = false;
        for (const std::int64_t first : {std::int64_t{1}, (reads + 1) / 2, reads}) {
            shrinks = !shrinks;
            const ProcessResult result =
                space.traced(command, input,
                             {fmt::format("--inject=pread64:{}:when={}+", shrinks ? "retval=0" : "error=EIO", first)});
            CAPTURE(first, reads);
            CHECK(result.status == 1);
            check_contains(result.err + result.out, {input, shrinks ? "ends before byte" : "Input/output error"});
            for (const auto& left : std::filesystem::directory_iterator(space / "out")) {
                CHECK(left.path().extension() != ".gguf");
            }
        }
    }
}

}  // namespace
}  // namespace quantlane::test
