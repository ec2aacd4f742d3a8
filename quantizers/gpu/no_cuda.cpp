// Takes the place of cuda_device.cpp in a build without the CUDA Toolkit.
#include "quantizers/gpu/device.h"
#include "quantizers/gpu/kept_device.h"

namespace quantlane::gpu {

int KeptDevice::current() noexcept {
    return -1;
}

void KeptDevice::choose(int /*number*/) noexcept {}

bool cuda_is_built_in() {
    return false;
}

std::unique_ptr<Device> open_cuda_device(int /*number*/) {
    throw DeviceError("this program was built without the CUDA Toolkit");
}

std::vector<std::string> usable_cuda_devices() {
    return {};
}

}  // namespace quantlane::gpu
