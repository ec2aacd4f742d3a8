#include "tests/support/models.h"
#include "quantizers/random.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <random>
#include <stdexcept>

#include "formats/gguf/keys.h"
#include "formats/gguf/writer.h"
#include "formats/registry.h"

namespace quantlane::test {
namespace {

std::uint64_t seed_of(std::string_view name) {
    std::uint64_t seed = 0;
    for (const unsigned char c : name) {
        seed = seed * 131 + c;
    }
    return seed;
}

std::uint16_t to_f16(float value) {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    const float magnitude = std::fabs(value);
    if (!(magnitude < 65520.0F)) {
        return static_cast<std::uint16_t>(sign | (std::isnan(value) ? 0x7e00 : 0x7c00));
    }
    const int exponent = std::max(std::ilogb(magnitude), -14);
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    return static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + significand));
}

std::string data_of(const Model& model, const TensorInfo& tensor) {
    const std::string_view type = tensor.type->name;
    std::string bytes;
    bytes.reserve(tensor.bytes());
    if (type != "F32" && type != "F16" && type != "BF16") {
        std::mt19937_64 random(seed_of(tensor.name));
        std::generate_n(std::back_inserter(bytes), tensor.bytes(), [&] { return static_cast<char>(random()); });
        return bytes;
    }
    const auto given = model.values.find(tensor.name);
    for (const float weight :
         given != model.values.end() ? given->second : seeded_weights(tensor.weights(), seed_of(tensor.name))) {
        if (type == "F32") {
            gguf::append(bytes, weight);
        } else if (type == "F16") {
            gguf::append(bytes, to_f16(weight));
        } else {
            gguf::append(bytes, static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(weight) >> 16));
        }
    }
    if (bytes.size() != tensor.bytes()) {
        throw std::logic_error("the values do not match the shape of " + tensor.name);
    }
    return bytes;
}

std::vector<TensorInfo> write_header(const Model& model, const std::filesystem::path& path) {
    std::vector<TensorInfo> placed = model.tensors;
    const GgufLayout layout = lay_out_gguf(model.metadata, placed);
    write_file(path, {reinterpret_cast<const char*>(layout.header.data()), layout.header.size()});
    std::filesystem::resize_file(path, layout.file_bytes);
    return placed;
}

void append_legacy_string(std::string& bytes, std::string_view text) {
    gguf::append(bytes, static_cast<std::int32_t>(text.size()));
    bytes += text;
}

// A power of two, so that the means come back exactly.
constexpr std::int32_t calibration_chunks = 4;

std::vector<float> sums_of(std::vector<float> means) {
    for (float& mean : means) {
        mean *= calibration_chunks;
    }
    return means;
}

}  // namespace

TempFolder::TempFolder() {
    std::random_device random;
    do {
        path_ = std::filesystem::temp_directory_path() / fmt::format("quantlane-test-{:08x}", random());
    } while (!std::filesystem::create_directory(path_));
}

TempFolder::~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
    std::string bytes(std::filesystem::file_size(path), '\0');
    std::ifstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.read(bytes.data(), std::ssize(bytes));
    return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
    std::ofstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << bytes << std::flush;
}

std::vector<float> seeded_weights(std::size_t count, std::uint64_t seed) {
    constexpr float deviation_of_sum = 37837;  // Of four uniform 16-bit numbers.
    std::mt19937_64 random(seed);
    std::vector<float> weights(count);
    for (float& weight : weights) {
        const std::uint64_t bits = random();
        const std::uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
        weight = (static_cast<float>(sum) - 2 * 65535.0F) * (0.02F / deviation_of_sum);
    }
    return weights;
}

Model& Model::add(std::string name, std::vector<std::uint64_t> shape, std::string_view type) {
    tensors.push_back({std::move(name), std::move(shape), &type_named(type)});
    return *this;
}

TensorInfo& Model::tensor(std::string_view name) {
    const auto found = std::find_if(tensors.begin(), tensors.end(), [&](const auto& t) { return t.name == name; });
    if (found == tensors.end()) {
        throw std::logic_error(fmt::format("the model has no tensor {}", name));
    }
    return *found;
}

std::vector<float>& Model::weights(std::string_view name) {
    const TensorInfo& info = tensor(name);
    if (!values.contains(info.name)) {
        values[info.name] = seeded_weights(info.weights(), seed_of(name));
    }
    return values[info.name];
}

void Model::write(const std::filesystem::path& path) const {
    const std::vector<TensorInfo> placed = write_header(*this, path);
    std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    for (const TensorInfo& info : placed) {
        file.seekp(static_cast<std::streamoff>(info.offset));
        file << data_of(*this, info);
    }
    file.flush();
}

void Model::write_sparse(const std::filesystem::path& path) const {
    write_header(*this, path);
}

std::vector<std::filesystem::path> Model::write_shards(const std::filesystem::path& prefix,
                                                       const std::vector<std::size_t>& counts) const {
    std::vector<std::filesystem::path> paths;
    auto next = tensors.begin();
    for (const std::size_t count : counts) {
        const auto end = next + static_cast<std::ptrdiff_t>(count);
        Model shard{paths.empty() ? metadata : Metadata(), {next, end}, values};
        next = end;
        shard.metadata.set(keys::split_index, static_cast<std::uint16_t>(paths.size()));
        shard.metadata.set(keys::split_count, static_cast<std::uint16_t>(counts.size()));
        shard.metadata.set(keys::split_tensor_count, static_cast<std::int32_t>(tensors.size()));
        paths.emplace_back(fmt::format("{}-{:05}-of-{:05}.gguf", prefix.string(), paths.size() + 1, counts.size()));
        shard.write(paths.back());
    }
    return paths;
}

Model make_tiny_tensors(int count) {
    Random random(3);
    Model model;
    for (int i = 0; i < count; ++i) {
        const std::uint64_t rows = i % 100 == 99 ? 700 : random.bits() % 60;
        model.add(fmt::format("blk.0.adapter.{:04}.weight", i), {32, rows}, "F16");
    }
    return model;
}

Model make_model(const ModelShape& shape) {
    Model model;
    const auto set = [&](std::string_view key, auto value) {
        model.metadata.set(fmt::format("{}.{}", shape.architecture, key), value);
    };
    model.metadata.set(keys::architecture, shape.architecture);
    set("block_count", shape.blocks);
    set("context_length", std::uint32_t{512});
    set("embedding_length", shape.row_length);
    set("feed_forward_length", shape.row_length);
    set("attention.head_count", shape.heads);
    set("attention.head_count_kv", shape.kv_heads);
    set("attention.layer_norm_epsilon", 1e-5F);
    set("attention.layer_norm_rms_epsilon", 1e-5F);
    if (shape.experts > 0) {
        set("expert_count", shape.experts);
        set("expert_used_count", std::uint32_t{1});
    }

    const std::vector<std::uint64_t> matrix{shape.row_length, shape.rows};
    const std::vector<std::string_view> attention = shape.fused_qkv
                                                        ? std::vector<std::string_view>{"qkv", "output"}
                                                        : std::vector<std::string_view>{"q", "k", "v", "output"};
    model.add("token_embd.weight", matrix, shape.type);
    for (std::uint32_t block = 0; block < shape.blocks; ++block) {
        model.add(fmt::format("blk.{}.attn_norm.weight", block), {shape.row_length});
        for (const std::string_view part : attention) {
            model.add(fmt::format("blk.{}.attn_{}.weight", block, part), matrix, shape.type);
        }
        model.add(fmt::format("blk.{}.ffn_norm.weight", block), {shape.row_length});
        if (shape.experts > 0) {
            model.add(fmt::format("blk.{}.ffn_gate_inp.weight", block), {shape.row_length, shape.experts});
        }
        for (const std::string_view part : {"gate", "up", "down"}) {
            if (shape.experts > 0) {
                model.add(fmt::format("blk.{}.ffn_{}_exps.weight", block, part),
                          {shape.row_length, shape.rows, shape.experts}, shape.type);
            } else {
                model.add(fmt::format("blk.{}.ffn_{}.weight", block, part), matrix, shape.type);
            }
        }
    }
    model.add("output_norm.weight", {shape.row_length});
    if (!shape.tied) {
        model.add("output.weight", matrix, shape.type);
    }
    return model;
}

Importances make_importances(const Model& model) {
    Importances importances;
    for (const TensorInfo& tensor : model.tensors) {
        if (tensor.name.starts_with("blk.") && tensor.shape.size() > 1 && tensor.weights() > 0) {
            std::vector<float> values = seeded_weights(tensor.weights() / tensor.extent(1), ~seed_of(tensor.name));
            for (float& value : values) {
                value = 0.1F + 2500 * value * value;
            }
            importances[tensor.name] = std::move(values);
        }
    }
    return importances;
}

void write_imatrix(const std::filesystem::path& path, const Importances& importances, ImatrixFormat format,
                   std::string_view dataset) {
    if (format == ImatrixFormat::legacy) {
        std::string bytes;
        gguf::append(bytes, static_cast<std::int32_t>(importances.size()));
        for (const auto& [name, means] : importances) {
            append_legacy_string(bytes, name);
            gguf::append(bytes, calibration_chunks);
            gguf::append(bytes, static_cast<std::int32_t>(means.size()));
            for (const float sum : sums_of(means)) {
                gguf::append(bytes, sum);
            }
        }
        gguf::append(bytes, calibration_chunks);
        append_legacy_string(bytes, dataset);
        write_file(path, bytes);
        return;
    }
    Model file;
    file.metadata.set("general.type", "imatrix");
    file.metadata.set_array("imatrix.datasets", std::vector{dataset});
    file.metadata.set("imatrix.chunk_count", std::uint32_t{calibration_chunks});
    file.metadata.set("imatrix.chunk_size", std::uint32_t{1});
    for (const auto& [name, means] : importances) {
        file.add(name + ".in_sum2", {means.size()}).add(name + ".counts", {1});
        file.values[name + ".in_sum2"] = sums_of(means);
        file.values[name + ".counts"] = {calibration_chunks};
    }
    file.write(path);
}

}  // namespace quantlane::test
