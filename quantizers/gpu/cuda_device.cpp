// The only file that calls the CUDA runtime.
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include "formats/io/huge_pages.h"
#include "formats/registry.h"
#include "quantizers/gpu/cublas.h"
#include "quantizers/gpu/device.h"
#include "quantizers/gpu/kept_device.h"
#include "quantizers/gpu/kernels.h"

namespace quantlane::gpu {
namespace {

void check(cudaError_t status, std::string_view action) {
    if (status != cudaSuccess) {
        throw DeviceError(fmt::format("cannot {}: {}", action, cudaGetErrorString(status)));
    }
}

class CudaStream final : public Stream {
public:
    explicit CudaStream(int device) : device_(device) {
        select();
        check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
    }

    ~CudaStream() override {
        release(cudaSetDevice(device_));
        release(cudaStreamSynchronize(stream_));
        cublas_.reset();
        for (void* memory : on_device_) {
            release(cudaFree(memory));
        }
        for (void* memory : pinned_) {
            release(cudaFreeHost(memory));
        }
        for (HugeVector<std::byte>& memory : registered_) {
            release(cudaHostUnregister(memory.data()));
        }
        release(cudaStreamDestroy(stream_));
    }

    std::byte* allocate_on_device(std::size_t bytes) override {
        require(cudaMalloc(&on_device_.emplace_back(), bytes), "allocate device memory");
        return static_cast<std::byte*>(on_device_.back());
    }

    std::byte* allocate_pinned(std::size_t bytes) override {
        // The driver clears and pins small pages one at a time, while every other thread's calls wait.
        if (HugePageAllocator<std::byte>::is_large(bytes)) {
            HugeVector<std::byte> memory(bytes);
            select();
            registered_.reserve(registered_.size() + 1);
            require(cudaHostRegister(memory.data(), bytes, cudaHostRegisterDefault), "pin memory");
            return registered_.emplace_back(std::move(memory)).data();
        }
        require(cudaMallocHost(&pinned_.emplace_back(), bytes), "allocate pinned memory");
        return static_cast<std::byte*>(pinned_.back());
    }

    void upload(const Mirror& mirror, std::size_t bytes) override {
        select();
        require(cudaMemcpyAsync(mirror.device, mirror.host.data(), bytes, cudaMemcpyHostToDevice, stream_), "upload");
    }

    void launch(const Launch& launch) override {
        select();
        Launch argument = launch;
        std::array<void*, 1> arguments{&argument};
        require(cudaLaunchKernel(kernel_of(launch.type), launch.teams, team_size, arguments.data(), 0, stream_),
                "launch a kernel");
    }

    void multiply(const HalfProduct& product) override {
        select();
        if (!cublas_) {
            cublas_.emplace(stream_);
        }
        cublas_->multiply(product);
    }

    void download(const Mirror& mirror, std::size_t bytes) override {
        require(cudaMemcpyAsync(mirror.host.data(), mirror.device, bytes, cudaMemcpyDeviceToHost, stream_), "download");
    }

    void wait() override { require(cudaStreamSynchronize(stream_), "finish its work"); }

private:
    // A stream may pass from thread to thread, and each has its own choice of device.
    void select() { require(cudaSetDevice(device_), "select the device"); }

    void require(cudaError_t status, std::string_view action) {
        failed_ = failed_ || status != cudaSuccess;
        check(status, action);
    }

    // A destructor cannot throw, and by now every result that was used has been waited for. A failure repeats in
    // all later calls, so only the first is news.
    void release(cudaError_t status) noexcept {
        if (status != cudaSuccess && !failed_) {
            failed_ = true;
            std::fprintf(stderr, "warning: GPU: cannot release a stream: %s\n", cudaGetErrorString(status));
        }
    }

    int device_;
    cudaStream_t stream_ = nullptr;
    std::vector<void*> on_device_;
    std::vector<void*> pinned_;
    std::vector<HugeVector<std::byte>> registered_;
    std::optional<Cublas> cublas_;
    bool failed_ = false;
};

int device_count() {
    int driver_version = 0;
    check(cudaDriverGetVersion(&driver_version), "ask for the driver's version");
    if (driver_version == 0) {
        throw DeviceError("no NVIDIA driver is installed");
    }
    int count = 0;
    check(cudaGetDeviceCount(&count), "list the devices");
    return count;
}

class CudaDevice final : public Device {
public:
    explicit CudaDevice(int number) : number_(number) {
        if (const int count = device_count(); number < 0 || number >= count) {
            throw DeviceError(fmt::format("there is no device {}; this machine has {}, counted from 0", number, count));
        }
        check(cudaGetDeviceProperties(&properties_, number), "read the device's properties");
        select();
        check(cudaDeviceGetLimit(&default_stack_, cudaLimitStackSize), "read the stack size");
        static_cast<void>(attributes_of(tensor_types.front()));  // Fails if the build has no code for this device.
    }

    [[nodiscard]] std::string name() const override { return printable(properties_.name); }
    [[nodiscard]] int multiprocessors() const override { return properties_.multiProcessorCount; }

    [[nodiscard]] std::uint64_t free_memory() const override {
        select();
        std::size_t free = 0;
        std::size_t total = 0;
        check(cudaMemGetInfo(&free, &total), "read the free memory");
        return free;
    }

    // The driver keeps a stack for every thread that the device could hold.
    [[nodiscard]] std::uint64_t stack_memory(const TensorType& type) const override {
        const std::uint64_t stack = std::max(attributes_of(type).localSizeBytes, default_stack_);
        return (stack - default_stack_) * properties_.maxThreadsPerMultiProcessor * properties_.multiProcessorCount;
    }

    std::unique_ptr<Stream> open_stream() override { return std::make_unique<CudaStream>(number_); }

private:
    // The choice of device belongs to each thread.
    void select() const { check(cudaSetDevice(number_), "select the device"); }

    [[nodiscard]] cudaFuncAttributes attributes_of(const TensorType& type) const {
        select();
        cudaFuncAttributes attributes{};
        check(cudaFuncGetAttributes(&attributes, kernel_of(place_of(type))), "load the kernels");
        return attributes;
    }

    int number_;
    cudaDeviceProp properties_{};
    std::size_t default_stack_ = 0;
};

}  // namespace

int KeptDevice::current() noexcept {
    int number = 0;
    return cudaGetDevice(&number) == cudaSuccess ? number : -1;
}

// The caller's own next use of that device will report a failure.
void KeptDevice::choose(int number) noexcept {
    static_cast<void>(cudaSetDevice(number));
}

bool cuda_is_built_in() {
    return true;
}

std::unique_ptr<Device> open_cuda_device(int number) {
    return std::make_unique<CudaDevice>(number);
}

std::vector<std::string> usable_cuda_devices() {
    std::vector<std::string> names;
    int count = 1;
    for (int number = 0; number < count; ++number) {
        try {
            count = device_count();
            names.push_back(fmt::format("{}: {}", number, CudaDevice(number).name()));
        } catch (const DeviceError&) {
            continue;  // `--backend cuda` gives the reason.
        }
    }
    return names;
}

}  // namespace quantlane::gpu
