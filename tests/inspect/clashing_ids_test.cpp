// Type id 42 is TQ2P in some files and Q2_0 in others. Every program must tell them apart, or say that it cannot.
#include <fmt/format.h>

#include "formats/registry.h"
#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

const std::string clashing_tensor = "blk.0.ffn_up.weight";

// It has no key that says which type is meant.
std::string file_with_id_42(const std::vector<std::uint64_t>& shape, const std::string& bytes) {
    Metadata metadata = sound_model({.blocks = 1}).metadata;
    metadata.set("tokenizer.ggml.model", "llama");
    metadata.set_array("tokenizer.ggml.tokens", Words{"<unk>", "<s>", "</s>", "word"});
    return gguf_of(
        {{"token_embd.weight", {512, 4}, 0, bytes_of(seeded_weights(2048, 1))}, {clashing_tensor, shape, 42, bytes}},
        metadata);
}

TEST_CASE("every program tells TQ2P from Q2_0 by size", "[hard-case][row-27]") {
    const std::string name = GENERATE("TQ2P", "Q2_0");
    const std::vector<float> source = seeded_weights(4096, 2);
    const std::vector<std::byte> blocks = encoded(type_named(name), slab_of(source));
    const std::string weights = bytes_of(decoded(type_named(name), blocks));
    const Inspector inspector(file_with_id_42({512, 8}, bytes_of(blocks)));
    CAPTURE(name);

    check_contains(inspector.text({"m.gguf"}), {"1 " + name});
    check_contains(inspector.text({"check", "m.gguf"}), {name, "0 faults, 0 warnings; read 2 of 2"});
    CHECK((inspector.exported(clashing_tensor) == weights));
    check_contains(inspector.text({"memory", "m.gguf", "--json"}), {fmt::to_string(8192 + blocks.size())});
    check_contains(inspector.run_program("vocab_probe", {"m.gguf", "3"}), {"word"});

    // The same bytes as I8, whose size is beyond doubt.
    write_file(inspector / "plain.gguf", gguf_of({{clashing_tensor, {blocks.size()}, 24, bytes_of(blocks)}}));
    const std::string manifest = inspector.text({"hash", "plain.gguf"});
    check_contains(inspector.text({"hash", "m.gguf"}), {manifest.substr(0, manifest.find("plain.gguf"))});

    inspector.run_program("quantize", {"m.gguf", "-o", "floats.gguf", "--type", "F32", "--allow-requantize"});
    check_contains(inspector.text({"compare", "floats.gguf", "m.gguf", "--max-error", "0"}), {name});

    inspector.run_program("gguf-edit", {"m.gguf", "-o", "s.gguf", "--split-max-tensors", "1"});
    inspector.run_program("gguf-edit", {"s-00001-of-00002.gguf", "-o", "merged.gguf", "--merge"});
    for (const char* edited : {"s-00002-of-00002.gguf", "merged.gguf"}) {
        check_contains(inspector.text({"compare", "m.gguf", edited}), {"2 identical"});
    }
}

TEST_CASE("no program decodes id 42 where the sizes leave it open", "[hard-case][row-27]") {
    // With their padding, two rows take 160 bytes both in upstream's Q2_0 and in a fork's.
    const Inspector inspector(file_with_id_42({256, 2}, std::string(160, '\x11')));
    const Words cause{"ambiguous", clashing_tensor};
    check_contains(inspector.text({"m.gguf", "--tensors"}), {"ambiguous (42)", "Q2_0, Q2_0 in groups of 128"});
    for (const Words& command : {Words{"check", "m.gguf"}, Words{"tensor", "m.gguf", clashing_tensor},
                                 Words{"compare", "m.gguf", "m.gguf", "--max-error", "1"}, Words{"hash", "m.gguf"},
                                 Words{"memory", "m.gguf"}}) {
        check_contains(inspector.text(command, 1), cause);
    }
    check_contains(
        inspector.run_program("quantize", {"m.gguf", "-o", "out.gguf", "--type", "F32", "--allow-requantize"}, 1),
        cause);
    check_contains(inspector.run_program("gguf-edit", {"m.gguf", "-o", "out.gguf", "--set", "a:u32=1"}, 1), cause);
    CHECK(!std::filesystem::exists(inspector / "out.gguf"));
    check_contains(inspector.run_program("vocab_probe", {"m.gguf", "3"}), {"word"});  // It needs no tensor.
}

}  // namespace
}  // namespace quantlane::test
