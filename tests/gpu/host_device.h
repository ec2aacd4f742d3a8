// A stand-in for a GPU. It runs the kernels' bodies on the CPU, and can be told to go wrong.
#pragma once

#include <atomic>
#include <functional>

#include "quantizers/gpu/device.h"

namespace quantlane::test {

// Every team and thread of a launch, with fresh shared memory for each team. Returns the searches that it ran.
std::uint64_t run_kernel_on_host(const gpu::Launch& launch);

// As on a real stream, work is done only when it is waited for, and device memory is apart from the host's.
class HostDevice final : public gpu::Device {
public:
    std::uint64_t memory = std::uint64_t{1} << 34;
    std::uint64_t stacks = 0;
    int multiprocessor_count = 100;

    int failing_call = -1;                                   // Of the calls to any stream, counted from 0.
    std::function<void(const gpu::Launch&)> after_encoding;  // May spoil the result.

    std::atomic<int> calls = 0;
    std::atomic<std::uint64_t> encoded_blocks = 0;
    std::atomic<std::uint64_t> searches = 0;
    std::atomic<std::uint64_t> allocated = 0;  // In all, never less for what is freed.
    std::atomic<int> busy_streams = 0;
    std::atomic<bool> overlapped = false;  // Two streams had kernels waiting at once.

    [[nodiscard]] std::string name() const override { return "stand-in"; }
    [[nodiscard]] int multiprocessors() const override { return multiprocessor_count; }
    [[nodiscard]] std::uint64_t free_memory() const override { return memory; }
    [[nodiscard]] std::uint64_t stack_memory(const TensorType& /*type*/) const override { return stacks; }
    std::unique_ptr<gpu::Stream> open_stream() override;
};

}  // namespace quantlane::test
