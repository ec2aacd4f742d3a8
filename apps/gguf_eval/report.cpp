#include <fmt/format.h>

#include "apps/common/json_writer.h"
#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/gguf_eval/eval.h"
#include "formats/error.h"

namespace quantlane {
namespace {

using model::Estimate;
using model::margin_starts;
using model::tail_percents;

std::string with_error(Estimate estimate, int decimals) {
    return fmt::format("{:.{}f} +/- {:.{}f}", estimate.value, decimals, estimate.error, decimals);
}

std::string as_percent(Estimate share) {
    return with_error({100 * share.value, 100 * share.error}, 2) + " %";
}

std::optional<double> margin_end(std::size_t band) {
    return band + 1 < margin_starts.size() ? std::optional(margin_starts.at(band + 1)) : std::nullopt;
}

void add_difference(const model::Difference& difference, Table& table) {
    table.add({"  over the base's", with_error(difference.perplexity_ratio, 4)});
    table.add({"KL divergence", with_error(difference.divergence, 6)});
    for (std::size_t rank = 0; rank < tail_percents.size(); ++rank) {
        table.add({fmt::format("  {}% are below", tail_percents.at(rank)), with_error(difference.tail.at(rank), 6)});
    }
    table.add({"  largest", fmt::format("{:.6f}", difference.largest_divergence)});
    table.add({"same top token", as_percent(difference.agreement)});
    table.add({"another, by the base's margin"});
    for (std::size_t index = 0; index < margin_starts.size(); ++index) {
        const model::MarginBand& band = difference.bands.at(index);
        const std::optional<double> end = margin_end(index);
        table.add({fmt::format("  {} {}", margin_starts.at(index), end ? fmt::format("to {}", *end) : "or more"),
                   band.tokens == 0
                       ? "no tokens"
                       : fmt::format("{} ({} of {})", as_percent(band.share), band.disagreements, band.tokens)});
    }
}

std::string describe_scores(std::string_view role, const ScoredModel& scored, const EvalReport& report) {
    Table table({{""}, {""}});
    if (!scored.difference) {
        table.add({"scored", fmt::format("{} in {} of {}, from {}", format_plural(scored.tokens, "token"),
                                         format_plural(scored.chunks, "chunk"), scored.chunk_size, report.text)});
    }
    table.add({"perplexity", with_error(scored.perplexity, 4)});
    if (scored.difference) {
        add_difference(*scored.difference, table);
    }
    if (scored.passes && report.max_divergence) {
        table.add({"gate", fmt::format("{} {}", *scored.passes ? "passed: at most" : "FAILED: KL divergence is above",
                                       *report.max_divergence)});
    }
    return fmt::format("{} {}\n{}", role, printable(scored.path), table.text());
}

JsonWriter& add_estimate(JsonWriter& json, Estimate estimate) {
    return json.field("value", estimate.value).field("error", estimate.error).end();
}

void add_estimate(JsonWriter& json, std::string_view name, Estimate estimate) {
    add_estimate(json.key(name).begin_object(JsonWriter::Layout::one_line), estimate);
}

void add_difference(const model::Difference& difference, JsonWriter& json) {
    add_estimate(json, "perplexity_ratio", difference.perplexity_ratio);
    add_estimate(json, "kld", difference.divergence);
    json.key("kld_percentiles").begin_array();
    for (std::size_t rank = 0; rank < tail_percents.size(); ++rank) {
        add_estimate(json.begin_object(JsonWriter::Layout::one_line).field("percent", tail_percents.at(rank)),
                     difference.tail.at(rank));
    }
    json.end().field("kld_largest", difference.largest_divergence);
    add_estimate(json, "same_top", difference.agreement);
    json.key("disagreements").begin_array();
    for (std::size_t index = 0; index < margin_starts.size(); ++index) {
        const model::MarginBand& band = difference.bands.at(index);
        json.begin_object(JsonWriter::Layout::one_line)
            .field("margin_from", margin_starts.at(index))
            .field("margin_below", margin_end(index))
            .field("tokens", band.tokens)
            .field("count", band.disagreements);
        add_estimate(json, band.share);
    }
    json.end();
}

void add_scores(const ScoredModel& scored, JsonWriter& json) {
    json.begin_object()
        .field("path", scored.path)
        .field("chunks", scored.chunks)
        .field("chunk_size", scored.chunk_size)
        .field("tokens", scored.tokens);
    add_estimate(json, "perplexity", scored.perplexity);
    if (scored.difference) {
        add_difference(*scored.difference, json);
        json.field("passes", scored.passes);
    }
    json.end();
}

}  // namespace

std::string as_text(const EvalReport& report) {
    std::string text = report.base ? describe_scores("base", *report.base, report) : "";
    for (const ScoredModel& scored : report.models) {
        text += describe_scores(text.empty() ? "model" : "\nmodel", scored, report);
    }
    return text;
}

std::string as_json(const EvalReport& report) {
    JsonWriter json;
    json.begin_object().field("text", report.text).field("max_kld", report.max_divergence).key("base");
    if (report.base) {
        add_scores(*report.base, json);
    } else {
        json.value(nullptr);
    }
    json.key("models").begin_array();
    for (const ScoredModel& scored : report.models) {
        add_scores(scored, json);
    }
    return json.end().end().text();
}

}  // namespace quantlane
