// One kernel for each type in the registry.
#include "quantizers/gpu/kernel_bodies.h"
#include "quantizers/gpu/kernels.h"
#include "quantizers/search/all.h"

namespace quantlane::QUANTLANE_BACKEND {

static_assert(team_size == 32, "Histogram has a column of shared memory for each of 32 threads");

struct CudaTeam {
    // NOLINTNEXTLINE(readability-convert-member-functions-to-static): other teams have state.
    [[nodiscard]] __device__ std::uint32_t index() const { return blockIdx.x; }

    template <class Step>
    __device__ __forceinline__ void each(const Step& step) const {
        step(static_cast<int>(threadIdx.x));
        __syncthreads();
    }
};

// Local memory, which the hardware lays out so that neighbouring threads are neighbours.
template <class Format>
struct OwnMemory {
    ThreadMemory<Format> memory;

    __device__ __forceinline__ ThreadMemory<Format>& operator[](int /*thread*/) { return memory; }
};

// A limit on registers would let more teams run at once, but gains little, and the grid searches would spill.
template <class Format>
__global__ void __launch_bounds__(team_size, 1) kernel(const Launch launch) {
    __shared__ TeamMemory<Format> shared;
    OwnMemory<Format> own;
    if constexpr (HasSearch<Format>) {
        kernel_body(launch, CudaTeam(), shared, own,
                    [](const Block& block, Ints* __restrict words) { encode_block<Format>(block, words); });
    } else {
        kernel_body(launch, CudaTeam(), shared, own, nullptr);
    }
}

template <class... Formats>
const void* kernel_at(FormatList<Formats...> /*registry*/, std::size_t type) {
    return std::array{reinterpret_cast<const void*>(&kernel<Formats>)...}.at(type);
}

}  // namespace quantlane::QUANTLANE_BACKEND

const void* quantlane::gpu::kernel_of(std::size_t type) {
    return QUANTLANE_BACKEND::kernel_at(blocks::All(), type);
}
