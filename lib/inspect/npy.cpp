#include "lib/inspect/npy.h"

#include <fmt/format.h>

#include "formats/io/output_file.h"
#include "lib/inspect/tensor_reader.h"

namespace quantlane {
namespace {

constexpr FileKind npy_kind{"a NumPy array", ".npy", "\x93NUMPY"};

// Format 1.0: a magic, a 16-bit length, and a Python literal padded so that the data starts at a multiple of 64.
std::string npy_header(const TensorInfo& tensor, char kind, std::size_t item_bytes) {
    std::string shape;
    for (const std::uint64_t extent : tensor.shape) {
        shape.insert(0, fmt::format("{}, ", extent));
    }
    std::string literal =
        fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}", kind, item_bytes, shape);
    std::string header = std::string(npy_kind.signature) + '\1' + '\0';
    const std::size_t prefix_bytes = header.size() + sizeof(std::uint16_t);
    literal.resize(align_up(prefix_bytes + literal.size() + 1, 64) - prefix_bytes, ' ');
    literal.back() = '\n';
    gguf::append(header, static_cast<std::uint16_t>(literal.size()));
    return header + literal;
}

}  // namespace

void write_npy(const InspectedModel& model, const InspectedTensor& tensor, const std::filesystem::path& path) {
    const TensorType& type = *tensor.type;
    const bool as_stored = type.kind == TypeKind::integer || !is_exact_as_float(type);
    const std::size_t item_bytes = as_stored ? type.block_bytes : sizeof(float);
    const std::string header = npy_header(tensor, type.kind == TypeKind::integer ? 'i' : 'f', item_bytes);

    OutputFile output(path, header.size() + tensor.weights() * item_bytes, model.files(), npy_kind);
    output.write(0, std::as_bytes(std::span(header)));
    TensorReader reader(model);
    Stretch{0, 0, tensor.weights()}.for_each_piece([&](std::uint64_t first, std::uint64_t weights) {
        const std::span stored = reader.blocks(tensor, first, weights);
        output.write(header.size() + first * item_bytes,
                     as_stored ? stored : std::as_bytes(reader.floats(type, stored)));
    });
    output.commit();
}

}  // namespace quantlane
