#pragma once

namespace quantlane::gpu {

// Puts the thread's choice of CUDA device back as it found it, for callers that use CUDA themselves.
class KeptDevice {
public:
    KeptDevice() noexcept : number_(current()) {}
    KeptDevice(const KeptDevice&) = delete;
    KeptDevice& operator=(const KeptDevice&) = delete;
    KeptDevice(KeptDevice&&) = delete;
    KeptDevice& operator=(KeptDevice&&) = delete;
    ~KeptDevice() {
        if (number_ >= 0 && current() != number_) {
            choose(number_);
        }
    }

private:
    static int current() noexcept;  // -1 without a GPU.
    static void choose(int number) noexcept;

    int number_;
};

}  // namespace quantlane::gpu
