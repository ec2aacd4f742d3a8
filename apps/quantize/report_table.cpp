// The table of --report, for a model card.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "apps/common/json_writer.h"
#include "apps/common/units.h"
#include "apps/quantize/report.h"
#include "lib/common/text.h"

namespace quantlane {
namespace {

constexpr std::string_view markdown_signature = "<!-- quantlane report -->";
constexpr std::string_view json_signature = "{\n  \"quantlane_report\":";

// Numeric references are text to every dialect, also inside a table.
std::string escape_markdown(std::string_view text) {
    constexpr std::string_view special = "\\`*[]<>&|~$!:@#";
    const std::string safe = printable(text);
    const auto in_word = [&](std::size_t i) {
        return i < safe.size() && std::isalnum(static_cast<unsigned char>(safe[i])) != 0;
    };
    std::string escaped;
    for (std::size_t i = 0; i < safe.size(); ++i) {
        const bool emphasis = safe[i] == '_' && !(in_word(i - 1) && in_word(i + 1));
        const bool plain = !emphasis && special.find(safe[i]) == std::string_view::npos;
        escaped += plain ? std::string(1, safe[i]) : fmt::format("&#{};", static_cast<int>(safe[i]));
    }
    return escaped;
}

std::string markdown_rows(const Quant& quant) {
    const auto row = [](const std::vector<std::string>& cells) {
        return fmt::format("| {} |\n", fmt::join(cells, " | "));
    };
    const std::string preset(quant.preset->name);
    if (!quant.result) {
        return row({escape_markdown(quant.path.filename().string()), preset, "failed", "", "", "", ""});
    }
    const Plan& plan = quant.output->plan();
    const std::string bits = fmt::format("{:.2f}", bits_per_weight(plan));
    const std::string mean = fmt::format("{:.2e}", mean_error(plan, *quant.result));
    const std::string worst = fmt::format("{:.2e}", worst_error(*quant.result));
    const std::vector<PlannedFile>& files = quant.output->files();

    std::string rows;
    if (files.size() > 1) {
        rows = row(
            {format_plural(files.size(), "shard"), preset, format_bytes(quant.output->bytes()), bits, mean, worst, ""});
    }
    for (std::size_t i = 0; i < files.size(); ++i) {
        const std::string name = escape_markdown(files[i].path.filename().string());
        const std::string size = format_bytes(files[i].bytes);
        const std::string digest = fmt::format("`{}`", quant.sha256[i]);
        rows += files.size() > 1 ? row({name, "", size, "", "", "", digest})
                                 : row({name, preset, size, bits, mean, worst, digest});
    }
    return rows;
}

std::string markdown_table(const Report& report) {
    std::string text(markdown_signature);
    text += "\n\n| File | Preset | Size | Bits per weight | Mean error | Worst error | SHA-256 |\n";
    text += "|---|---|---:|---:|---:|---:|---|\n";
    for (const Quant& quant : report.quants) {
        text += markdown_rows(quant);
    }
    const auto imatrix = report.options.importance_file();
    return text + fmt::format(
                      "\nMade by quantlane {}, {}. A tensor's error is its squared error over its squared weights, "
                      "weighted by importance; the mean counts each tensor by its size.\n",
                      QUANTLANE_VERSION,
                      imatrix ? (report.options.imatrix ? "with the imatrix " : "calibrated on ") +
                                    escape_markdown(imatrix->filename().string())
                              : "with no imatrix");
}

void add_json_row(JsonWriter& json, const Quant& quant, const PipelineResult& result) {
    const Plan& plan = quant.output->plan();
    json.field("bytes", quant.output->bytes())
        .field("bits_per_weight", bits_per_weight(plan))
        .field("mean_error", mean_error(plan, result))
        .field("worst_error", worst_error(result))
        .field("source_header_hash", hexadecimal(quant.output->fingerprint().source_header))
        .field("source_data_hash", hexadecimal(result.data_hashes.source));
    json.key("files").begin_array();
    for (std::size_t i = 0; i < quant.output->files().size(); ++i) {
        const PlannedFile& file = quant.output->files()[i];
        json.begin_object().field("name", file.path.filename()).field("bytes", file.bytes);
        json.field("sha256", quant.sha256[i]).end();
    }
    json.end();
}

std::string json_table(const Report& report) {
    const auto imatrix = report.options.importance_file();
    JsonWriter json;
    json.begin_object()
        .field("quantlane_report", 1)
        .field("version", QUANTLANE_VERSION)
        .field("imatrix", imatrix ? std::optional(imatrix->filename()) : std::nullopt)
        .key("quants")
        .begin_array();
    for (const Quant& quant : report.quants) {
        json.begin_object().field("preset", quant.preset->name).field("failed", quant.failure.has_value());
        if (quant.result) {
            add_json_row(json, quant, *quant.result);
        }
        json.end();
    }
    return json.end().end().text();
}

}  // namespace

const TableFormat& table_format_for(const std::filesystem::path& path) {
    static constexpr TableFormat markdown{{"an earlier report", "", markdown_signature}, markdown_table};
    static constexpr TableFormat json{{"an earlier report", "", json_signature}, json_table};
    return upper_case(path.extension().string()) == ".JSON" ? json : markdown;
}

}  // namespace quantlane
