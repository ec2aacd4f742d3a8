#include "apps/gguf_inspect/tensor_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/gguf_inspect/problems.h"
#include "lib/common/text.h"
#include "lib/inspect/block_fields.h"
#include "lib/inspect/npy.h"
#include "lib/inspect/statistics.h"
#include "lib/inspect/tensor_reader.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

constexpr std::uint64_t most_values_shown = 1 << 16;
constexpr std::uint64_t widest_bar = 48;

struct ChosenWeight {
    std::uint64_t position;
    double value;
};

struct TensorReport {
    const InspectedTensor& tensor;
    std::vector<ChosenWeight> values;
    std::vector<BlockField> block;
    TensorStatistics statistics;
};

std::pair<std::uint64_t, std::uint64_t> parse_positions(std::string_view text) {
    const auto number = [&](std::string_view digits) {
        const auto value = parse_number<std::uint64_t>(digits);
        if (!value) {
            throw UsageError("--values", fmt::format("'{}' is neither a position nor a range", text),
                             "give positions from 0, as in --values 0-7,768");
        }
        return *value;
    };
    const std::size_t dash = text.find('-');
    return {number(text.substr(0, dash)), number(dash == std::string_view::npos ? text : text.substr(dash + 1))};
}

std::vector<ChosenWeight> read_chosen(const InspectedModel& model, const InspectedTensor& tensor,
                                      const std::vector<std::string>& ranges) {
    TensorReader reader(model);
    std::vector<ChosenWeight> chosen;
    for (const std::string& range : ranges) {
        const auto [first, last] = parse_positions(range);
        if (first > last || last >= tensor.weights()) {
            throw UsageError("--values",
                             fmt::format("{} is not a rising range within the {} weights", range, tensor.weights()),
                             "positions count from 0, along the rows");
        }
        if (chosen.size() + (last - first) >= most_values_shown) {
            throw UsageError("--values", fmt::format("asks for more than {} weights", most_values_shown),
                             "export the tensor with --npy");
        }
        const std::uint64_t start = first - first % tensor.type->block_weights;
        const std::uint64_t end = align_up(last + 1, tensor.type->block_weights);
        const std::span values = reader.doubles(*tensor.type, reader.blocks(tensor, start, end - start));
        for (std::uint64_t position = first; position <= last; ++position) {
            chosen.push_back({position, values[position - start]});
        }
    }
    return chosen;
}

std::vector<BlockField> read_block(const InspectedModel& model, const InspectedTensor& tensor, std::uint64_t block) {
    const TensorType& type = *tensor.type;
    if (!type.is_quantized()) {
        throw UsageError("--block", fmt::format("{} has no blocks", type.name), "choose weights with --values");
    }
    if (const std::uint64_t count = tensor.weights() / type.block_weights; block >= count) {
        throw UsageError("--block", fmt::format("{} is past the tensor's {} blocks", block, count),
                         "blocks count from 0");
    }
    TensorReader reader(model);
    const std::span bytes = reader.blocks(tensor, block * type.block_weights, type.block_weights);
    std::vector<BlockField> fields = fields_of(type, bytes);
    const std::span weights = reader.floats(type, bytes);
    fields.push_back({"weights", {weights.begin(), weights.end()}});
    return fields;
}

std::string histogram_text(const Distribution& distribution) {
    const std::uint64_t tallest = std::ranges::max(distribution.histogram);
    Table table({{"from", Table::Align::right}, {"weights", Table::Align::right}, {}});
    for (std::size_t bin = 0; bin < distribution.histogram.size(); ++bin) {
        const std::uint64_t count = distribution.histogram[bin];
        table.add({fmt::format("{:.4g}", distribution.bin_start(bin)), std::to_string(count),
                   std::string((count * widest_bar + tallest - 1) / tallest, '#')});
    }
    return table.text();
}

std::string statistics_text(const TensorReport& report) {
    const InspectedTensor& tensor = report.tensor;
    const auto& [zeros, not_finite, distribution] = report.statistics;
    Table facts({{}, {}});
    facts.add({"tensor", fmt::format("{}: {}, {}, {}", tensor.name, tensor.type->name, format_shape(tensor.shape),
                                     format_bytes(tensor.bytes()))});
    facts.add({"weights", fmt::format("{}: {} zero, {} not finite", tensor.weights(), zeros, not_finite)});
    if (!distribution) {
        return facts.text();
    }
    facts.add({"range", fmt::format("{:.6g} to {:.6g}", distribution->minimum, distribution->maximum)});
    facts.add({"mean", fmt::format("{:.6g}", distribution->mean)});
    facts.add({"deviation", fmt::format("{:.6g}", distribution->deviation)});
    facts.add({"rms", fmt::format("{:.6g}", distribution->root_mean_square)});
    return facts.text() + "\n" + histogram_text(*distribution);
}

std::string chosen_text(const TensorReport& report) {
    constexpr Table::Align right = Table::Align::right;
    const std::uint64_t row_length = report.tensor.row_length();
    Table table({{"position", right}, {"row", right}, {"column", right}, {"value"}});
    for (const auto& [position, value] : report.values) {
        table.add({std::to_string(position), std::to_string(position / row_length),
                   std::to_string(position % row_length),
                   is_exact_as_float(*report.tensor.type) ? fmt::to_string(static_cast<float>(value))
                                                          : fmt::to_string(value)});
    }
    return table.text();
}

std::string block_text(const std::vector<BlockField>& fields) {
    std::string text;
    for (const auto& [name, values] : fields) {
        const bool whole = std::ranges::all_of(values, [](float value) { return value == std::trunc(value); });
        const std::size_t per_line = whole ? 16 : 8;
        for (std::size_t i = 0; i < values.size(); ++i) {
            text += i % per_line == 0 ? fmt::format("{:<13}", i == 0 ? name : "") : "";
            text += fmt::format(" {:>{}.5g}", values[i], whole ? 4 : 10);
            text += (i + 1) % per_line == 0 || i + 1 == values.size() ? "\n" : "";
        }
    }
    return text;
}

void print_tensor_text(const TensorReport& report, const TensorOptions& options) {
    print_text(statistics_text(report));
    if (!report.values.empty()) {
        print_text(fmt::format("\n{}", chosen_text(report)));
    }
    if (options.block) {
        print_text(fmt::format("\nblock {}\n{}", *options.block, block_text(report.block)));
    }
    if (options.npy) {
        print_text(fmt::format("\nwrote {}\n", printable(*options.npy)));
    }
}

void print_tensor_json(const InspectedModel& model, const TensorReport& report) {
    constexpr JsonWriter::Layout one_line = JsonWriter::Layout::one_line;
    const InspectedTensor& tensor = report.tensor;
    const auto& [zeros, not_finite, distribution] = report.statistics;
    JsonWriter json;
    json.begin_object().field("file", model.name()).field("name", tensor.name).field("type", tensor.type->name);
    json.field("shape", tensor.shape).field("bytes", tensor.bytes()).field("weights", tensor.weights());
    json.field("zeros", zeros).field("not_finite", not_finite);
    if (distribution) {
        json.field("minimum", distribution->minimum).field("maximum", distribution->maximum);
        json.field("mean", distribution->mean).field("deviation", distribution->deviation);
        json.field("rms", distribution->root_mean_square).field("histogram", distribution->histogram);
    }
    json.key("values").begin_array();
    for (const auto& [position, value] : report.values) {
        json.begin_object(one_line).field("position", position).field("value", value).end();
    }
    json.end().key("block").begin_object();
    for (const auto& [name, values] : report.block) {
        json.field(name, values);
    }
    write_problems(json.end(), {&model});
    json.end().print();
}

}  // namespace

Verdict run_tensor(const TensorOptions& options) {
    const InspectedModel model(options.file, StringLists::counted);
    const InspectedTensor& tensor = model.decodable_tensor(options.name);
    const TensorReport report{tensor, read_chosen(model, tensor, options.values),
                              options.block ? read_block(model, tensor, *options.block) : std::vector<BlockField>(),
                              measure_tensor(model, tensor, options.bins, default_threads())};
    if (options.npy) {
        write_npy(model, tensor, *options.npy);
    }
    if (options.json) {
        print_tensor_json(model, report);
    } else {
        print_tensor_text(report, options);
    }
    return report_problems(model);
}

}  // namespace quantlane
