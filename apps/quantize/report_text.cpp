#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/quantize/report.h"
#include "formats/error.h"

namespace quantlane {
namespace {

constexpr std::size_t line_columns = 100;
constexpr std::size_t worst_tensors_shown = 5;

std::string list_tensors(const Report& report, const Plan& plan) {
    Table table({{"tensor"}, {"shape"}, {"from"}, {"to"}, {"size", Table::Align::right}, {"reason"}});
    for (const PlannedTensor& tensor : plan.tensors) {
        const TensorInfo& output = tensor.output;
        table.add({output.name, format_shape(output.shape), std::string(report.source_type(tensor).name),
                   std::string(output.type->name), format_bytes(output.bytes()),
                   tensor.fallback ? fmt::format("{}; fallback from {}", tensor.reason, tensor.fallback->wanted->name)
                                   : std::string(tensor.reason)});
    }
    return table.text() + "\n";
}

std::string count_types(const Plan& plan) {
    std::map<std::string_view, std::size_t> counts;
    for (const PlannedTensor& tensor : plan.tensors) {
        ++counts[tensor.output.type->name];
    }
    std::string text;
    for (const auto& [type, count] : counts) {
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
    }
    return text;
}

std::string describe_input(const Report& report) {
    std::uint64_t weights = 0;
    for (const TensorInfo& tensor : report.source.tensors()) {
        weights += tensor.weights();
    }
    return fmt::format("input     {}: {}, {} weights\n", printable(report.source.path().string()),
                       format_bytes(report.input_bytes()), format_count(static_cast<double>(weights)));
}

std::string describe_backend(const Report& report) {
    const PipelineOptions& pipeline = report.options.pipeline;
    return fmt::format("back end  {}, {}, {} effort ({})\n", report.backend(),
                       format_plural(pipeline.threads, "thread"), name_of(pipeline.effort), report.backend_reason());
}

std::string describe_budget(const Report& report) {
    const Options& options = report.options;
    if (!options.budget || !report.budget_choice) {
        return "";
    }
    const BudgetChoice& choice = *report.budget_choice;
    std::string text =
        fmt::format("budget    {}: {} for the model", options.budget->option, format_bytes(choice.limit));
    if (options.budget->kind == Budget::Kind::memory) {
        text +=
            fmt::format(", {} for a cache of {}, {} in reserve", format_bytes(choice.cache_bytes),
                        format_plural(options.budget->cache.context, "token"), format_bytes(options.budget->reserve));
    }
    text += choice.divergence
                ? fmt::format("\nchoice    by measured sensitivities, for a KL divergence of about {:.2g}\n",
                              *choice.divergence)
                : "\nchoice    by priors for each tensor's role; --calibrate would measure instead\n";
    return text + (options.save_recipe ? fmt::format("recipe    {}\n", printable(options.save_recipe->string())) : "");
}

std::string name_files(const Output& output) {
    const std::size_t others = output.files().size() - 1;
    return printable(output.files().front().path.string()) + (others > 0 ? fmt::format(" and {} more", others) : "");
}

std::string summarise(const Report& report, const Quant& quant) {
    const Options& options = report.options;
    const Plan& plan = quant.output->plan();
    std::string text = describe_input(report);
    if (report.importance.imatrix) {
        const auto weighted =
            std::ranges::count_if(plan.tensors, [](const PlannedTensor& tensor) { return !tensor.importance.empty(); });
        text += fmt::format("imatrix   {}: used for {}\n", describe_importance(options, report.importance),
                            format_plural(weighted, "tensor"));
    }
    text += describe_budget(report);
    text += fmt::format("output    {}: {}, {:.2f} bits per weight{}\n", name_files(*quant.output),
                        format_bytes(quant.output->bytes()), bits_per_weight(plan),
                        quant.result ? "" : " (dry run: not written)");
    text +=
        fmt::format("preset    {}{}: {}\n", quant.preset->name, options.plan.pure ? ", pure" : "", count_types(plan));
    text += describe_backend(report);
    if (!quant.result) {
        return text;
    }
    if (quant.result->reused_tensors > 0) {
        text += fmt::format("reused    {} of {} from an earlier run, verified ({})\n", quant.result->reused_tensors,
                            format_plural(plan.tensors.size(), "tensor"), status_of(quant));
    }
    text += fmt::format("time      {}, {} weights/s\n", format_duration(report.seconds),
                        format_count(static_cast<double>(total_weights(plan)) / report.seconds));
    return text + fmt::format("checksum  {:016x} (round trip and read-back passed)\n", quant.result->checksum);
}

std::string wrap(const std::vector<std::string>& words) {
    std::string text;
    std::string line;
    for (const std::string& word : words) {
        if (!line.empty() && line.size() + word.size() >= line_columns) {
            text += line + "\n";
            line.clear();
        }
        line += (line.empty() ? "  " : " ") + word;
    }
    return text + line + "\n";
}

std::string list_fallbacks(const Plan& plan) {
    std::map<std::string, std::vector<std::string>> names_by_fallback;
    for (const PlannedTensor& tensor : plan.tensors) {
        if (tensor.fallback) {
            names_by_fallback[fmt::format("{} in place of {}: {}", tensor.output.type->name,
                                          tensor.fallback->wanted->name, printable(tensor.fallback->cause))]
                .push_back(printable(tensor.output.name));
        }
    }
    std::string text;
    for (const auto& [fallback, names] : names_by_fallback) {
        text += fmt::format("\nfallback for {}, {}\n{}", format_plural(names.size(), "tensor"), fallback, wrap(names));
    }
    return text;
}

std::string list_notices(const std::vector<std::string>& notices) {
    std::string text;
    for (const std::string& notice : notices) {
        text += fmt::format("notice: {}\n", notice);
    }
    return text.empty() ? "" : "\n" + text;
}

std::string list_worst_tensors(const Plan& plan, const std::vector<double>& errors) {
    std::vector<std::size_t> order(errors.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t i) { return errors[i] == 0; });
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-errors[i], i); });
    order.resize(std::min(order.size(), worst_tensors_shown));

    std::string text = order.empty() ? "" : "\nworst tensors by relative squared error\n";
    for (const std::size_t i : order) {
        const TensorInfo& tensor = plan.tensors[i].output;
        text += fmt::format("  {:.3e}  {:<7}  {}\n", errors[i], tensor.type->name, printable(tensor.name));
    }
    return text;
}

std::string describe_quant(const Report& report, const Quant& quant) {
    const Plan& plan = quant.output->plan();
    const std::string summary = summarise(report, quant) + list_fallbacks(plan) + list_notices(notices_of(quant));
    return quant.result ? summary + list_worst_tensors(plan, quant.result->relative_errors)
                        : list_tensors(report, plan) + summary;
}

std::string list_quants(const std::vector<Quant>& quants) {
    constexpr auto right = Table::Align::right;
    Table table({{"preset"},
                 {"status"},
                 {"size", right},
                 {"bits", right},
                 {"mean error", right},
                 {"fallbacks", right},
                 {"output"}});
    for (const Quant& quant : quants) {
        const std::string preset(quant.preset->name);
        if (quant.failure) {
            table.add({preset, std::string(status_of(quant)), "", "", "", "", quant.path.string()});
            continue;
        }
        const Plan& plan = quant.output->plan();
        const auto fallbacks = std::ranges::count_if(
            plan.tensors, [](const PlannedTensor& tensor) { return tensor.fallback.has_value(); });
        table.add({preset, std::string(status_of(quant)), format_bytes(quant.output->bytes()),
                   fmt::format("{:.2f}", bits_per_weight(plan)),
                   quant.result ? fmt::format("{:.2e}", mean_error(plan, *quant.result)) : "",
                   std::to_string(fallbacks), name_files(*quant.output)});
    }
    return table.text();
}

// Each once, with the presets that it concerns unless it concerns all.
std::vector<std::string> merged_notices(const std::vector<Quant>& quants) {
    std::map<std::string, std::vector<std::string_view>> presets_by_notice;
    for (const Quant& quant : quants) {
        for (const std::string& notice : notices_of(quant)) {
            presets_by_notice[notice].push_back(quant.preset->name);
        }
    }
    std::vector<std::string> lines;
    lines.reserve(presets_by_notice.size());
    for (const auto& [notice, presets] : presets_by_notice) {
        lines.push_back(presets.size() == quants.size() ? notice
                                                        : fmt::format("{}: {}", fmt::join(presets, ", "), notice));
    }
    return lines;
}

std::string describe_batch(const Report& report) {
    const Options& options = report.options;
    std::string text = describe_input(report);
    if (report.importance.imatrix) {
        text += fmt::format("imatrix   {}\n", describe_importance(options, report.importance));
    }
    text += describe_budget(report) + describe_backend(report);
    if (!options.dry_run) {
        text += fmt::format("time      {}\n", format_duration(report.seconds));
    }
    return text + "\n" + list_quants(report.quants) + list_notices(merged_notices(report.quants));
}

}  // namespace

std::string as_text(const Report& report) {
    const Quant& first = report.quants.front();
    const bool one_plan = report.quants.size() == 1 && report.options.dry_run && !first.failure;
    return report.is_batch() && !one_plan ? describe_batch(report) : describe_quant(report, first);
}

}  // namespace quantlane
