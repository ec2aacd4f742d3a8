#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "apps/quantize/report.h"

namespace quantlane {
namespace {

using Json = nlohmann::ordered_json;

// A string, because many JSON readers round integers past 2^53.
std::string hexadecimal(std::uint64_t hash) {
    return fmt::format("{:016x}", hash);
}

Json describe_tensor(const Report& report, std::size_t index) {
    const PlannedTensor& tensor = report.plan.tensors[index];
    Json json{{"name", tensor.output.name},
              {"shape", tensor.output.shape},
              {"source_type", report.source_type(tensor).name},
              {"type", tensor.output.type->name},
              {"offset", tensor.output.offset},
              {"bytes", tensor.output.bytes()},
              {"reason", tensor.reason},
              {"fallback", nullptr},
              {"imatrix", !tensor.importance.empty()},
              {"estimated_importance", tensor.estimated_importance != nullptr}};
    if (tensor.fallback) {
        json["fallback"] = {{"wanted", tensor.fallback->wanted->name}, {"cause", tensor.fallback->cause}};
    }
    if (report.result) {
        json["relative_error"] = report.result->relative_errors[index];
        json["hash"] = hexadecimal(report.result->tensor_hashes[index]);
    }
    return json;
}

}  // namespace

std::string as_json(const Report& report) {
    const Options& options = report.options;
    Json json{{"version", QUANTLANE_VERSION},
              {"dry_run", !report.result},
              {"input", report.source.path().string()},
              {"output", report.output.string()},
              {"imatrix", options.imatrix ? Json(options.imatrix->string()) : Json()},
              {"preset", report.plan.preset->name},
              {"pure", options.plan.pure},
              {"backend", report.backend()},
              {"backend_reason", report.backend_reason()},
              {"threads", options.pipeline.threads},
              {"effort", name_of(options.pipeline.effort)},
              {"weights", total_weights(report.plan)},
              {"input_bytes", report.input_bytes()},
              {"output_bytes", report.plan.layout.file_bytes},
              {"bits_per_weight", report.bits_per_weight()},
              {"notices", report.plan.notices}};
    if (report.result) {
        json["seconds"] = report.seconds;
        json["checksum"] = hexadecimal(report.result->checksum);
    }
    Json& tensors = json["tensors"] = Json::array();
    for (std::size_t i = 0; i < report.plan.tensors.size(); ++i) {
        tensors.push_back(describe_tensor(report, i));
    }
    constexpr bool ascii_only = true;  // Keeps every control character away from a terminal.
    return json.dump(2, ' ', ascii_only, Json::error_handler_t::replace) + "\n";
}

}  // namespace quantlane
