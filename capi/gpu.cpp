#include "capi/calls.h"
#include "quantizers/gpu/gpu_matrix.h"
#include "quantizers/gpu/kept_device.h"

using namespace quantlane;
using namespace quantlane::capi;

struct quantlane_gpu_matrix {
    quantlane_gpu_matrix(int number, const BlockRows& weights)
        : device(gpu::open_cuda_device(number)), matrix(*device, weights) {}

    std::unique_ptr<gpu::Device> device;
    gpu::GpuMatrix matrix;
};

quantlane_status quantlane_gpu_upload(int device, quantlane_type type, const void* weights, size_t rows, size_t length,
                                      quantlane_gpu_matrix** matrix) {
    const gpu::KeptDevice kept;
    return guarded(QUANTLANE_GPU_FAILED, [&] {
        *not_null(matrix) = nullptr;
        *matrix = new quantlane_gpu_matrix(device, rows_at(type, weights, rows, length));
    });
}

quantlane_status quantlane_gpu_multiply(quantlane_gpu_matrix* matrix, quantlane_type activation_type,
                                        const void* activations, size_t vectors, float* results) {
    const gpu::KeptDevice kept;
    return guarded(QUANTLANE_GPU_FAILED, [&] {
        gpu::GpuMatrix& weights = not_null(matrix)->matrix;
        weights.multiply(rows_at(activation_type, activations, vectors, weights.length()),
                         {not_null(results), weights.rows() * vectors});
    });
}

void quantlane_gpu_free(quantlane_gpu_matrix* matrix) {
    const gpu::KeptDevice kept;
    delete matrix;
}
