#include "lib/plan/output_metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "formats/gguf/alignment.h"
#include "formats/gguf/type_ids.h"

namespace quantlane {
namespace {

// As llama-quantize does, puts the key last even if it exists. Without a value, only removes it.
template <class T>
void renew(Metadata& metadata, std::string_view key, const std::optional<T>& value) {
    metadata.erase(key);
    if (value) {
        metadata.set(key, *value);
    }
}

template <class T>
std::optional<T> only_if(bool condition, T value) {
    return condition ? std::optional<T>(std::move(value)) : std::nullopt;
}

// Folders would make the output depend on where its inputs lay. A recorded path may come from Windows.
std::string base_name(const std::string& path) {
    return path.substr(path.find_last_of("/\\") + 1);
}

void describe_imatrix(Metadata& metadata, const Imatrix& imatrix) {
    const std::string dataset = imatrix.datasets.empty() ? "" : base_name(imatrix.datasets.front());
    renew(metadata, "quantize.imatrix.file", std::optional(imatrix.path.filename().string()));
    renew(metadata, "quantize.imatrix.dataset", only_if(!dataset.empty(), dataset));
    renew(metadata, "quantize.imatrix.entries_count",
          std::optional(static_cast<std::uint32_t>(imatrix.entries.size())));
    renew(metadata, "quantize.imatrix.chunks_count", only_if(imatrix.chunk_count > 0, imatrix.chunk_count));
}

}  // namespace

void set_output_metadata(Plan& plan, const Source& source, const Imatrix* imatrix) {
    Metadata& metadata = plan.metadata;
    metadata = source.metadata();

    // The specification asks for a multiple of 8, and llama.cpp for a power of two.
    if (const std::uint32_t alignment = alignment_of(metadata); alignment < 8 || !std::has_single_bit(alignment)) {
        metadata.set(keys::alignment, default_alignment);
        plan.notices.push_back(
            fmt::format("the alignment of {} becomes {}, which every reader accepts", alignment, default_alignment));
    }

    const bool has_planes = std::any_of(plan.tensors.begin(), plan.tensors.end(), [](const PlannedTensor& tensor) {
        return tensor.output.type->kind == TypeKind::ternary_planes;
    });
    if (has_planes) {
        plan.notices.push_back(
            fmt::format("{} needs a runtime with ternary planes; stock llama.cpp cannot load it", plan.preset->name));
    }
    renew(metadata, keys::quantization_version, std::optional<std::uint32_t>(2));
    renew(metadata, keys::file_type, plan.preset->file_type);
    renew(metadata, keys::tqp_version, only_if(has_planes, tqp_version));
    if (imatrix != nullptr) {
        describe_imatrix(metadata, *imatrix);
    }
}

}  // namespace quantlane
