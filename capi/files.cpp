#include "capi/calls.h"
#include "lib/source/gguf_source.h"

using namespace quantlane;
using namespace quantlane::capi;

struct quantlane_file {
    GgufSource source;
};

namespace {

quantlane_tensor tensor_of(const quantlane_file* file, size_t index) {
    require(index < quantlane_tensor_count(not_null(file)), "the file has no tensor of that number");
    const TensorInfo& tensor = file->source.tensors()[index];
    const std::uint64_t length = tensor.row_length();
    return {tensor.name.c_str(), id_of(*tensor.type), length, length > 0 ? tensor.weights() / length : 0,
            tensor.bytes()};
}

}  // namespace

quantlane_status quantlane_open(const char* path, quantlane_file** file) {
    return guarded(QUANTLANE_BAD_FILE, [&] {
        *not_null(file) = nullptr;
        *file = new quantlane_file{GgufSource(reinterpret_cast<const char8_t*>(not_null(path)))};
    });
}

void quantlane_close(quantlane_file* file) {
    delete file;
}

size_t quantlane_tensor_count(const quantlane_file* file) {
    return file != nullptr ? file->source.tensors().size() : 0;
}

quantlane_status quantlane_tensor_at(const quantlane_file* file, size_t index, quantlane_tensor* tensor) {
    return guarded(QUANTLANE_BAD_FILE, [&] { *not_null(tensor) = tensor_of(file, index); });
}

quantlane_status quantlane_read_rows(const quantlane_file* file, size_t index, uint64_t first_row, size_t rows,
                                     void* blocks) {
    return guarded(QUANTLANE_BAD_FILE, [&] {
        const quantlane_tensor tensor = tensor_of(file, index);
        require(first_row <= tensor.rows && rows <= tensor.rows - first_row, "the tensor has no such rows");
        const BlockRows target = rows_at(tensor.type, blocks, rows, tensor.length);
        file->source.read(index, first_row * target.row_bytes(),
                          {static_cast<std::byte*>(blocks), target.bytes.size()});
    });
}
