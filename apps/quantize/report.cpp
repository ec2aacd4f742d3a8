#include "apps/quantize/report.h"

#include <algorithm>
#include <system_error>

namespace quantlane {

std::uint64_t Report::input_bytes() const {
    std::uint64_t bytes = 0;
    for (const std::filesystem::path& file : source.files()) {
        std::error_code gone;  // An input that was removed during the run is no reason to fail it.
        const std::uint64_t size = std::filesystem::file_size(file, gone);
        bytes += gone ? 0 : size;
    }
    return bytes;
}

std::string_view Report::backend() const {
    return placement.gpu != nullptr && !(result && result->gpu_failure) ? "cuda" : name_of(options.pipeline.backend);
}

std::string Report::backend_reason() const {
    return result && result->gpu_failure ? "the CPU did the work again after a failure of the " + *result->gpu_failure
                                         : placement.reason;
}

double Report::bits_per_weight() const {
    std::uint64_t bytes = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        bytes += tensor.output.bytes();
    }
    return 8 * static_cast<double>(bytes) / static_cast<double>(std::max<std::uint64_t>(total_weights(plan), 1));
}

}  // namespace quantlane
