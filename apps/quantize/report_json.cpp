#include "apps/common/json_writer.h"
#include "apps/quantize/report.h"

namespace quantlane {
namespace {

void describe_tensor(JsonWriter& json, const Report& report, const Quant& quant, std::size_t index) {
    const PlannedTensor& tensor = quant.output->plan().tensors[index];
    json.begin_object()
        .field("name", tensor.output.name)
        .field("shape", tensor.output.shape)
        .field("source_type", report.source_type(tensor).name)
        .field("type", tensor.output.type->name)
        .field("offset", tensor.output.offset)
        .field("bytes", tensor.output.bytes())
        .field("reason", tensor.reason)
        .key("fallback");
    if (tensor.fallback) {
        json.begin_object().field("wanted", tensor.fallback->wanted->name).field("cause", tensor.fallback->cause).end();
    } else {
        json.value(nullptr);
    }
    json.field("imatrix", !tensor.importance.empty())
        .field("estimated_importance", tensor.estimated_importance != nullptr);
    if (quant.result) {
        json.field("relative_error", quant.result->relative_errors[index])
            .field("hash", hexadecimal(quant.result->tensor_hashes[index]));
    }
    json.end();
}

void describe_files(JsonWriter& json, const Quant& quant) {
    json.key("files").begin_array();
    for (std::size_t i = 0; i < quant.output->files().size(); ++i) {
        const PlannedFile& file = quant.output->files()[i];
        json.begin_object().field("path", file.path).field("bytes", file.bytes).field("tensors", file.tensor_count);
        if (quant.result) {
            json.field("checksum", hexadecimal(quant.result->file_checksums[i]));
        }
        json.end();
    }
    json.end();
}

void add_quant_fields(JsonWriter& json, const Report& report, const Quant& quant) {
    json.field("preset", quant.preset->name).field("status", status_of(quant));
    if (quant.failure) {
        json.field("output", quant.path).field("error", quant.failure->what()).field("remedy", quant.failure->remedy());
        return;
    }
    const Plan& plan = quant.output->plan();
    json.field("output", quant.output->files().front().path)
        .field("weights", total_weights(plan))
        .field("output_bytes", quant.output->bytes())
        .field("bits_per_weight", bits_per_weight(plan))
        .field("notices", notices_of(quant));
    if (quant.result) {
        json.field("reused_tensors", quant.result->reused_tensors)
            .field("checksum", hexadecimal(quant.result->checksum));
    }
    describe_files(json, quant);
    json.key("tensors").begin_array();
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
        describe_tensor(json, report, quant, i);
    }
    json.end();
}

void add_budget_field(JsonWriter& json, const Report& report) {
    const std::optional<Budget>& budget = report.options.budget;
    if (!budget || !report.budget_choice) {
        return;
    }
    json.key("budget").begin_object().field("option", budget->option).field("limit_bytes", report.budget_choice->limit);
    if (budget->kind == Budget::Kind::memory) {
        json.field("cache_bytes", report.budget_choice->cache_bytes).field("reserve_bytes", budget->reserve);
    }
    json.field("predicted_kld", report.budget_choice->divergence).field("recipe", report.options.save_recipe).end();
}

}  // namespace

std::string as_json(const Report& report) {
    const Options& options = report.options;
    JsonWriter json;
    json.begin_object()
        .field("version", QUANTLANE_VERSION)
        .field("dry_run", options.dry_run)
        .field("input", report.source.path())
        .field("input_bytes", report.input_bytes())
        .field("imatrix", options.imatrix)
        .field("calibration_text", options.calibration_text)
        .field("pure", options.plan.pure)
        .field("backend", report.backend())
        .field("backend_reason", report.backend_reason())
        .field("threads", options.pipeline.threads)
        .field("effort", name_of(options.pipeline.effort));
    if (!options.dry_run) {
        json.field("seconds", report.seconds);
    }
    add_budget_field(json, report);
    if (report.is_batch()) {
        json.key("outputs").begin_array();
        for (const Quant& quant : report.quants) {
            add_quant_fields(json.begin_object(), report, quant);
            json.end();
        }
        json.end();
    } else {
        add_quant_fields(json, report, report.quants.front());
    }
    return json.end().text();
}

}  // namespace quantlane
