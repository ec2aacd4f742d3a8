#include "lib/gpu_check/type_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>

#include "formats/registry.h"
#include "quantizers/gpu/gpu_codec.h"
#include "quantizers/gpu/gpu_matrix.h"
#include "quantizers/random.h"

namespace quantlane {
namespace {

enum class Importance : std::uint8_t { none, uneven, even_columns_only };

struct Case {
    std::string_view source_type;
    Effort effort;
    Importance importance;
    std::uint64_t row_blocks;
    std::uint64_t rows;         // In each expert.
    std::uint64_t first_block;  // Blocks here are 256 weights, which suits every type.
    std::uint64_t blocks;
};

constexpr std::array cases{
    Case{"F16", Effort::normal, Importance::uneven, 3, 5, 4,
         37},  // From inside a row of one expert to inside a row of the third.
    Case{"BF16", Effort::normal, Importance::none, 1, 1, 0, 33},            // One more than a team.
    Case{"F32", Effort::fast, Importance::even_columns_only, 1, 2, 1, 31},  // One less, and many experts.
    Case{"F16", Effort::thorough, Importance::uneven, 40, 1, 9, 2},         // Less than a row.
    Case{"F32", Effort::fast, Importance::none, 1, 1, 0, 1},
};

std::vector<std::byte> stored_as(const TensorType& type, std::span<const float> weights) {
    std::vector<std::byte> bytes(type.bytes_for(weights.size()));
    encode(type, {&type_named("F32"), std::as_bytes(weights)}, bytes, fastest_backend());
    return bytes;
}

std::vector<std::byte> make_source(const TensorType& type, std::size_t count, Random& random) {
    std::vector<float> weights(count);
    for (std::size_t i = 0; i < count; ++i) {
        // Among ordinary blocks are some of zeros, some near underflow, and some ruled by an outlier.
        constexpr std::array sizes{0.02F, 0.02F, 0.0F, 0.02F, 1e-6F, 0.02F, 1e-4F};
        weights[i] = i % (256 * sizes.size()) == 1600 ? -50 : sizes.at(i / 256 % sizes.size()) * random.student_t(5);
        // Others are large in their odd columns only. With no importance there, they need the second attempt.
        weights[i] *= i / 256 % sizes.size() == 3 ? static_cast<float>(1000 * (i % 2)) : 1;
    }
    return stored_as(type, weights);
}

std::vector<float> make_importance(std::size_t count, Importance kind, Random& random) {
    std::vector<float> importance(kind == Importance::none ? 0 : count);
    for (std::size_t i = 0; i < importance.size(); ++i) {
        importance[i] = kind == Importance::uneven ? std::exp(3 * random.normal()) : static_cast<float>(1 - i % 2);
    }
    return importance;
}

// Repeats the slab's bytes until there are `weights` weights.
gpu::Encoded encode_on(gpu::GpuCodec& codec, const TensorType& type, Slab slab, std::uint64_t weights, Effort effort) {
    const std::span<std::byte> pinned = codec.source_buffer(slab.type->bytes_for(weights));
    for (std::size_t done = 0; done < pinned.size(); done += slab.bytes.size()) {
        std::copy_n(slab.bytes.begin(), std::min(slab.bytes.size(), pinned.size() - done), &pinned[done]);
    }
    slab.bytes = pinned;
    codec.start_encoding(type, slab, effort);
    return codec.finish_encoding();
}

bool encodes_alike(gpu::Device& device, const TensorType& type, const Case& test, Backend backend, Random& random) {
    const TensorType& source_type = type_named(test.source_type);
    const std::uint64_t weights = 256 * test.blocks;
    const std::uint64_t experts = gpu::divide_up(test.first_block + test.blocks, test.row_blocks * test.rows);
    const std::vector<std::byte> source = make_source(source_type, weights, random);
    const std::vector<float> importance = make_importance(256 * test.row_blocks * experts, test.importance, random);
    const Slab slab{&source_type,          source, importance, 256 * test.row_blocks, 256 * test.row_blocks * test.rows,
                    256 * test.first_block};

    std::vector<std::byte> expected(type.bytes_for(weights));
    const RoundTrip on_cpu = encode(type, slab, expected, backend, test.effort);
    gpu::GpuCodec codec(device, gpu::Footprint::of(type, slab, weights));
    const gpu::Encoded on_gpu = encode_on(codec, type, slab, weights, test.effort);
    // The sums are added in another order.
    const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-3 * b; };
    return on_gpu.passed && std::ranges::equal(on_gpu.blocks, expected) &&
           near(on_gpu.squared_error, on_cpu.squared_error) && near(on_gpu.squared_source, on_cpu.squared_source);
}

// Random bytes reach every code. Some scales are then NaN, whose bits are each machine's own.
bool decodes_alike(gpu::Device& device, const TensorType& type, Backend backend, Random& random) {
    const std::size_t block_count = type.is_quantized() ? 67 : 9001;
    std::vector<std::byte> blocks(block_count * type.block_bytes);
    std::ranges::generate(blocks, [&] { return static_cast<std::byte>(random.bits()); });
    std::vector<float> on_cpu(block_count * type.block_weights);
    std::vector<float> on_gpu(on_cpu.size());
    decode(type, blocks, on_cpu, backend);
    gpu::GpuCodec(device, {on_gpu.size() * sizeof(float), blocks.size()}).decode(type, blocks, on_gpu);
    return std::ranges::equal(on_cpu, on_gpu, [](float a, float b) {
        return std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b) || (std::isnan(a) && std::isnan(b));
    });
}

// Three bands of rows and two batches of vectors, the last of each short. Rounding both factors to F16 costs up to
// 2^-10 of a term.
bool multiplies_alike(gpu::Device& device, const TensorType& type, Backend backend, Random& random) {
    constexpr std::size_t length = 256;
    constexpr std::size_t rows = 19;
    constexpr std::size_t vectors = 65;
    const auto make_rows = [&](const TensorType& as, std::size_t count, std::vector<float>& values) {
        values.resize(count * length);
        std::ranges::generate(values, [&] { return random.normal(); });
        std::vector<std::byte> blocks(as.bytes_for(values.size()));
        encode(as, {&type_named("F32"), std::as_bytes(std::span(values))}, blocks, backend, Effort::fast);
        decode(as, blocks, values, backend);
        return blocks;
    };
    std::vector<float> w;
    std::vector<float> x;
    const std::vector<std::byte> weights = make_rows(type, rows, w);
    const std::vector<std::byte> activations = make_rows(type_named("Q8_0"), vectors, x);
    std::vector<float> on_gpu(rows * vectors);
    gpu::GpuMatrix(device, {&type, weights, length}, 8 * length)
        .multiply({&type_named("Q8_0"), activations, length}, on_gpu);
    for (std::size_t place = 0; place < on_gpu.size(); ++place) {
        double error = on_gpu[place];
        double magnitude = 0;
        for (std::size_t i = 0; i < length; ++i) {
            const double term = double{w[place % rows * length + i]} * x[place / rows * length + i];
            error -= term;
            magnitude += std::abs(term);
        }
        if (std::abs(error) > 1e-3 * magnitude) {
            return false;
        }
    }
    return true;
}

}  // namespace

std::vector<std::string> compare_with_cpu(gpu::Device& device, const TensorType& type, Backend backend) {
    Random random(type.id);
    std::vector<std::string> differences;
    if (!decodes_alike(device, type, backend, random)) {
        differences.emplace_back("decoding");
    }
    try {
        if (type.planes > 0 && !multiplies_alike(device, type, backend, random)) {
            differences.emplace_back("the product");
        }
    } catch (const std::runtime_error& error) {
        differences.push_back(fmt::format("the product ({})", error.what()));
    }
    for (std::size_t index = 0; index < cases.size() && can_encode(type); ++index) {
        try {
            if (!encodes_alike(device, type, cases.at(index), backend, random)) {
                differences.push_back(fmt::format("case {}", index));
            }
        } catch (const gpu::DeviceError& error) {
            differences.push_back(fmt::format("case {} ({})", index, error.what()));
        }
    }
    return differences;
}

double time_kernel(gpu::Device& device, const TensorType& type, std::uint64_t weights) {
    constexpr std::uint64_t row_length = 4096;
    constexpr int launches = 5;
    Random random(1);
    std::vector<float> rows(64 * row_length);
    std::ranges::generate(rows, [&] { return 0.02F * random.student_t(8); });
    const std::vector<std::byte> source = stored_as(type_named("F16"), rows);
    const std::vector<float> importance = make_importance(row_length, Importance::uneven, random);
    const Slab slab{&type_named("F16"), source, importance, row_length, weights};
    gpu::GpuCodec codec(device, gpu::Footprint::of(type, slab, weights));
    encode_on(codec, type, slab, weights, Effort::normal);

    const auto start = std::chrono::steady_clock::now();
    codec.repeat_kernel(launches);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    return static_cast<double>(launches * weights) / time.count();
}

}  // namespace quantlane
