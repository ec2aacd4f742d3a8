#include "apps/vocab_probe/probe.h"

#include <algorithm>

#include "apps/vocab_probe/check_report.h"
#include "apps/vocab_probe/compare_report.h"
#include "apps/vocab_probe/selection.h"
#include "apps/vocab_probe/summary_report.h"
#include "apps/vocab_probe/token_report.h"
#include "lib/inspect/inspected_model.h"
#include "lib/vocab/check.h"

namespace quantlane {
namespace {

// Damage past the keys, such as a download that is not finished, leaves the vocabulary whole.
const Metadata& whole_metadata(const InspectedModel& model) {
    const bool has_all_keys = model.metadata().entries().size() == model.listing().declared_keys;
    if (!model.damage().empty() && (!has_all_keys || !model.metadata().contains("tokenizer.ggml.tokens"))) {
        throw Error(model.damage().front());
    }
    return model.metadata();
}

struct ProbedFile {
    explicit ProbedFile(const std::string& path) : model(path), vocabulary(model.name(), whole_metadata(model)) {}

    InspectedModel model;
    vocab::Vocabulary vocabulary;
};

Verdict check_file(const ProbedFile& file, bool json) {
    const std::vector<TensorInfo> tensors(file.model.tensors().begin(), file.model.tensors().end());
    std::vector<vocab::Finding> findings = vocab::check_vocabulary(file.vocabulary, tensors);
    for (const Error& fault : file.model.damage()) {
        findings.push_back({vocab::Severity::error, "damaged-file", fault.what(), fault.remedy()});
    }
    return report_check(file.vocabulary, findings, json);
}

// For after the report, which the damage does not touch.
void refuse_damage(const ProbedFile& file) {
    if (!file.model.damage().empty()) {
        throw Error(file.model.damage().front());
    }
}

void require_one_reader_of_input(const ProbeOptions& options) {
    const bool ids_are_piped = options.ids && std::ranges::count(*options.ids, "-") > 0;
    if (options.file == "-" && (ids_are_piped || options.encode_file == "-" || options.compare == "-")) {
        throw UsageError("command line", "standard input is named twice", "give a path for one of the two");
    }
}

}  // namespace

Verdict probe(const ProbeOptions& options) {
    require_one_reader_of_input(options);
    const ProbedFile file(options.file);
    if (options.check) {
        return check_file(file, options.json);
    }
    Verdict verdict = Verdict::fine;
    if (options.compare) {
        const ProbedFile other(*options.compare);
        verdict = report_comparison(file.vocabulary, other.vocabulary, options.json);
        refuse_damage(other);
    } else if (options.has_tokens()) {
        report_tokens(file.vocabulary, select_tokens(file.vocabulary, options), options);
    } else {
        verdict = report_summary(file.vocabulary, options.json);
    }
    refuse_damage(file);
    return verdict;
}

}  // namespace quantlane
