#include "apps/gguf_inspect/check_command.h"

#include <fmt/format.h>

#include <array>

#include "apps/common/json_writer.h"
#include "apps/common/table.h"
#include "apps/common/units.h"
#include "lib/inspect/check.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

const char* word_for(Severity severity) {
    return severity == Severity::fault ? "fault" : "warning";
}

const char* word_for(Loads loads) {
    return std::array{"yes", "no", "perhaps"}.at(static_cast<std::size_t>(loads));
}

void print_check_text(const InspectedModel& model, const CheckReport& report) {
    for (const Finding& finding : report.findings) {
        print_text(fmt::format("{}: {}\n", word_for(finding.severity), printable(finding.message)));
    }
    Table runtimes({{"runtime"}, {"loads"}, {}});
    for (const auto& [runtime, loads, reasons] : report.runtimes) {
        runtimes.add({runtime, word_for(loads), reasons.empty() ? "" : reasons.front()});
        for (std::size_t i = 1; i < reasons.size(); ++i) {
            runtimes.add({"", "", reasons[i]});
        }
    }
    print_text(fmt::format("{}{}\n{}: {}, {}; read {} of {}, {}\n", report.findings.empty() ? "" : "\n",
                           runtimes.text(), printable(model.name()),
                           format_plural(report.count(Severity::fault), "fault"),
                           format_plural(report.count(Severity::warning), "warning"), report.tensors_read,
                           format_plural(model.tensors().size(), "tensor"), format_bytes(report.bytes_read)));
}

void print_check_json(const InspectedModel& model, const CheckReport& report) {
    JsonWriter json;
    json.begin_object().field("file", model.name()).field("faults", report.count(Severity::fault));
    json.field("warnings", report.count(Severity::warning)).field("tensor_count", model.tensors().size());
    json.field("tensors_read", report.tensors_read).field("bytes_read", report.bytes_read);
    json.key("findings").begin_array();
    for (const Finding& finding : report.findings) {
        json.begin_object(JsonWriter::Layout::one_line).field("severity", word_for(finding.severity));
        json.field("code", finding.code).field("tensor", finding.tensor).field("block", finding.block);
        json.field("message", finding.message).end();
    }
    json.end().key("runtimes").begin_array();
    for (const auto& [runtime, loads, reasons] : report.runtimes) {
        json.begin_object(JsonWriter::Layout::one_line).field("runtime", runtime).field("loads", word_for(loads));
        json.field("reasons", reasons).end();
    }
    json.end().end().print();
}

}  // namespace

Verdict run_check(const CheckOptions& options) {
    const InspectedModel model(options.file);
    const CheckReport report = check_model(model, default_threads());
    (options.json ? print_check_json : print_check_text)(model, report);
    return report.count(Severity::fault) == 0 ? Verdict::fine : Verdict::fault;
}

}  // namespace quantlane
