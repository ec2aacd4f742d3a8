#include "tests/gpu/host_device.h"

#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "formats/registry.h"
#include "tests/support/weights.h"

namespace quantlane::test {
namespace {

constexpr std::align_val_t device_alignment{256};

void multiply_on_host(const gpu::HalfProduct& product) {
    const auto row_of = [&](const std::byte* rows, std::size_t row) {
        const std::size_t bytes = std::size_t{2} * product.length;
        return decoded(type_named("F16"), {rows + row * bytes, bytes});
    };
    for (int vector = 0; vector < product.vectors; ++vector) {
        const std::vector<float> activations = row_of(product.activations, vector);
        for (int row = 0; row < product.rows; ++row) {
            product.results[vector * product.result_stride + row] =
                std::inner_product(activations.begin(), activations.end(), row_of(product.weights, row).begin(), 0.0F);
        }
    }
}

class HostStream final : public gpu::Stream {
public:
    explicit HostStream(HostDevice& device) : device_(&device) { count_call(); }

    // Exact sizes, so that AddressSanitizer sees a step past either end.
    std::byte* allocate_on_device(std::size_t bytes) override {
        count_call();
        device_->allocated += bytes;
        return filled(bytes, 0xdc);
    }

    std::byte* allocate_pinned(std::size_t bytes) override { return filled(bytes, 0xcd); }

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

    void multiply(const gpu::HalfProduct& product) override {
        enqueue([product] { multiply_on_host(product); });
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
    std::byte* filled(std::size_t bytes, int value) {
        auto* memory = static_cast<std::byte*>(operator new(bytes, device_alignment));
        memory_.emplace_back(memory,
                             [](std::byte* bytes_to_free) { operator delete(bytes_to_free, device_alignment); });
        std::memset(memory, value, bytes);
        return memory;
    }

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
    std::vector<std::shared_ptr<std::byte>> memory_;
    std::vector<std::function<void()>> queue_;
    bool busy_ = false;
};

}  // namespace

std::unique_ptr<gpu::Stream> HostDevice::open_stream() {
    return std::make_unique<HostStream>(*this);
}

}  // namespace quantlane::test
