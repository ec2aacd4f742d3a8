// The few things that the streaming path asks of a GPU. CUDA provides them, and so does a stand-in in the tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/error.h"
#include "quantizers/gpu/launch.h"

namespace quantlane::gpu {

// The GPU is missing, failed, or disagreed with the CPU. The CPU can still do the job.
class DeviceError : public Error {
public:
    explicit DeviceError(std::string_view cause) : Error("GPU", cause, "use --backend auto, which turns to the CPU") {}
};

// Pinned host memory, and as much device memory.
struct Mirror {
    std::span<std::byte> host;
    std::byte* device = nullptr;
};

// A queue of work. Calls return at once, and the work is done in order. One thread uses it at a time.
class Stream {
public:
    Stream() = default;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    Stream(Stream&&) = delete;
    Stream& operator=(Stream&&) = delete;
    virtual ~Stream() = default;

    // Memory lives as long as the stream.
    virtual std::byte* allocate_on_device(std::size_t bytes) = 0;
    virtual std::byte* allocate_pinned(std::size_t bytes) = 0;
    Mirror allocate(std::size_t bytes) { return {{allocate_pinned(bytes), bytes}, allocate_on_device(bytes)}; }

    virtual void upload(const Mirror& mirror, std::size_t bytes) = 0;
    virtual void launch(const Launch& launch) = 0;
    virtual void multiply(const HalfProduct& product) = 0;
    virtual void download(const Mirror& mirror, std::size_t bytes) = 0;

    // Returns when all of the work is done.
    virtual void wait() = 0;
};

// Every failure, here and in its streams, is a DeviceError. Many threads may use it at once.
class Device {
public:
    Device() = default;
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    Device(Device&&) = delete;
    Device& operator=(Device&&) = delete;
    virtual ~Device() = default;

    [[nodiscard]] virtual std::string name() const = 0;
    [[nodiscard]] virtual int multiprocessors() const = 0;
    [[nodiscard]] virtual std::uint64_t free_memory() const = 0;

    // What the driver sets aside for the stacks of a type's kernel, beyond what it holds for any program.
    [[nodiscard]] virtual std::uint64_t stack_memory(const TensorType& type) const = 0;

    virtual std::unique_ptr<Stream> open_stream() = 0;
};

bool cuda_is_built_in();

// Counted as CUDA counts them. Throws DeviceError if that GPU cannot run this build's kernels.
std::unique_ptr<Device> open_cuda_device(int number);

// The names of the GPUs that can, each after its number.
std::vector<std::string> usable_cuda_devices();

}  // namespace quantlane::gpu
