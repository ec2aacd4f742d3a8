// Synthetic models and imatrix files for tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf/metadata.h"
#include "formats/gguf/tensor_info.h"

namespace quantlane::test {

// A fresh folder that is removed with its contents.
class TempFolder {
public:
    TempFolder();
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    TempFolder(TempFolder&&) = delete;
    TempFolder& operator=(TempFolder&&) = delete;
    ~TempFolder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Bell-shaped, with standard deviation 0.02. The same on every machine.
std::vector<float> seeded_weights(std::size_t count, std::uint64_t seed);

struct Model {
    Metadata metadata;
    std::vector<TensorInfo> tensors;

    // By tensor name, weights to write in place of the seeded ones. For F32, F16 and BF16 tensors.
    std::map<std::string, std::vector<float>> values;

    Model& add(std::string name, std::vector<std::uint64_t> shape, std::string_view type = "F32");
    TensorInfo& tensor(std::string_view name);

    // A tensor's entry in `values`, which starts as its seeded weights.
    std::vector<float>& weights(std::string_view name);

    // Weights are seeded by the tensor's name. Types other than F32, F16 and BF16 get seeded bytes.
    void write(const std::filesystem::path& path) const;

    // The data is a hole that reads as zeros, so size costs nothing.
    void write_sparse(const std::filesystem::path& path) const;

    // Writes PREFIX-00001-of-0000N.gguf and so on, with this many tensors in each, and returns their paths.
    [[nodiscard]] std::vector<std::filesystem::path> write_shards(const std::filesystem::path& prefix,
                                                                  const std::vector<std::size_t>& counts) const;
};

struct ModelShape {
    std::string architecture = "llama";
    std::uint32_t blocks = 2;
    std::uint32_t row_length = 512;
    std::uint32_t rows = 8;
    std::uint32_t heads = 8;
    std::uint32_t kv_heads = 8;
    std::uint32_t experts = 0;
    bool tied = false;       // No output.weight.
    bool fused_qkv = false;  // attn_qkv in place of attn_q, attn_k and attn_v.
    std::string type = "F32";
};

// A transformer's tensor names and hyperparameters: enough to quantize, not to run. Every matrix has the same shape.
Model make_model(const ModelShape& shape = {});

// Seeded matrices of a few short rows or none, most of which need padding, and a long one now and then.
Model make_tiny_tensors(int count);

using Importances = std::map<std::string, std::vector<float>>;

// Seeded, positive values for each matrix in a block, as calibration would give.
Importances make_importances(const Model& model);

enum class ImatrixFormat : std::uint8_t { gguf, legacy };

void write_imatrix(const std::filesystem::path& path, const Importances& importances,
                   ImatrixFormat format = ImatrixFormat::gguf, std::string_view dataset = "calibration.txt");

}  // namespace quantlane::test
