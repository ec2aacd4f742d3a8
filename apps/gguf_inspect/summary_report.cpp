#include "apps/gguf_inspect/summary_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/common/value_text.h"
#include "lib/inspect/summary.h"

namespace quantlane {
namespace {

constexpr std::size_t most_roles_shown = 12;
constexpr std::size_t most_types_shown = 6;

// Parts of a line, with commas between those that are present.
class Phrases {
public:
    Phrases& add(std::string phrase) {
        phrases_.push_back(std::move(phrase));
        return *this;
    }
    Phrases& add(std::string_view pattern, const std::optional<std::uint64_t>& number) {
        return number ? add(fmt::format(fmt::runtime(pattern), *number)) : *this;
    }
    Phrases& add(std::string_view pattern, const std::optional<std::string>& text) {
        return text ? add(fmt::format(fmt::runtime(pattern), brief_text(*text))) : *this;
    }
    [[nodiscard]] std::string text() const { return fmt::to_string(fmt::join(phrases_, ", ")); }

private:
    std::vector<std::string> phrases_;
};

std::string list_mix(const TypeMix& mix) {
    std::vector<std::pair<std::string, std::uint64_t>> types(mix.tensors_by_type.begin(), mix.tensors_by_type.end());
    std::ranges::stable_sort(types, [](const auto& a, const auto& b) { return a.second > b.second; });
    Phrases phrases;
    for (std::size_t i = 0; i < std::min(types.size(), most_types_shown); ++i) {
        phrases.add(fmt::format("{} {}", types[i].second, types[i].first));
    }
    return phrases.text() + (types.size() > most_types_shown ? ", ..." : "");
}

std::string role_table(std::vector<TypeMix> roles) {
    if (roles.size() > most_roles_shown) {
        TypeMix rest{fmt::format("({} more)", roles.size() - most_roles_shown + 1)};
        for (; roles.size() >= most_roles_shown; roles.pop_back()) {
            rest.add(roles.back());
        }
        roles.push_back(rest);
    }
    Table table({{"role"}, {"weights", Table::Align::right}, {"bits", Table::Align::right}, {"tensors"}});
    for (const TypeMix& role : roles) {
        const auto bits = role.bits_per_weight();
        table.add({brief_text(role.role), format_count(role.weights), bits ? fmt::format("{:.2f}", *bits) : "?",
                   list_mix(role)});
    }
    return table.text();
}

std::string file_line(const InspectedModel& model, const Summary& summary) {
    Phrases phrases;
    phrases.add(model.name());
    if (summary.file_bytes) {
        phrases.add(format_bytes(*summary.file_bytes));
    }
    phrases.add(fmt::format("GGUF {}{}", model.listing().version, model.listing().big_endian ? ", big-endian" : ""));
    return phrases.text();
}

std::string type_line(const Summary& summary) {
    Phrases phrases;
    phrases.add(summary.label ? "labelled " + *summary.label : "no label");
    if (const auto bits = summary.total.bits_per_weight()) {
        phrases.add(fmt::format("{:.2f} bits per weight{}", *bits,
                                summary.total.sized_weights < summary.total.weights ? " in the known types" : ""));
    }
    return phrases.text();
}

}  // namespace

std::string summary_text(const InspectedModel& model) {
    const Summary summary(model);
    Table facts({{}, {}});
    const auto line = [&](const char* label, const std::string& text) {
        if (!text.empty()) {
            facts.add({label, text});
        }
    };
    line("file", file_line(model, summary));
    line("kind", Phrases().add(std::string(name_of(summary.kind))).add("named {}", summary.name).text());
    line("architecture", Phrases()
                             .add(brief_text(summary.architecture.value_or("none stated")))
                             .add("{} layers", summary.layers)
                             .add("width {}", summary.width)
                             .add("{} heads", summary.heads)
                             .add("{} key heads", summary.key_heads)
                             .add("{} experts", summary.experts)
                             .add("{} used", summary.experts_used)
                             .text());
    const bool is_partial = !model.listing().data_start || model.parts().size() < summary.shards;
    line("parameters", fmt::format("{} in {}{}", format_count(summary.total.weights),
                                   format_plural(summary.total.tensors, "tensor"), is_partial ? " so far" : ""));
    line("context", Phrases().add("{} tokens", summary.context).text());
    Phrases tokenizer;
    tokenizer.add("{}", summary.tokenizer).add("pre-tokenizer {}", summary.pre_tokenizer);
    tokenizer.add("{} tokens", summary.tokens).add("{} merges", summary.merges);
    line("tokenizer", (summary.chat_template ? tokenizer.add("chat template") : tokenizer).text());
    if (summary.shards > 1) {
        line("shards", fmt::format("{} of {} read", model.parts().size(), summary.shards));
    }
    if (summary.roles.empty()) {
        return facts.text();
    }
    line("type", type_line(summary));
    return facts.text() + "\n" + role_table(summary.roles);
}

void write_summary_fields(JsonWriter& json, const InspectedModel& model) {
    const Summary summary(model);
    json.field("file_bytes", summary.file_bytes).field("version", model.listing().version);
    json.field("big_endian", model.listing().big_endian).field("kind", name_of(summary.kind));
    json.field("name", summary.name).field("architecture", summary.architecture).field("layers", summary.layers);
    json.field("width", summary.width).field("heads", summary.heads).field("key_heads", summary.key_heads);
    json.field("experts", summary.experts).field("experts_used", summary.experts_used);
    json.field("context", summary.context).field("tokenizer", summary.tokenizer);
    json.field("pre_tokenizer", summary.pre_tokenizer).field("tokens", summary.tokens).field("merges", summary.merges);
    json.field("chat_template", summary.chat_template).field("shards", summary.shards);
    json.field("shards_read", model.parts().size()).field("label", summary.label);
    const auto write_mix = [&](const TypeMix& mix) {
        json.field("tensor_count", mix.tensors).field("parameters", mix.weights).field("tensor_bytes", mix.bytes);
        json.field("bits_per_weight", mix.bits_per_weight()).key("types").begin_object(JsonWriter::Layout::one_line);
        for (const auto& [type, count] : mix.tensors_by_type) {
            json.field(type, count);
        }
        json.end();
    };
    write_mix(summary.total);
    json.key("roles").begin_array();
    for (const TypeMix& role : summary.roles) {
        json.begin_object(JsonWriter::Layout::one_line).field("role", role.role);
        write_mix(role);
        json.end();
    }
    json.end();
}

}  // namespace quantlane
