#include "tests/gpu/host_device.h"

#include <cstring>
#include <utility>
#include <vector>

namespace quantlane::test {
namespace {

class HostStream final : public gpu::Stream {
public:
    explicit HostStream(HostDevice& device) : device_(&device) { count_call(); }

    // Exact sizes, so that AddressSanitizer sees a step past either end.
    gpu::Mirror allocate(std::size_t bytes) override {
        count_call();
        device_->allocated += bytes;
        const std::span<std::byte> host = memory_.emplace_back(bytes, std::byte{0xcd});
        return {host, memory_.emplace_back(bytes, std::byte{0xdc}).data()};
    }

    void upload(const gpu::Mirror& mirror, std::size_t bytes) override {
        enqueue([=] { std::memcpy(mirror.device, mirror.host.data(), bytes); });
    }

    void launch(const gpu::Launch& launch) override {
        if (!std::exchange(busy_, true) && ++device_->busy_streams > 1) {
            device_->overlapped = true;
        }
        enqueue([launch, device = device_] {
            device->searches += run_kernel_on_host(launch);
            if (launch.task == gpu::Task::encode) {
                device->encoded_blocks += launch.count;
                if (device->after_encoding) {
                    device->after_encoding(launch);
                }
            }
        });
    }

    void download(const gpu::Mirror& mirror, std::size_t bytes) override {
        enqueue([=] { std::memcpy(mirror.host.data(), mirror.device, bytes); });
    }

    void wait() override {
        count_call();
        for (const auto& work : std::exchange(queue_, {})) {
            work();
        }
        device_->busy_streams -= std::exchange(busy_, false) ? 1 : 0;
    }

private:
    void count_call() {
        if (device_->calls++ == device_->failing_call) {
            throw gpu::DeviceError("an injected failure");
        }
    }

    void enqueue(std::function<void()> work) {
        count_call();
        queue_.push_back(std::move(work));
    }

    HostDevice* device_;
    std::vector<std::vector<std::byte>> memory_;
    std::vector<std::function<void()>> queue_;
    bool busy_ = false;
};

}  // namespace

std::unique_ptr<gpu::Stream> HostDevice::open_stream() {
    return std::make_unique<HostStream>(*this);
}

}  // namespace quantlane::test
