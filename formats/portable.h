// Annotations for code that is compiled into every back end, the GPU's included.
#pragma once

// QUANTLANE_INLINE code is never left as a shared symbol, which the linker could take from a back end that this CPU
// cannot run. QUANTLANE_FUNCTION may be, so it is for functions in a back end's own namespace.
//
// QUANTLANE_UNROLL turns a field's positions into constants, and small arrays into registers.
// QUANTLANE_KEEP_LOOP stops nvcc from unrolling, where that would take too many registers.
#ifdef __CUDACC__
#define QUANTLANE_INLINE __device__ __forceinline__
#define QUANTLANE_FUNCTION __device__
#define QUANTLANE_NOINLINE __device__ __noinline__
#define QUANTLANE_UNROLL _Pragma("unroll 64")
#define QUANTLANE_KEEP_LOOP _Pragma("unroll 1")
#else
#define QUANTLANE_KEEP_LOOP
#define QUANTLANE_INLINE [[gnu::always_inline]] inline
#define QUANTLANE_FUNCTION
#define QUANTLANE_NOINLINE [[gnu::noinline]]
#ifdef QUANTLANE_SANITIZE
#define QUANTLANE_UNROLL  // Each copy of a loop's body would get its own checks, which take minutes to compile.
#else
#define QUANTLANE_UNROLL _Pragma("GCC unroll 32")
#endif
#endif

namespace quantlane {

// A constant table, where the running code can index it. On the GPU that is global memory: constant memory would
// serve threads with different indices one at a time.
#ifdef __CUDACC__
template <const auto& table>
__device__ constexpr auto in_memory = table;
#else
template <const auto& table>
inline constexpr const auto& in_memory = table;
#endif

}  // namespace quantlane
