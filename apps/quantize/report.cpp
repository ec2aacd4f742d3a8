#include "apps/quantize/report.h"

#include <fmt/format.h>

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

const std::string* Report::gpu_failure() const {
    for (const Quant& quant : quants) {
        if (quant.result && quant.result->gpu_failure) {
            return &*quant.result->gpu_failure;
        }
    }
    return nullptr;
}

std::string_view Report::backend() const {
    return placement.gpu != nullptr && gpu_failure() == nullptr ? "cuda" : name_of(options.pipeline.backend);
}

std::string Report::backend_reason() const {
    const std::string* failure = gpu_failure();
    return failure != nullptr ? "the CPU did the work again after a failure of the " + *failure : placement.reason;
}

std::string_view status_of(const Quant& quant) {
    if (!quant.result) {
        return quant.failure ? "failed" : "planned";
    }
    if (quant.result->up_to_date) {
        return "up to date";
    }
    return quant.result->reused_tensors > 0 ? "resumed" : "written";
}

std::vector<std::string> notices_of(const Quant& quant) {
    std::vector<std::string> notices = quant.failure ? std::vector<std::string>() : quant.output->plan().notices;
    if (quant.result) {
        notices.insert(notices.end(), quant.result->notices.begin(), quant.result->notices.end());
    }
    return notices;
}

namespace {

double per_weight(double sum, const Plan& plan) {
    return sum / static_cast<double>(std::max<std::uint64_t>(total_weights(plan), 1));
}

}  // namespace

double bits_per_weight(const Plan& plan) {
    return per_weight(8 * static_cast<double>(tensor_bytes(plan)), plan);
}

double mean_error(const Plan& plan, const PipelineResult& result) {
    double sum = 0;
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
        sum += result.relative_errors[i] * static_cast<double>(plan.tensors[i].output.weights());
    }
    return per_weight(sum, plan);
}

double worst_error(const PipelineResult& result) {
    return result.relative_errors.empty() ? 0 : std::ranges::max(result.relative_errors);
}

std::string hexadecimal(std::uint64_t hash) {
    return fmt::format("{:016x}", hash);
}

}  // namespace quantlane
