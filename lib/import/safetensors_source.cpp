#include "lib/import/safetensors_source.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/split.h"
#include "formats/registry.h"
#include "lib/common/word_list.h"
#include "lib/import/fp8.h"
#include "lib/source/diffusion_families.h"

namespace quantlane {
namespace {

using checkpoint::StoredTensor;

constexpr std::size_t most_stored_dimensions = 5;

// A second copy of the denoiser, averaged during training. No runtime reads it.
constexpr std::string_view training_copy_prefix = "model_ema.";

// Integers in a weight, or a matrix of bytes, are codes of another quantization scheme.
bool may_hold_codes(const StoredTensor& tensor) {
    return tensor.name.find("weight") != std::string::npos ||
           (has_word("I8 U8", tensor.dtype) && tensor.shape.size() > 1);
}

// GGUF has no unsigned type, so bytes such as those of an embedded tokenizer become I8. StoredTensor::type() refuses
// the integers that are left.
const TensorType& gguf_type_of(const StoredTensor& tensor) {
    if (tensor.dtype == "F64") {
        return type_named("F32");
    }
    if (has_word("I8 I16 I32 I64 U8 BOOL", tensor.dtype) && !may_hold_codes(tensor)) {
        return type_named(has_word("U8 BOOL", tensor.dtype) ? "I8" : std::string_view(tensor.dtype));
    }
    return tensor.type();
}

TensorInfo info_of(const StoredTensor& tensor) {
    if (tensor.shape.size() > most_stored_dimensions) {
        tensor.refuse(
            fmt::format("it has {} dimensions, and runtimes take {}", tensor.shape.size(), most_stored_dimensions),
            "reshape or remove the tensor");
    }
    TensorInfo info{tensor.name, {tensor.shape.rbegin(), tensor.shape.rend()}, &gguf_type_of(tensor)};
    if (info.shape.empty()) {
        info.shape = {1};
    }
    return info;
}

void read_narrowed(const StoredTensor& tensor, std::uint64_t first, std::span<std::byte> floats) {
    std::vector<double> wide(floats.size() / sizeof(float));
    tensor.file->read(tensor.offset + first * sizeof(double), std::as_writable_bytes(std::span(wide)));
    for (std::size_t i = 0; i < wide.size(); ++i) {
        const auto narrow = static_cast<float>(wide[i]);
        std::memcpy(&floats[i * sizeof narrow], &narrow, sizeof narrow);
    }
}

}  // namespace

SafetensorsSource::SafetensorsSource(const std::filesystem::path& path) {
    checkpoint::StoredTensors by_name;
    for (const std::filesystem::path& name : shards_implied_by(path)) {
        const InputFile& file = files_.emplace_back(name);
        for (const SafetensorsEntry& entry : read_safetensors(file)) {
            const StoredTensor tensor{entry, &file};
            if (entry.name.starts_with(training_copy_prefix)) {
                ++left_out_;
            } else if (const auto [first, added] = by_name.try_emplace(entry.name, tensor); !added) {
                tensor.refuse("it is also in " + first->second.file->path().string(),
                              "download all shards from one revision of the model");
            }
        }
    }
    checkpoint::attach_scales(by_name);
    for (auto& [name, tensor] : by_name) {
        tensors_.push_back(info_of(tensor));
        stored_.push_back(std::move(tensor));
    }
    if (const DiffusionFamily* family = detect_diffusion_family(tensors_)) {
        metadata_.set(keys::architecture, family->name);
    }
}

std::vector<std::filesystem::path> SafetensorsSource::files() const {
    return paths_of(files_);
}

std::vector<std::string> SafetensorsSource::notices() const {
    if (left_out_ == 0) {
        return {};
    }
    return {
        fmt::format("{}* serves only training and is left out: {} of the tensors", training_copy_prefix, left_out_)};
}

void SafetensorsSource::read(std::size_t tensor, std::uint64_t offset, std::span<std::byte> bytes) const {
    if (stored_[tensor].dtype == "F64") {
        read_narrowed(stored_[tensor], offset / sizeof(float), bytes);
    } else {
        stored_[tensor].read(offset, bytes);
    }
}

}  // namespace quantlane
