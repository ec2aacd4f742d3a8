#include "apps/vocab_probe/compare_report.h"

#include <fmt/format.h>

#include <array>

#include "apps/common/json_writer.h"
#include "apps/common/table.h"
#include "lib/vocab/compare.h"

namespace quantlane {
namespace {

struct LikenessWords {
    std::string_view name;
    std::string_view meaning;
};

// By Likeness.
constexpr auto likeness_words = std::to_array<LikenessWords>({
    {"identical", "the models share a vocabulary, so one can draft for the other"},
    {"compatible", "their ids mean the same, so one can draft for the other"},
    {"different", "the models do not share a vocabulary, so ids cannot pass between them"},
});

void print_differences(const std::vector<vocab::Difference>& differences) {
    Table table({{"difference"}, {"first"}, {"second"}, {"breaks sharing"}});
    for (const auto& [what, first, second, breaks_sharing] : differences) {
        table.add({what, first, second, breaks_sharing ? "yes" : "no"});
    }
    print_text(differences.empty() ? "" : table.text() + '\n');
}

}  // namespace

Verdict report_comparison(const vocab::Vocabulary& first, const vocab::Vocabulary& second, bool as_json) {
    const vocab::Comparison comparison = vocab::compare_vocabularies(first, second);
    const bool shared = comparison.likeness != vocab::Likeness::different;
    const auto [name, meaning] = likeness_words.at(static_cast<std::size_t>(comparison.likeness));
    if (as_json) {
        JsonWriter json;
        json.begin_object().field("first", first.file()).field("second", second.file());
        json.field("verdict", name).field("shared", shared).key("differences").begin_array();
        for (const vocab::Difference& difference : comparison.differences) {
            json.begin_object(JsonWriter::Layout::one_line).field("what", difference.what);
            json.field("first", difference.first).field("second", difference.second);
            json.field("breaks_sharing", difference.breaks_sharing).end();
        }
        json.end().field("changed_ids", comparison.changed_ids).end().print();
    } else {
        print_differences(comparison.differences);
        print_text(fmt::format("{}: {}\n", name, meaning));
    }
    return shared ? Verdict::fine : Verdict::fault;
}

}  // namespace quantlane
