#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "formats/gguf/keys.h"
#include "formats/registry.h"
#include "lib/inspect/check.h"
#include "lib/inspect/comparison.h"
#include "lib/inspect/summary.h"
#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/raw_file.h"
#include "tests/support/sanitizer.h"

namespace quantlane::test {
namespace {

TEST_CASE("check finds the weight that quantize refuses", "[hard-case][row-1]") {
    Model model = sound_model({.experts = 4, .type = GENERATE("F32", "F16", "BF16")});
    const auto [tensor, weight, value, place] = GENERATE(table<std::string, std::size_t, float, std::string>({
        {"blk.0.attn_k.weight", 3 * 512 + 300, NAN, "row 3, column 300"},
        {"blk.1.ffn_up_exps.weight", 2 * 4096 + 513, INFINITY, "row 1, column 1 of matrix 2"},
        {"output.weight", 4095, NAN, "row 7, column 511"},
    }));
    model.weights(tensor)[weight] = value;
    const Inspector inspector(model);
    CHECK(inspector.findings(1) == Words{fmt::format("fault not_finite {} {}", tensor, weight)});
    check_contains(inspector.text({"check", "m.gguf"}, 1), {tensor, place, "yes    but it would compute with"});
    check_contains(inspector.run_program("quantize", {"m.gguf", "-o", "out.gguf", "--type", "Q8_0"}, 1),
                   {tensor, place});
}

TEST_CASE("the first bad weight of a large tensor is named, on any number of threads") {
    std::vector<std::uint16_t> halves(2 << 20, 0x3c00);
    halves[700001] = halves[halves.size() - 1] = 0xfc00;
    const Inspector inspector(gguf_of({{"a", {1024, 2048}, 1, bytes_of(halves)}}));
    for (const int threads : {1, 2, 7}) {
        check_contains(inspector.shell(fmt::format("OMP_NUM_THREADS={} \"$0\" check m.gguf", threads)).out,
                       {"weight 700001 (row 683, column 609) is -inf; 2 weights in all"});
    }
}

TEST_CASE("llama.cpp's blocks of every type pass, and a bad scale or code among them is found") {
    if (skip_without(shared_path("data/golden"))) {
        return;
    }
    // The places of scales and codes are those of the formats' specification.
    struct Harm {
        std::string type;
        int byte;
        std::string bytes = std::string("\x00\x7c", 2);
        std::string finding = "fault not_finite";
    };
    const std::string illegal = "fault illegal_code";
    std::vector<Harm> harms{
        {"Q4_1", 2},
        {"Q5_1", 2},
        {"Q2_K", 80},
        {"Q2_K", 82},
        {"Q3_K", 108},
        {"Q4_K", 2},
        {"Q5_K", 2},
        {"Q6_K", 208},
        {"TQ1_0", 52},
        {"TQ2_0", 64},
        {"Q8_K", 2, "\xc0\x7f"},
        {"Q8_K", 3, std::string{0x7e}},  // Finite, but its weights overflow.
        {"IQ1_M", 48, std::string(8, '\xff')},
        {"TQ2_0", 63, "\xc0", illegal},
        {"TQ1_0", 5, "\x01", illegal},
        {"MXFP4", 0, "\xff", illegal},
        {"NVFP4", 3, "\x7f", illegal},
        {"Q8_0", 33, "\x80", "warning unsafe_code"},
    };
    for (const char* type : {"Q1_0", "Q2_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q8_1", "Q4_K", "Q5_K", "IQ1_S",
                             "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ4_NL", "IQ4_XS"}) {
        harms.push_back({type, 0});
    }
    std::vector<StoredTensor> tensors;
    Words expected;
    for (const Harm& harm : harms) {
        const TensorType& type = type_named(harm.type);
        const std::string blocks = golden(harm.type + ".blocks");
        const std::uint64_t weights = blocks.size() / type.block_bytes * type.block_weights;
        const std::string name = fmt::format("{}@{}", harm.type, harm.byte);
        tensors.push_back({name + ".sound", {weights}, static_cast<int>(type.id), blocks});
        tensors.push_back({name, {weights}, static_cast<int>(type.id), blocks});
        tensors.back().bytes.replace(3 * type.block_bytes + harm.byte, harm.bytes.size(), harm.bytes);
        expected.push_back(fmt::format("{} {} 3", harm.finding, name));
    }
    CHECK(Inspector(gguf_of(tensors)).findings(1) == expected);
}

TEST_CASE("a dead matrix is a fault; a dead bias and a long run of zeros are warnings") {
    const std::string zero_scale = std::string(2, '\0') + std::string(16, '\x21');
    const std::string zero_codes = std::string("\x00\x3c", 2) + std::string(16, '\x88');
    const Inspector inspector(gguf_of({
        {"zeros.weight", {8, 2}, 0, std::string(64, '\0')},
        {"blocks.weight", {32, 2}, 2, zero_scale + zero_codes},
        {"a.bias", {8}, 0, std::string(32, '\0')},
        {"late.weight", {4, 2}, 0, bytes_of<float>({0, 0, 0, 0, 0, 0, 0, 1})},
        {"hole.weight", {65536, 2}, 1, std::string(2 << 16, '\x11') + std::string(2 << 16, '\0')},
    }));
    CHECK(inspector.findings(1) == Words{"fault dead zeros.weight", "fault dead blocks.weight", "warning dead a.bias",
                                         "warning blank hole.weight 65536"});
}

TEST_CASE("each of llama.cpp's rules is a fault in a model for it") {
    Model model = sound_model();
    CHECK(Inspector(model).verdicts().at("llama.cpp 9222") == "yes");
    model.metadata.set(keys::alignment, std::uint32_t{24});
    model.metadata.set("llama.context_length", std::uint64_t{512});
    model.metadata.erase("llama.embedding_length");
    model.metadata.set_array("tokenizer.ggml.tokens", Words(9, "a"));
    model.add(std::string(64, 'n'), {8}).add("five", {2, 1, 1, 1, 2}).add("hollow", {8, 0});
    model.add("blk.2.attn_norm.weight", {512});
    const Inspector inspector(model);
    check_contains(inspector.text({"check", "m.gguf"}, 1),
                   {"alignment is not a power of two", "context_length is u64, not u32", "embedding_length is missing",
                    "has 8 rows for 9 tokens", "more than 63 bytes", "five has more than 4 dimensions",
                    "hollow has a zero", "blk.2.attn_norm.weight lies past the 2 layers", "8 faults"});
    CHECK(inspector.verdicts(1).at("llama.cpp 9222") == "no");
}

TEST_CASE("a tokenizer that llama.cpp cannot load is a fault") {
    Model sound = sound_model();
    sound.metadata.set("tokenizer.ggml.model", "gpt2");
    sound.metadata.set("tokenizer.ggml.pre", "gpt-2");
    sound.metadata.set_array("tokenizer.ggml.tokens", Words{"a", "b", "c", "d", "e", "f", "g", "ab"});
    sound.metadata.set_array("tokenizer.ggml.merges", Words{"a b"});
    const Inspector inspector;
    sound.write(inspector / "sound.gguf");
    CHECK(inspector.json({"check", "sound.gguf"})["faults"].count() == 0);
    for (const Words& edit : std::vector<Words>{
             {"--set", "pre=nonsense", "newer than llama.cpp"},
             {"--set", "model=nonsense", "no known tokenizer"},
             {"--remove", "tokens", "tokens is missing"},
             {"--remove", "merges", "needs tokenizer.ggml.merges"},
             {"--set", "add_bos_token:u32=1", "add_bos_token is not a bool"},
             {"--set", "add_sep_token:u32=1", "add_sep_token is not a bool"},
             {"--set", "eos_token_id:i32=1", "eos_token_id is not a uint32"},
             {"--set", "token_type:i32[]=[1]", "1 values for 8 tokens"},
             {"--set", R"(tokens=["a", "a", "b", "b", "c", "d", "e", "f"])", "tokens 0 and 1 are all"},
         }) {
        inspector.run_program("gguf-edit",
                              {"sound.gguf", "-o", "m.gguf", "--force", edit[0], "tokenizer.ggml." + edit[1]});
        check_contains(inspector.text({"check", "m.gguf"}, 1), {edit[2], "1 fault,", "llama.cpp 9222  no"});
    }
}

TEST_CASE("a layer that lacks what the others have is a doubt, unless it is of another kind") {
    Model model = sound_model({.blocks = 3});
    model.tensor("blk.1.ffn_up.weight").name = "blk.1.ffn_up_exps.weight";
    CHECK(Inspector(model).findings(0).empty());

    const std::string lost = GENERATE("blk.1.ffn_up_exps", "blk.1.");
    std::erase_if(model.tensors, [&](const TensorInfo& tensor) { return tensor.name.starts_with(lost); });
    const Inspector inspector(model);
    CHECK(inspector.findings(0) == Words{"warning layer_gap"});
    check_contains(inspector.text({"check", "m.gguf"}), {"perhaps  layer 1 "});
}

TEST_CASE("of several tensors that a layer lacks, the first by name is given") {
    Model model = sound_model({.blocks = 3});
    std::erase_if(model.tensors, [](const TensorInfo& tensor) {
        return tensor.name == "blk.1.attn_q.weight" || tensor.name == "blk.1.attn_k.weight";
    });
    check_contains(Inspector(model).text({"check", "m.gguf"}), {"layer 1 lacks attn_k,"});
}

TEST_CASE("tensors that overlap are damage, and stray bytes at the end a warning") {
    RawFile overlapping(2, 0);
    overlapping.tensor("a", {16}, 0, 0).tensor("b", {8}, 0, 32).data(0).bytes += std::string(64, '\x11');
    check_contains(Inspector(overlapping.bytes).text({"check", "m.gguf"}, 1),
                   {"a needs 64 bytes, but tensor b starts"});
    CHECK(Inspector(gguf_of({{"a", {8}, 0, std::string(32, '\x11')}}) + "extra").findings(0) ==
          Words{"warning file_end"});
}

TEST_CASE("whatever is changed in a header, the file is still reported on, and only what lies in it is read") {
    const Inspector inspector(sound_model({.blocks = 1, .row_length = 32, .rows = 2, .type = "Q8_0"}));
    const std::string whole = read_file(inspector / "m.gguf");
    const InspectedModel original(inspector / "m.gguf");
    const std::uint64_t header_bytes = original.tensors().front().offset;
    std::mt19937 random(1);
    for (int trial = 0; trial < 1000; ++trial) {
        std::string bytes = whole;
        for (int change = 0; change <= trial % 3; ++change) {
            const std::size_t place = 8 + random() % (header_bytes - 8);  // After the version.
            bytes[place] = static_cast<char>(random() % (trial % 2 == 0 ? 256 : 48));
        }
        write_file(inspector / "changed.gguf", bytes);
        CAPTURE(trial);
        const InspectedModel model(inspector / "changed.gguf");
        REQUIRE(check_model(model, 1).bytes_read <= bytes.size());
        REQUIRE(Summary(model).total.tensors == model.tensors().size());
        REQUIRE(compare_models(original, model, nullptr, 1).tensors.size() >= original.tensors().size());
    }
}

TEST_CASE("memory does not grow with tensor data") {
    if (too_large_for_sanitizer()) {
        return;
    }
    const Inspector inspector;
    Model().add("a", {4096, 64}, "F16").write_sparse(inspector / "small.gguf");
    Model().add("a", {4096, 16384}, "F16").write_sparse(inspector / "large.gguf");
    for (const char* command : {"check {0}", "compare {0} {0}", "tensor {0} a"}) {
        const auto peak = [&](const char* file) {
            const ProcessResult result =
                inspector.shell("OMP_NUM_THREADS=2 \"$0\" " + fmt::format(fmt::runtime(command), file));
            CHECK(result.status == 0);
            return result.peak_memory;
        };
        CHECK(peak("large.gguf") < peak("small.gguf") + (16 << 20));
    }
}

}  // namespace
}  // namespace quantlane::test
