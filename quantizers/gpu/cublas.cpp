#include "quantizers/gpu/cublas.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <type_traits>

namespace quantlane::gpu {
namespace {

using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                            const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                            cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(std::is_pointer_v<decltype(static_cast<Gemm*>(cublasGemmEx))>, "the header has this overload");

template <class Function>
Function* find(void* library, const char* name) {
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw DeviceError(fmt::format("cannot load cuBLAS: {}", dlerror()));  // NOLINT(concurrency-mt-unsafe)
    }
    return reinterpret_cast<Function*>(function);
}

struct Functions {
    void* library = dlopen(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR).c_str(), RTLD_NOW);
    decltype(&cublasCreate) create = find<decltype(cublasCreate)>(library, "cublasCreate_v2");
    decltype(&cublasDestroy) destroy = find<decltype(cublasDestroy)>(library, "cublasDestroy_v2");
    decltype(&cublasSetStream) set_stream = find<decltype(cublasSetStream)>(library, "cublasSetStream_v2");
    decltype(&cublasGetStatusString) describe = find<decltype(cublasGetStatusString)>(library, "cublasGetStatusString");
    Gemm* gemm = find<Gemm>(library, "cublasGemmEx");
};

const Functions& functions() {
    static const Functions loaded;
    return loaded;
}

void check_cublas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throw DeviceError(fmt::format("cuBLAS failed: {}", functions().describe(status)));
    }
}

}  // namespace

Cublas::Cublas(cudaStream_t stream) : stream_(stream) {
    check_cublas(functions().create(&handle_));
}

Cublas::~Cublas() {  // NOLINT(bugprone-exception-escape): the constructor has loaded the functions.
    functions().destroy(handle_);
}

// cuBLAS stores by column, so each of our rows is one of its columns.
void Cublas::multiply(const HalfProduct& product) {
    const float one = 1;
    const float zero = 0;
    check_cublas(functions().set_stream(handle_, stream_));
    check_cublas(functions().gemm(handle_, CUBLAS_OP_T, CUBLAS_OP_N, product.rows, product.vectors, product.length,
                                  &one, product.weights, CUDA_R_16F, product.length, product.activations, CUDA_R_16F,
                                  product.length, &zero, product.results, CUDA_R_32F, product.result_stride,
                                  CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

}  // namespace quantlane::gpu
