#include "apps/vocab_probe/check_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "apps/common/units.h"

namespace quantlane {
namespace {

bool is_fault(const vocab::Finding& finding) {
    return finding.severity != vocab::Severity::warning;
}

const char* severity_word(const vocab::Finding& finding) {
    return is_fault(finding) ? "fault" : "warning";
}

}  // namespace

Verdict report_check(const vocab::Vocabulary& vocabulary, const std::vector<vocab::Finding>& findings, bool as_json) {
    const std::size_t faults = std::ranges::count_if(findings, is_fault);
    const std::size_t warnings = findings.size() - faults;
    if (as_json) {
        JsonWriter json;
        json.begin_object().field("file", vocabulary.file()).field("faults", faults).field("warnings", warnings);
        write_findings(json, findings);
        json.end().print();
    } else {
        print_findings(findings);
        print_text(fmt::format("{}: {}, {} in {}\n", printable(vocabulary.file()), format_plural(faults, "fault"),
                               format_plural(warnings, "warning"), format_plural(vocabulary.size(), "token")));
    }
    return verdict_of(findings);
}

void print_findings(const std::vector<vocab::Finding>& findings) {
    constexpr std::size_t most_of_a_kind = 10;
    std::map<std::string_view, std::size_t> counts;
    for (const vocab::Finding& finding : findings) {
        if (++counts[finding.code] <= most_of_a_kind) {
            print_text(
                fmt::format("{}: {}\n  {}\n", severity_word(finding), printable(finding.message), finding.remedy));
        }
    }
    for (const auto& [code, count] : counts) {
        if (count > most_of_a_kind) {
            print_text(fmt::format("and {} more of the kind {}, which --json lists\n", count - most_of_a_kind, code));
        }
    }
}

void write_findings(JsonWriter& json, const std::vector<vocab::Finding>& findings) {
    json.key("findings").begin_array();
    for (const vocab::Finding& finding : findings) {
        json.begin_object(JsonWriter::Layout::one_line).field("severity", severity_word(finding));
        json.field("code", finding.code).field("ids", finding.ids).field("message", finding.message);
        json.field("remedy", finding.remedy).end();
    }
    json.end();
}

Verdict verdict_of(const std::vector<vocab::Finding>& findings) {
    return std::ranges::any_of(findings, is_fault) ? Verdict::fault : Verdict::fine;
}

}  // namespace quantlane
