// The summary, the lists and pipes, on regular and irregular files.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "formats/gguf/keys.h"
#include "formats/registry.h"
#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/raw_file.h"

namespace quantlane::test {
namespace {

Words listed(const Json& report, std::string_view member) {
    Words values;
    for (const Json& tensor : report["tensors"]) {
        values.emplace_back(tensor[member].text());
    }
    return values;
}

TEST_CASE("the summary puts the label beside the real bits, and the types beside their roles") {
    Model model = sound_model({.kv_heads = 2, .type = "Q4_K"});
    model.metadata.set(keys::file_type, std::uint32_t{15});
    model.tensor("blk.1.ffn_down.weight").type = &type_named("Q8_0");
    const Inspector inspector(model);
    check_contains(inspector.text({"m.gguf"}), {"llama, 2 layers, width 512, 8 heads, 2 key heads", "in 21 tensors",
                                                "512 tokens", "labelled Q4_K_M, 5.77 bits", "6.50  1 Q4_K, 1 Q8_0"});

    const Json report = inspector.json({"m.gguf"});
    CHECK(report["parameters"].real() == 16 * 4096 + 5 * 512);
    CHECK(report["tensor_bytes"].real() == 15 * 2304 + 4352 + 5 * 2048);
    CHECK(report["types"]["Q4_K"].count() == 15);
    CHECK(report["file_bytes"].count() == std::filesystem::file_size(inspector / "m.gguf"));
}

TEST_CASE("llama.cpp's GPT-2 vocabulary is described") {
    const std::string file = shared_path("data/vocab/ggml-vocab-gpt-2.gguf");
    if (skip_without(file)) {
        return;
    }
    check_contains(Inspector().text({file}), {"vocabulary", "pre-tokenizer gpt-2, 50257 tokens, 50000 merges"});
    CHECK(Inspector().text({file, "--get", "tokenizer.ggml.eos_token_id"}) == "50256\n");
}

TEST_CASE("--tensors takes a pattern, and gives the offsets where the bytes are") {
    Model model = sound_model();
    const std::string weights = bytes_of(model.weights("blk.1.attn_v.weight"));
    const Inspector inspector(model);
    CHECK(listed(inspector.json({"m.gguf", "--tensors", "1.attn_[qk]"}), "name") ==
          Words{"blk.1.attn_q.weight", "blk.1.attn_k.weight"});
    CHECK(listed(inspector.json({"m.gguf", "--tensors", "k.?.attn_[!a-u]*t"}), "name") ==
          listed(inspector.json({"m.gguf", "--tensors", "attn_v"}), "name"));
    for (const char* pattern : {"attn_[q", "ATTN_Q", "attn.q"}) {
        check_contains(inspector.text({"m.gguf", "--tensors", pattern}, 1), {"no tensor's name matches"});
    }
    CHECK(inspector.text({"--tensors", "m.gguf"}) == inspector.text({"m.gguf", "--tensors"}));
    check_contains(inspector.text({"m.gguf", "--tensors", "nothing"}, 1), {"no tensor's name matches nothing"});

    const Json tensor = *inspector.json({"m.gguf", "--tensors", "blk.1.attn_v"})["tensors"].begin();
    CHECK((read_file(inspector / "m.gguf").substr(tensor["offset"].count(), tensor["bytes"].count()) == weights));
}

TEST_CASE("every version and both byte orders give the same values") {
    const std::uint32_t version = GENERATE(1, 2, 3);
    const std::endian order = GENERATE(std::endian::little, std::endian::big);
    const Inspector inspector(file_with_everything(version, order).bytes);
    CHECK(inspector.json({"m.gguf"})["big_endian"].flag() == (order == std::endian::big));
    check_contains(inspector.text({"m.gguf", "--metadata", "--tensors"}),
                   {" 200\n", " -2\n", " 60000\n", " -3\n", " 4000000000\n", " -4\n", " 1.5\n", " true\n",
                    " 9223372036854775808\n", " -5\n", " 2.5\n", R"("a\x00\xff")", R"(["", "two"])", "[7, 9]",
                    R"([["x"], [5]])", "Q8_0  32 x 2 x 1"});
    CHECK(inspector.text({"m.gguf", "--get", "string"}) == std::string("a\0\xff", 3));
    CHECK(inspector.text({"m.gguf", "--get", "numbers"}) == "7\n9\n");
    CHECK(reals_of(inspector.json({"m.gguf", "--get", "numbers"})["value"]) == std::vector<double>{7, 9});
    check_contains(inspector.text({"m.gguf", "--get", "absent"}, 1), {"m.gguf: has no key absent"});
}

TEST_CASE("big-endian tensors are decoded where there is a convention") {
    RawFile file(3, 0, 3, std::endian::big);
    file.tensor("floats", {8}, 0, 0).tensor("bytes", {32}, 8, 32).tensor("other", {32}, 20, 96).data(0);
    file.u32(0x3fc00000).u32(0xc0000000).data(0).number(0x3800, 2).number(6, 1).data(64);
    const Inspector inspector(file.bytes);
    CHECK(inspector.exported("floats") == bytes_of<float>({1.5, -2, 0, 0, 0, 0, 0, 0}));
    CHECK(inspector.exported("bytes").starts_with(bytes_of<float>({3, 0})));
    check_contains(inspector.text({"tensor", "m.gguf", "other"}, 1), {"IQ4_NL has no agreed big-endian form"});
    CHECK(inspector.verdicts().at("stable-diffusion.cpp") == "no");
}

TEST_CASE("a diffusion file may have no metadata, long names and five dimensions") {
    const std::string name(GENERATE(127, 128), 'x');
    Model model;
    model.add(name, {2, 2, 1, 3, 1});
    std::string architecture = "none stated";
    std::string loads = "yes";
    SECTION("of no known family") {
        loads = "perhaps";
    }
    SECTION("of a stated family") {
        architecture = "wan";
        model.metadata.set(keys::architecture, architecture);
    }
    SECTION("of a family that its names tell") {
        architecture = "flux";
        model.add("model.diffusion_model.double_blocks.0.img_attn.proj.weight", {32, 2});
    }
    const Inspector inspector(model);
    check_contains(inspector.text({"m.gguf"}), {"architecture  " + architecture});
    check_contains(inspector.text({"m.gguf", "--tensors"}), {name, "2 x 2 x 1 x 3 x 1"});
    CHECK(inspector.findings(0).empty());
    CHECK(inspector.verdicts() ==
          std::map<std::string, std::string>{{"llama.cpp 9222", "no"},
                                             {"stable-diffusion.cpp", loads},
                                             {"ComfyUI-GGUF", name.size() > 127 ? "no" : loads}});
}

TEST_CASE("companions of a model are known for what they are, and pass the check") {
    Model model;
    std::string kind;
    SECTION("projector") {
        model.metadata.set(keys::architecture, "clip");
        model.add("v.patch_embd.weight", {14, 14, 3, 8}, "F16").add("mm.0.weight", {64, 8});
        kind = "projector";
    }
    SECTION("LoRA") {
        model.metadata.set(keys::architecture, "llama");
        model.metadata.set(keys::kind_of_file, "adapter");
        model.add("blk.0.attn_q.weight.lora_a", {512, 4}).add("blk.0.attn_q.weight.lora_b", {4, 512});
        kind = "LoRA adapter";
    }
    SECTION("control vector") {
        model.metadata.set(keys::architecture, "controlvector");
        model.add("direction.1", {512});
        kind = "control vector";
    }
    const Inspector inspector(model);
    SECTION("imatrix") {
        write_imatrix(inspector / "m.gguf", make_importances(make_model()));
        kind = "importance matrix";
    }
    CHECK(inspector.json({"m.gguf"})["kind"].text() == kind);
    check_contains(inspector.text({"check", "m.gguf"}), {"yes    as " + kind, "0 faults, 0 warnings"});
}

TEST_CASE("the types of forks are named and sized, but never decoded") {
    // IQ4_KS has four bytes before each row's blocks.
    const Inspector inspector(gguf_of(
        {{"a", {512, 8}, 144, std::string(8 * (4 + 2 * 136), 'x')}, {"b", {256, 8}, 139, std::string(8 * 144, 'x')}}));
    CHECK(listed(inspector.json({"m.gguf", "--tensors"}), "type") == Words{"IQ4_KS", "IQ4_K"});
    CHECK(inspector.json({"m.gguf"})["tensor_bytes"].real() == 8 * (276 + 144));
    CHECK(inspector.verdicts().at("ik_llama.cpp") == "perhaps");
    check_contains(inspector.text({"tensor", "m.gguf", "a"}, 1), {"IQ4_KS, cannot be decoded"});
}

TEST_CASE("a tensor of type 200 is listed as unknown among the others", "[hard-case][row-26]") {
    const std::string floats = bytes_of(seeded_weights(512, 1));
    const Inspector inspector(
        gguf_of({{"a", {256, 2}, 0, floats}, {"b", {256, 2}, 200, floats}, {"c", {256, 2}, 0, floats}}));
    CHECK(listed(inspector.json({"m.gguf", "--tensors"}), "type") == Words{"F32", "unknown (200)", "F32"});
    check_contains(inspector.text({"m.gguf"}), {"32.00 bits per weight in the known types", "b: type id 200"});
    CHECK(inspector.exported("c") == floats);
    CHECK(inspector.findings(1) == Words{"fault not_decoded"});
    check_contains(inspector.run_program("quantize", {"m.gguf", "-o", "out.gguf", "--type", "Q8_0"}, 1),
                   {"m.gguf: tensor b: type id 200"});
}

TEST_CASE("a file that is cut off is shown as far as it goes", "[hard-case][row-20]") {
    const Inspector inspector(sound_model());
    const std::string whole = read_file(inspector / "m.gguf");
    const auto [size, shown] = GENERATE_REF(table<std::size_t, std::string>({
        {10, "key"},
        {whole.find("llama.feed_forward_length"), "llama.embedding_length"},
        {whole.find("blk.1.attn_q"), "blk.1.attn_norm.weight"},
        {whole.size() / 2, "output_norm.weight"},
        {whole.size() - 1, "output_norm.weight"},
    }));
    write_file(inspector / "m.gguf", whole.substr(0, size));
    const std::string cause = fmt::format("m.gguf: truncated: the file has {} bytes", size);
    check_contains(inspector.text({"m.gguf", "--metadata", "--tensors"}, 1), {shown, cause});
    check_contains(inspector.text({"m.gguf"}, 1), {"GGUF 3", cause});
    check_contains(inspector.text({"compare", "m.gguf", "m.gguf"}, 1), {cause});
    check_contains(inspector.text({"tensor", "m.gguf", "output.weight"}, 1), {cause});
    CHECK(inspector.findings(1) == Words{"fault damaged"});
    if (size == whole.size() - 1) {
        check_contains(inspector.text({"check", "m.gguf"}, 1), {std::to_string(whole.size()), "read 20 of 21"});
    }
}

TEST_CASE("what is not GGUF is refused with what it looks like", "[hard-case][row-21]") {
    const auto [bytes, looks] = GENERATE(table<std::string, std::string>({
        {"", "an empty file"},
        {"\xef\xbb\xbf<!DOCTYPE html>\r\n<title>Sign in</title>", "a web page"},
        {"version https://git-lfs.github.com/spec/v1\nsize 5\n", "a Git LFS pointer"},
    }));
    const Inspector inspector(bytes);
    for (const Words& command : {Words{"m.gguf"}, Words{"check", "m.gguf"}, Words{"tensor", "m.gguf", "a"},
                                 Words{"compare", "m.gguf", "m.gguf"}}) {
        check_contains(inspector.text(command, 1), {"error: m.gguf: ", looks});
    }
    check_contains(inspector.shell("cat m.gguf | \"$0\" -").err, {"standard input", looks});
}

TEST_CASE("a length of 2^60 is refused without an allocation, from a file or a pipe", "[hard-case][row-30]") {
    RawFile file(0, 1);
    file.text("key");
    SECTION("string") {
        file.u32(8);
    }
    SECTION("array") {
        file.u32(9).u32(GENERATE(0, 8, 9, 12));
    }
    file.size(1ULL << 60).bytes.resize(200);
    const Inspector inspector(file.bytes);
    const std::uint64_t idle = inspector.shell("\"$0\" --version").peak_memory;
    for (const char* script : {"\"$0\" m.gguf", "cat m.gguf | \"$0\" -"}) {
        const ProcessResult result = inspector.shell(script);
        CHECK(result.status == 1);
        CHECK(result.peak_memory < idle + (16 << 20));
        check_contains(result.err, {"key key"});
    }
}

TEST_CASE("a huge vocabulary and template are shortened, and --get gives them whole", "[hard-case][row-29]") {
    Model model = sound_model();
    const std::string chat_template(1 << 20, '{');
    model.metadata.set_array("tokenizer.ggml.tokens", std::vector<std::string_view>(260000, "token"));
    model.metadata.set_array("tokenizer.ggml.merges", std::vector<std::string_view>(500000, "to ken"));
    model.metadata.set("tokenizer.chat_template", chat_template);
    const Inspector inspector(model);
    check_contains(inspector.text({"m.gguf"}), {"260000 tokens, 500000 merges, chat template"});
    const std::string keys = inspector.text({"m.gguf", "--metadata"});
    check_contains(keys, {"string[260000]", "(1048576 bytes)"});
    CHECK(keys.size() < 2000);
    CHECK((inspector.text({"m.gguf", "--get", "tokenizer.chat_template"}) == chat_template));
    CHECK((inspector.shell("cat m.gguf | \"$0\" - --get tokenizer.ggml.merges").out.size() == 500000 * 7));
}

TEST_CASE("a header in a pipe is described while the pipe is still open") {
    const Inspector inspector(sound_model());
    const std::string whole = read_file(inspector / "m.gguf");
    REQUIRE(mkfifo((inspector / "pipe").c_str(), 0600) == 0);
    const int pipe = open((inspector / "pipe").c_str(), O_RDWR | O_CLOEXEC);
    REQUIRE(write(pipe, whole.data(), 4096) == 4096);
    const ProcessResult result = inspector.shell("\"$0\" - --metadata --tensors < pipe");
    close(pipe);
    CHECK(result.status == 0);
    CHECK(result.out == inspector.text({"m.gguf", "--metadata", "--tensors"}));
    check_contains(inspector.shell("cat m.gguf | \"$0\" check -").err, {"is a pipe", "save the file"});
}

TEST_CASE("any shard stands for the model, and one that is wrong is named", "[hard-case][row-23]") {
    const Model model = sound_model();
    const Inspector inspector(model);
    const auto shards = model.write_shards(inspector / "s", {0, 10, 11});
    for (const std::string shard : shards) {
        check_contains(inspector.text({shard}), {"llama, 2 layers", "in 21 tensors\n", "3 of 3 read"});
        check_contains(inspector.text({"check", shard}), {"0 faults, 0 warnings; read 21 of 21"});
        check_contains(inspector.text({"compare", "m.gguf", shard, "--max-error", "0"}),
                       {"0 differences", "21 identical"});
    }
    std::string cause;
    std::filesystem::remove(shards[2]);
    SECTION("missing") {
        cause = "shard 3 of 3 is missing";
    }
    SECTION("repeated") {
        std::filesystem::copy(shards[1], shards[2]);
        cause = "should be shard 3 of 3, but is shard 2 of 3";
    }
    SECTION("of another model") {
        std::filesystem::copy(sound_model({.blocks = 1}).write_shards(inspector / "t", {0, 6, 6})[2], shards[2]);
        cause = "should be shard 3 of 3, but is from another model";
    }
    check_contains(inspector.text({shards[0]}, 1), {"in 10 tensors so far", "s-00003-of-00003.gguf: " + cause});
    check_contains(inspector.text({"check", shards[0]}, 1), {"s-00003-of-00003.gguf: " + cause, "1 fault,"});
}

TEST_CASE("control bytes from a file never reach the terminal") {
    // An escape sequence, a bell, a return, DEL, CSI as a byte and as UTF-8, and a right-to-left override.
    const std::string hostile = std::string("<\x1b[2J\a\r\x7f\x9b\xc2\x9b\xe2\x80") + "\xae>";
    Metadata metadata;
    for (const std::string_view key : {keys::architecture, {"general.name"}, {"tokenizer.ggml.model"}, {hostile}}) {
        metadata.set(key, hostile);
    }
    metadata.set_array("list", std::vector{hostile});
    const Inspector inspector(gguf_of({{hostile, {4, 2}, 0, bytes_of<float>({NAN, 1, 1, 1, 1, 1, 1, 1})},
                                       {hostile + "2", {4, 2}, 200, std::string(32, 'x')}},
                                      metadata));
    write_file(inspector / "other.gguf", gguf_of({}));
    write_file(inspector / "name", hostile);
    for (const char* command :
         {"m.gguf", "m.gguf --metadata", "m.gguf --tensors", "m.gguf --get general.name", "m.gguf --get list",
          "check m.gguf", "tensor m.gguf \"$(cat name)\"", "compare m.gguf other.gguf"}) {
        for (const char* format : {"", "--json"}) {
            const std::string shown =
                inspector.shell(fmt::format("\"$0\" {} {} >&2", command, format), {.terminal = true}).err;
            CAPTURE(command, format, shown);
            check_contains(shown, {"[2J"});
            for (std::size_t i = 0; i < shown.size(); ++i) {
                if (shown[i] < ' ' || shown[i] > '~') {
                    REQUIRE((shown[i] == '\n' || shown.compare(i, 2, "\r\n") == 0));
                }
            }
        }
    }
}

TEST_CASE("a leading zero does not make a number octal") {
    const Inspector inspector(sound_model({.type = "Q8_0"}));
    for (Words words :
         {Words{"memory", "m.gguf", "--ctx", "1024"}, Words{"tensor", "m.gguf", "output.weight", "--block", "10"},
          Words{"tensor", "m.gguf", "output.weight", "--bins", "10"}}) {
        const std::string plain = inspector.text(words);
        words.back().insert(0, "0");
        CHECK(inspector.text(words) == plain);
    }
}

TEST_CASE("wrong usage has status 2, and says what is right") {
    const Inspector inspector(sound_model({.type = "Q8_0"}));
    const std::string before = read_file(inspector / "m.gguf");
    for (const auto& [arguments, part] : std::vector<std::pair<Words, std::string>>{
             {{}, "FILE is required"},
             {{"chek", "m.gguf"}, "gguf-inspect [COMMAND] FILE"},
             {{"m.gguf", "--tensor"}, "--tensor"},
             {{"m.gguf", "--get", "a", "--metadata"}, "excludes"},
             {{"m.gguf", "check", "m.gguf"}, "the command comes first"},
             {{"tensor", "m.gguf"}, "gguf-inspect tensor FILE NAME"},
             {{"tensor", "m.gguf", "output.weight", "--values", "4096"}, "4096 weights"},
             {{"tensor", "m.gguf", "output.weight", "--values", "x"}, "'x' is neither"},
             {{"tensor", "m.gguf", "output.weight", "--block", "128"}, "128 blocks"},
             {{"tensor", "m.gguf", "output_norm.weight", "--block", "0"}, "F32 has no blocks"},
             {{"tensor", "m.gguf", "output.weight", "--npy", "m.gguf"}, "must end in .npy"},
             {{"compare", "m.gguf", "m.gguf", "--html", "m.gguf"}, "must end in .html"},
             {{"compare", "m.gguf", "m.gguf", "--max-error", "nan"}, "finite"},
             {{"compare", "m.gguf", "m.gguf", "--max-error", ""}, "after --max-error is empty"},
             {{"compare", "m.gguf", "m.gguf", "--imatrix=", "--json"}, "after --imatrix= is empty"},
             {{"hash", "m.gguf", "--check", ""}, "after --check is empty"},
             {{"m.gguf", "--get", ""}, "after --get is empty"},
             {{"m.gguf", "--tensors", ""}, "after --tensors is empty"},
             {{""}, "first argument is empty"},
             {{"memory", "m.gguf", "--ctx", "0x400"}, "whole number"},
             {{"tensor", "m.gguf", "output.weight", "--block", "-1"}, "whole number"},
         }) {
        check_contains(inspector.text(arguments, 2), {"error: ", part});
    }
    CHECK((read_file(inspector / "m.gguf") == before));
}

}  // namespace
}  // namespace quantlane::test
