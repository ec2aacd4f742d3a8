// Prints a row for each C call, beside ggml's or the system's. Usage: bench_calls PEER_FOLDER MODEL
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "bench/ggml_peer.h"
#include "bench/stopwatch.h"
#include "capi/quantlane.h"
#include "formats/gguf/reader.h"
#include "formats/registry.h"
#include "quantizers/random.h"

namespace quantlane {
namespace {

constexpr std::size_t length = 4096;
constexpr std::size_t rows = 2048;
constexpr std::size_t count = rows * length;

void must(quantlane_status status) {
    if (status != QUANTLANE_OK) {
        throw std::runtime_error(quantlane_last_error());
    }
}

// Each job makes `calls` calls. The row is bold if ours takes more than `limit` times the other's time.
void print_row(std::string_view call, std::string_view other, double limit, std::size_t calls, const auto& our_job,
               const auto& other_job) {
    const auto [ours, others] = medians_in_turn(21, our_job, other_job);
    const double ratio = ours / others;
    const double microseconds = 1e6 * ours / static_cast<double>(calls);
    fmt::print("| {0} | {1} | {2}{3:.{4}f} ({5:#.2g}){2} |\n", call, other, ratio > limit ? "**" : "", microseconds,
               microseconds < 100 ? 3 : 0, ratio);
}

void each_row(const auto& job) {
    for (std::size_t row = 0; row < rows; ++row) {
        job(row);
    }
}

void print_encode_row(const GgmlPeer& peer, const TensorType& type, std::span<const float> values) {
    std::vector<std::byte> blocks(type.bytes_for(count));
    print_row(
        fmt::format("encode {}", type.name), "ggml", 1, 1,
        [&] { must(quantlane_encode(type.id, values.data(), rows, length, nullptr, blocks.data())); },
        [&] { peer.encode(type, values, length, {}, blocks); });
}

void print_decode_row(const GgmlPeer& peer, const TensorType& type, std::span<const float> values) {
    std::vector<std::byte> blocks(type.bytes_for(count));
    must(quantlane_encode(type.id, values.data(), rows, length, nullptr, blocks.data()));
    const std::string name = peer.function<const char*(std::uint32_t)>("ggml_type_name")(type.id);
    const auto decode = peer.function<void(const void*, float*, std::int64_t)>(
        type.is_quantized() ? "dequantize_row_" + name
                            : fmt::format("ggml_{}_to_fp32_row", name == "f16" ? "fp16" : name));
    const std::size_t row_bytes = type.bytes_for(length);
    std::vector<float> decoded(length);
    print_row(
        fmt::format("decode {}, a row", type.name), "ggml", 1, rows,
        [&] {
            each_row(
                [&](auto row) { must(quantlane_decode(type.id, &blocks[row * row_bytes], length, decoded.data())); });
        },
        [&] { each_row([&](auto row) { decode(&blocks[row * row_bytes], decoded.data(), length); }); });
}

// ggml lacks TQ{K}P, but its TQ2_0 has the layout of TQ1P.
void print_product_rows(const GgmlPeer& cpu, std::span<const float> values) {
    const std::size_t row_bytes = quantlane_row_bytes(QUANTLANE_TQ1P, length);
    std::vector<std::byte> weights(rows * row_bytes);
    std::vector<std::byte> vector(quantlane_row_bytes(QUANTLANE_Q8_K, length));
    std::vector<float> results(rows);
    must(quantlane_encode(QUANTLANE_TQ1P, values.data(), rows, length, nullptr, weights.data()));

    cpu.function<void()>("ggml_cpu_init")();
    const auto round = cpu.function<void(const float*, void*, std::int64_t)>("quantize_row_q8_K");
    print_row(
        "encode Q8_K, a row", "ggml", 1, rows,
        [&] {
            each_row([&](auto row) {
                must(quantlane_encode(QUANTLANE_Q8_K, &values[row * length], 1, length, nullptr, vector.data()));
            });
        },
        [&] { each_row([&](auto row) { round(&values[row * length], vector.data(), length); }); });

    using Dot = void(int length, float*, std::size_t, const void*, std::size_t, const void*, std::size_t, int rows);
    const auto dot = cpu.function<Dot>("ggml_vec_dot_tq2_0_q8_K");
    const auto their_dots = [&] {
        each_row([&](auto row) { dot(length, &results[row], 0, &weights[row * row_bytes], 0, vector.data(), 0, 1); });
    };
    print_row(
        "dot TQ1P", "ggml's TQ2_0", 1, rows,
        [&] {
            each_row([&](auto row) {
                must(quantlane_dot(QUANTLANE_TQ1P, &weights[row * row_bytes], QUANTLANE_Q8_K, vector.data(), length,
                                   &results[row]));
            });
        },
        their_dots);
    print_row(
        "multiply TQ1P", "ggml's TQ2_0", 1, 1,
        [&] {
            must(quantlane_multiply(QUANTLANE_TQ1P, weights.data(), rows, QUANTLANE_Q8_K, vector.data(), 1, length,
                                    results.data()));
        },
        their_dots);
}

void print_file_rows(const GgmlPeer& peer, const char* path) {
    struct OpenOptions {
        bool header_only = true;
        void* context = nullptr;
    };
    const auto open = peer.function<void*(const char*, OpenOptions)>("gguf_init_from_file");
    const auto close = peer.function<void(void*)>("gguf_free");
    quantlane_file* file = nullptr;
    print_row(
        "open and close", "ggml", 1, 1,
        [&] {
            must(quantlane_open(path, &file));
            quantlane_close(file);
        },
        [&] { close(open(path, {})); });

    must(quantlane_open(path, &file));
    std::vector<quantlane_tensor> tensors(quantlane_tensor_count(file));
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        must(quantlane_tensor_at(file, index, &tensors[index]));
    }
    const auto largest = std::ranges::max_element(tensors, {}, &quantlane_tensor::bytes);
    std::vector<std::byte> bytes(largest->bytes);
    const InputFile plain(path);
    const std::uint64_t offset = read_gguf(plain).tensors.at(largest - tensors.begin()).offset;
    print_row(
        fmt::format("read_rows, {} MB", bytes.size() / 1'000'000), "pread", 1.5, 1,
        [&] { must(quantlane_read_rows(file, largest - tensors.begin(), 0, largest->rows, bytes.data())); },
        [&] { plain.read(offset, bytes); });
    quantlane_close(file);
}

void print_rows(const char* peer_folder, const char* model) {
    const GgmlPeer peer(peer_folder);
    Random random(1);
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return random.normal(); });
    // ggml's quickest encoders, and one that searches. The encoders table has the others.
    for (const char* type : {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "TQ1_0", "TQ2_0", "Q3_K", "F16", "BF16"}) {
        print_encode_row(peer, type_named(type), values);
    }
    for (const TensorType& type : tensor_types) {
        if ((type.is_quantized() || type.name.ends_with("F16")) && GgmlPeer::knows(type) && type.name != "Q8_1") {
            print_decode_row(peer, type, values);
        }
    }
    print_product_rows(GgmlPeer(peer_folder, "libggml-cpu.so"), values);
    print_file_rows(peer, model);
}

}  // namespace
}  // namespace quantlane

int main(int argc, char** argv) try {
    if (argc != 3) {
        throw std::invalid_argument("usage: bench_calls PEER_FOLDER MODEL");
    }
    quantlane::print_rows(argv[1], argv[2]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
