// A safetensors file alone, or in a checkpoint with its JSON files, up to the reading of every tensor.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "formats/safetensors.h"
#include "lib/common/text.h"
#include "lib/import/open_source.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/targets.h"
#include "tests/support/checkpoints.h"

namespace quantlane::fuzz {
namespace {

constexpr const char* weights_file = "model.safetensors";

// From lines of "NAME DTYPE EXTENT...". A mutated header would hardly ever have offsets that agree with its shapes.
std::string safetensors_from_lines(std::string_view lines) {
    constexpr std::uint64_t most_bytes = 1 << 14;
    std::string header = R"({"__metadata__": {})";
    std::uint64_t end = 0;
    for (const std::string_view line : split(lines, '\n')) {
        const std::vector<std::string_view> words = split(line, ' ');
        if (words.size() < 2) {
            continue;
        }
        const std::string_view dtype = words[1];
        std::uint64_t bytes = 1;
        for (const int bits : {16, 32, 64}) {
            bytes = dtype.ends_with(std::to_string(bits)) ? bits / 8 : bytes;
        }
        for (const std::string_view extent : std::span(words).subspan(2)) {
            bytes *= parse_number<std::uint64_t>(extent).value_or(0);
        }
        bytes = std::min(bytes, most_bytes - end);
        header += fmt::format(R"(,"{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", words[0], dtype,
                              fmt::join(std::span(words).subspan(2), ","), end, end + bytes);
        end += bytes;
    }
    return test::safetensors_file(header + "}", std::string(end, '\x38'));
}

void read_every_tensor(const Source& source) {
    for (std::size_t i = 0; i < source.tensors().size(); ++i) {
        const TensorInfo& tensor = source.tensors()[i];
        // In two pieces, so that one starts within a row.
        const std::uint64_t cut = tensor.type->bytes_for(tensor.weights() / 3);
        std::vector<std::byte> start(cut);
        std::vector<std::byte> rest(tensor.bytes() - cut);
        source.read(i, cut, rest);
        source.read(i, 0, start);
    }
}

void run_safetensors(std::string_view input) {
    Parts files = parts_of(input);
    if (const auto lines = files.extract("tensors")) {
        files[weights_file] = safetensors_from_lines(lines.mapped());
    }
    files.try_emplace(weights_file, input);
    if (files.contains("config.json")) {
        files.try_emplace("tokenizer.model", test::sentencepiece_model({{"a"}}));
        read_every_tensor(*open_source(as_folder(files)));
        return;
    }
    const std::filesystem::path path = as_folder(files) / weights_file;
    const InputFile file(path);
    for (const SafetensorsEntry& entry : read_safetensors(file)) {
        expect(entry.offset <= file.size() && entry.bytes <= file.size() - entry.offset, "a tensor is in its file");
    }
    read_every_tensor(*open_source(path));
}

std::string checkpoint_seed(test::Checkpoint checkpoint, const test::Members& settings = {}, bool with_index = false) {
    for (const auto& [key, value] : settings) {
        checkpoint.config[key] = value;
    }
    Parts parts{{"config.json", test::json_object(checkpoint.config)}};
    test::Members places;
    for (const auto& [name, tensor] : checkpoint.tensors) {
        parts["tensors"] += fmt::format("{} {} {}\n", name, tensor.dtype, fmt::join(tensor.shape, " "));
        places[name] = test::json_string(weights_file);
    }
    if (with_index) {
        parts["model.safetensors.index.json"] = test::json_object({{"weight_map", test::json_object(places)}});
    }
    return input_of(parts);
}

std::vector<std::string> safetensors_seeds() {
    const test::CheckpointShape dense{
        .blocks = 1, .width = 8, .inner = 3, .heads = 2, .kv_heads = 1, .vocabulary = 2, .dtype = "BF16"};
    test::CheckpointShape sparse = dense;
    sparse.experts = 2;
    test::Checkpoint fp8 = test::make_llama(dense);
    fp8.tensors["model.layers.0.self_attn.q_proj.weight"].dtype = "F8_E4M3";
    fp8.add("model.layers.0.self_attn.q_proj.weight_scale_inv", {3, 2}, "F32");
    return {
        test::safetensors_file(R"({"a":{"dtype":"F16","shape":[2,1],"data_offsets":[0,4]}})", "1234"),
        test::safetensors_file("{\n\t\"__metadata__\": {\"k\": [null, true, -1.5e3, \"\\ud83d\\ude00\"]},\r\n"
                               R"("b":{"dtype":"F64","shape":[],"data_offsets":[0,8]}}  )",
                               "12345678"),
        input_of(
            {{"tensors", "double_blocks.0.img_attn.proj.weight F32 2 2\nsteps I64 1\nconv.weight BF16 2 1 1 3 3\n"}}),
        input_of({{"tensors",
                   "a.weight F8_E5M2 3 5\na.weight_scale F32 3 1\na.input_scale F32\nb.weight F8_E4M3 2 3 3\n"
                   "b.scale_weight BF16 2 1 1\n"}}),
        checkpoint_seed(test::make_gpt2(dense)),
        checkpoint_seed(test::make_llama(dense), {{"rope_scaling", R"({"rope_type": "llama3", "factor": 8,
            "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 64})"}},
                        true),
        checkpoint_seed(test::make_llama(sparse)),
        checkpoint_seed(test::make_qwen2(dense), {{"rope_scaling", R"({"type": "yarn", "factor": 4,
            "original_max_position_embeddings": 128})"}}),
        checkpoint_seed(test::make_qwen3(sparse)),
        checkpoint_seed(test::make_gemma3(dense), {{"rope_scaling", R"({"rope_type": "linear", "factor": 8})"}}),
        checkpoint_seed(test::make_phi3(dense),
                        {{"original_max_position_embeddings", "64"},
                         {"rope_scaling", R"({"type": "longrope", "short_factor": [1, 1.5], "long_factor": [2, 3]})"}}),
        checkpoint_seed(fp8, {{"quantization_config", R"({"quant_method": "fp8", "weight_block_size": [3, 4]})"}}),
        checkpoint_seed(fp8, {{"quantization_config", R"({"quant_method": "compressed-tensors", "config_groups":
            {"g": {"weights": {"strategy": "block", "block_structure": [3, 4]}}}})"}}),
    };
}

}  // namespace

const Target safetensors_target{"safetensors", run_safetensors, safetensors_seeds};

}  // namespace quantlane::fuzz
