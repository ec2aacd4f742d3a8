#include "apps/gguf_inspect/compare_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/common/value_text.h"
#include "apps/gguf_inspect/problems.h"

namespace quantlane {
namespace {

std::string count_matches(const Comparison& comparison) {
    std::map<Match, std::size_t> counts;
    for (const TensorComparison& tensor : comparison.tensors) {
        ++counts[tensor.match];
    }
    std::string text;
    for (const auto& [match, count] : counts) {
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name_of(match));
    }
    return text.empty() ? "none" : text;
}

std::string note_on(const CompareReport& report, const TensorComparison& tensor) {
    std::vector<std::string> notes;
    if (tensor.match == Match::shapes_differ) {
        notes.push_back("B is " + format_shape(tensor.b->shape));
    } else if (tensor.match != Match::compared) {
        notes.emplace_back(name_of(tensor.match));
    } else if (report.options.imatrix && tensor.importance.empty()) {
        notes.emplace_back("unweighted");
    }
    if (tensor.error && tensor.error->not_finite > 0) {
        notes.push_back(fmt::format("{} not finite", tensor.error->not_finite));
    }
    if (report.options.max_error && tensor.exceeds(*report.options.max_error)) {
        notes.emplace_back("FAILS");
    }
    return fmt::to_string(fmt::join(notes, ", "));
}

void write_key_difference(JsonWriter& json, const KeyDifference& difference) {
    json.begin_object(JsonWriter::Layout::one_line).field("key", difference.key());
    for (const auto& [side, entry] : {std::pair{"a", difference.a}, std::pair{"b", difference.b}}) {
        if (entry == nullptr) {
            json.field(side, nullptr);
        } else {
            write_value_fields(json.key(side).begin_object(), *entry);
            json.end();
        }
    }
    json.end();
}

void write_tensor_comparison(JsonWriter& json, const TensorComparison& tensor) {
    json.begin_object(JsonWriter::Layout::one_line).field("name", tensor.name()).field("match", name_of(tensor.match));
    for (const auto& [side, stored] : {std::pair{"a", tensor.a}, std::pair{"b", tensor.b}}) {
        if (stored == nullptr) {
            json.field(side, nullptr);
        } else {
            json.key(side).begin_object().field("type", stored->type_name()).field("shape", stored->shape).end();
        }
    }
    if (tensor.error) {
        json.field("relative_error", tensor.error->relative()).field("largest_miss", tensor.error->largest_miss);
        json.field("not_finite", tensor.error->not_finite).field("weighted", !tensor.importance.empty());
    }
    json.end();
}

}  // namespace

std::size_t CompareReport::failures() const {
    return static_cast<std::size_t>(std::ranges::count_if(comparison.tensors, [&](const TensorComparison& tensor) {
        return options.max_error && tensor.exceeds(*options.max_error);
    }));
}

std::vector<std::array<std::string, 2>> CompareReport::overview() const {
    std::vector<std::array<std::string, 2>> lines{{"A", a.name()}, {"B", b.name()}};
    if (options.imatrix) {
        lines.push_back({"imatrix", *options.imatrix});
    }
    lines.push_back({"metadata", format_plural(comparison.keys.size(), "difference")});
    lines.push_back({"tensors", count_matches(comparison)});

    const auto error_of = [](const TensorComparison& tensor) { return tensor.error ? tensor.error->relative() : 0; };
    const auto worst = std::ranges::max_element(comparison.tensors, {}, error_of);
    if (const auto mean = comparison.mean_error(); mean && error_of(*worst) > 0) {
        lines.push_back({"error", fmt::format("mean {}, worst {} in {}", error_text(*mean),
                                              error_text(error_of(*worst)), worst->name())});
    }
    if (options.max_error) {
        lines.push_back(
            {"limit", fmt::format("{}: failed by {}", *options.max_error, format_plural(failures(), "tensor"))});
    }
    return lines;
}

std::string error_text(double error) {
    return error == 0 ? "0" : fmt::format("{:.2e}", error);
}

std::vector<std::string> key_cells(const KeyDifference& difference) {
    if (difference.a != nullptr && difference.b != nullptr) {
        const auto [a, b] = brief_difference(*difference.a, *difference.b);
        return {difference.key(), type_text(*difference.a) + " " + a, type_text(*difference.b) + " " + b};
    }
    const auto side = [](const MetadataEntry* entry) {
        return entry == nullptr ? "absent" : type_text(*entry) + " " + brief_value(*entry);
    };
    return {difference.key(), side(difference.a), side(difference.b)};
}

std::vector<std::string> tensor_cells(const CompareReport& report, const TensorComparison& tensor) {
    const auto type = [](const InspectedTensor* side) { return side == nullptr ? "" : side->type_name(); };
    return {tensor.name(),
            type(tensor.a),
            type(tensor.b),
            format_shape((tensor.a != nullptr ? tensor.a : tensor.b)->shape),
            tensor.error ? error_text(tensor.error->relative()) : "",
            tensor.error ? error_text(tensor.error->largest_miss) : "",
            note_on(report, tensor)};
}

std::string comparison_text(const CompareReport& report) {
    const auto& [keys, tensors] = report.comparison;
    Table key_table({{"key"}, {"A"}, {"B"}});
    for (const KeyDifference& difference : keys) {
        key_table.add(key_cells(difference));
    }
    constexpr Table::Align right = Table::Align::right;
    Table tensor_table({{"tensor"}, {"A"}, {"B"}, {"shape"}, {"error", right}, {"largest miss", right}, {}});
    bool any_differs = false;
    for (const TensorComparison& tensor : tensors) {
        if (tensor.match != Match::identical) {
            tensor_table.add(tensor_cells(report, tensor));
            any_differs = true;
        }
    }
    Table overview({{}, {}});
    for (const auto& [label, text] : report.overview()) {
        overview.add({label, text});
    }
    return (keys.empty() ? "" : key_table.text() + "\n") + (any_differs ? tensor_table.text() + "\n" : "") +
           overview.text();
}

std::string comparison_json(const CompareReport& report) {
    JsonWriter json;
    json.begin_object().field("a", report.a.name()).field("b", report.b.name());
    json.field("imatrix", report.options.imatrix).field("max_error", report.options.max_error);
    json.field("failures", report.failures()).field("mean_error", report.comparison.mean_error());
    json.key("metadata").begin_array();
    for (const KeyDifference& difference : report.comparison.keys) {
        write_key_difference(json, difference);
    }
    json.end().key("tensors").begin_array();
    for (const TensorComparison& tensor : report.comparison.tensors) {
        write_tensor_comparison(json, tensor);
    }
    write_problems(json.end(), {&report.a, &report.b});
    return json.end().text();
}

}  // namespace quantlane
