#include "apps/gguf_inspect/compare_command.h"

#include <algorithm>

#include "apps/gguf_inspect/compare_report.h"
#include "apps/gguf_inspect/problems.h"
#include "formats/io/output_file.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

void write_page(const CompareReport& report, const std::filesystem::path& path) {
    std::vector<std::filesystem::path> inputs = report.a.files();
    std::ranges::move(report.b.files(), std::back_inserter(inputs));
    if (report.options.imatrix) {
        inputs.emplace_back(*report.options.imatrix);
    }
    const std::string page = comparison_page(report);
    OutputFile output(path, page.size(), inputs, FileKind{"a page", ".html", "<!DOCTYPE html>"});
    output.write(0, std::as_bytes(std::span(page)));
    output.commit();
}

}  // namespace

Verdict run_compare(const CompareOptions& options) {
    const InspectedModel a(options.a);
    const InspectedModel b(options.b);
    const auto imatrix = options.imatrix ? std::optional(read_imatrix(*options.imatrix)) : std::nullopt;
    const CompareReport report{options, a, b, compare_models(a, b, imatrix ? &*imatrix : nullptr, default_threads())};
    if (options.html) {
        write_page(report, *options.html);
    }
    print_text(options.json ? comparison_json(report) : comparison_text(report));
    const bool a_is_sound = report_problems(a) == Verdict::fine;
    const bool b_is_sound = report_problems(b) == Verdict::fine;
    return a_is_sound && b_is_sound && report.failures() == 0 ? Verdict::fine : Verdict::fault;
}

}  // namespace quantlane
