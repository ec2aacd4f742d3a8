#include "tests/docs/example_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/gguf/reader.h"
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"
#include "tests/support/process.h"

namespace quantlane::test {
namespace {

// Large enough for the token ids that the pages decode.
constexpr std::uint64_t example_tokens = 30'000;

constexpr const char* derive_the_rest = R"(
    copy() { for name in "${@:2}"; do cp -r "$1" "$name"; done; }
    quantize checkpoint --type f16 -o model-F16.gguf
    quantize checkpoints/gpt2 --type f16 -o gpt2-F16.gguf
    quantize model-F16.gguf --type q4_k_m,tq3p
    quantize gpt2-F16.gguf --type tq3p
    quantize gpt2-F16.gguf --type q4_k_m --tensor-type attn_output=q3_k # So that a limit on the error fails.
    quantize model-F16.gguf --calibrate text.txt --save-imatrix imatrix.gguf
    quantize model-F16.gguf --type iq3_xxs --imatrix imatrix.gguf
    quantize model-F16.gguf --type q4_k_m --split-count 3 -o parts.gguf
    quantize narrow-gpt2 --type f16 -o gpt-2.gguf
    quantize narrow-llama --type f16 -o llama-spm.gguf
    quantize vit.safetensors --type f16 -o flux1-dev-F16.gguf --override-kv general.architecture=str:flux
    gguf-edit gpt-2.gguf -o other-eos.gguf --set tokenizer.ggml.eos_token_id:u32=198
    rm -r narrow-gpt2 narrow-llama
    copy model-F16.gguf finetune-F16.gguf
    copy model-Q4_K_M.gguf smol.gguf published-Q3_K_XL.gguf bad.gguf damaged/smol.gguf
    copy gpt2-F16.gguf distilgpt2-F16.gguf
    copy gpt-2.gguf starcoder.gguf
    copy imatrix.gguf prose.gguf code.gguf
    copy text.txt wiki.txt
    copy vit.safetensors sd3.5_medium.safetensors sd3.5_large.safetensors
)";

Checkpoint with_sentencepiece(Checkpoint model) {
    std::vector<Piece> pieces{{"<unk>", 0, 2}, {"<s>", 0, 3}, {"</s>", 0, 3}};
    for (int byte = 0; byte < 256; ++byte) {
        pieces.push_back({fmt::format("<0x{:02X}>", byte), 0, 6});
    }
    model.tokenizer.clear();
    model.files["tokenizer.model"] = sentencepiece_model(pieces);
    return model;
}

// The scale of a block becomes NaN.
void damage(const std::filesystem::path& path) {
    const GgufHeader header = read_gguf(InputFile(path));
    const auto tensor = std::ranges::find(header.tensors, "blk.0.ffn_up.weight", &TensorInfo::name);
    write_file(path, read_file(path).replace(tensor->offset, 2, "\xff\x7f"));
}

}  // namespace

void write_example_files(const std::filesystem::path& folder) {
    const CheckpointShape usual{.blocks = 1, .width = 256, .inner = 256};
    const CheckpointShape narrow{.blocks = 1, .width = 8, .inner = 8, .heads = 2, .vocabulary = example_tokens};
    make_llama(usual).write(folder / "checkpoint");
    make_gpt2(usual).write(folder / "checkpoints/gpt2");
    make_gpt2(narrow).write(folder / "narrow-gpt2");
    with_sentencepiece(make_llama(narrow)).write(folder / "narrow-llama");

    Checkpoint image_model;
    image_model.add("blocks.0.attn.qkv.weight", {24, 256}, "BF16");
    image_model.write(folder / "image");
    std::filesystem::rename(folder / "image/model.safetensors", folder / "vit.safetensors");

    std::string text;
    for (int number = 0; text.size() < 600; ++number) {
        text += fmt::format("Line {} of a short text.\n", number);
    }
    write_file(folder / "text.txt", text);
    std::filesystem::create_directory(folder / "damaged");

    const std::string script = fmt::format("PATH=$0:$PATH {}", derive_the_rest);
    const ProcessResult result = run({"bash", "-ec", script, QUANTLANE_BIN_DIR}, {.folder = folder});
    INFO(result.err);
    REQUIRE(result.status == 0);
    damage(folder / "bad.gguf");
    damage(folder / "damaged/smol.gguf");
}

}  // namespace quantlane::test
