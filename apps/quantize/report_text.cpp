#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "apps/common/units.h"
#include "apps/quantize/report.h"
#include "formats/error.h"

namespace quantlane {
namespace {

constexpr std::size_t line_columns = 100;
constexpr std::size_t widest_name_column = 48;
constexpr std::size_t worst_tensors_shown = 5;

std::size_t name_columns(const Plan& plan) {
    std::size_t columns = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        columns = std::max(columns, tensor.output.name.size());
    }
    return std::min(columns, widest_name_column);
}

std::string list_tensors(const Report& report) {
    const std::size_t columns = name_columns(report.plan);
    const auto row = [&](const auto&... cells) {
        return fmt::format("{1:<{0}}  {2:<18}  {3:<7}  {4:<7}  {5:>10}  {6}\n", columns, cells...);
    };
    std::string text = row("tensor", "shape", "from", "to", "size", "reason");
    for (const PlannedTensor& tensor : report.plan.tensors) {
        const TensorInfo& output = tensor.output;
        const std::string reason = tensor.fallback ? fmt::format("fallback from {}", tensor.fallback->wanted->name)
                                                   : std::string(tensor.reason);
        text += row(printable(output.name), fmt::format("{}", fmt::join(output.shape, " x ")),
                    report.source_type(tensor).name, output.type->name, format_bytes(output.bytes()), reason);
    }
    return text + "\n";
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

std::string summarise(const Report& report) {
    const Options& options = report.options;
    const auto weights = static_cast<double>(total_weights(report.plan));
    std::string text = fmt::format("input     {}: {}, {} weights\n", printable(report.source.path().string()),
                                   format_bytes(report.input_bytes()), format_count(weights));
    if (options.imatrix) {
        const auto weighted = std::ranges::count_if(
            report.plan.tensors, [](const PlannedTensor& tensor) { return !tensor.importance.empty(); });
        text += fmt::format("imatrix   {}: used for {}\n", printable(options.imatrix->string()),
                            format_plural(weighted, "tensor"));
    }
    text += fmt::format("output    {}: {}, {:.2f} bits per weight{}\n", printable(report.output.string()),
                        format_bytes(report.plan.layout.file_bytes), report.bits_per_weight(),
                        report.result ? "" : " (dry run: not written)");
    text += fmt::format("preset    {}{}: {}\n", report.plan.preset->name, options.plan.pure ? ", pure" : "",
                        count_types(report.plan));
    text += fmt::format("back end  {}, {}, {} effort ({})\n", report.backend(),
                        format_plural(options.pipeline.threads, "thread"), name_of(options.pipeline.effort),
                        report.backend_reason());
    if (report.result) {
        text += fmt::format("time      {}, {} weights/s\n", format_duration(report.seconds),
                            format_count(weights / report.seconds));
        text += fmt::format("checksum  {:016x} (round trip and read-back passed)\n", report.result->checksum);
    }
    return text;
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

std::string list_notices(const Plan& plan) {
    std::string text;
    for (const std::string& notice : plan.notices) {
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

}  // namespace

std::string as_text(const Report& report) {
    const std::string summary = summarise(report) + list_fallbacks(report.plan) + list_notices(report.plan);
    return report.result ? summary + list_worst_tensors(report.plan, report.result->relative_errors)
                         : list_tensors(report) + summary;
}

}  // namespace quantlane
