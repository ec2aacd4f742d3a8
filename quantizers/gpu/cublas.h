// cuBLAS, loaded at its first use: it is hundreds of megabytes, and only products need it.
#pragma once

#include <cublas_v2.h>

#include "quantizers/gpu/device.h"

namespace quantlane::gpu {

// Works on one stream of the thread's current device. Failures are DeviceErrors.
class Cublas {
public:
    explicit Cublas(cudaStream_t stream);
    Cublas(const Cublas&) = delete;
    Cublas& operator=(const Cublas&) = delete;
    Cublas(Cublas&&) = delete;
    Cublas& operator=(Cublas&&) = delete;
    ~Cublas();

    void multiply(const HalfProduct& product);

private:
    cudaStream_t stream_;
    cublasHandle_t handle_ = nullptr;
};

}  // namespace quantlane::gpu
