#include "lib/inspect/check.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/inspect/data_check.h"
#include "lib/inspect/llama_rules.h"

namespace quantlane {
namespace {

// Neither stops llama.cpp from loading a model.
void check_file_end(const GgufListing& listing, std::span<const InspectedTensor> tensors,
                    std::vector<Finding>& findings) {
    if (!listing.damage.empty() || !listing.data_start || !listing.file_size) {
        return;
    }
    std::uint64_t end = *listing.data_start;
    for (const ListedTensor& tensor : tensors) {
        if (!tensor.size) {
            return;
        }
        end = std::max(end, tensor.offset + align_up(*tensor.size, listing.alignment));
    }
    if (*listing.file_size > end) {
        findings.push_back(
            {Severity::warning, "file_end",
             fmt::format("{}: {} bytes at the end belong to no tensor", listing.name, *listing.file_size - end)});
    } else if (*listing.file_size < end && !tensors.empty()) {
        findings.push_back({Severity::warning, "file_end",
                            listing.name + ": the last tensor lacks its padding, which some programs need"});
    }
}

void check_structure(const InspectedModel& model, std::vector<Finding>& findings) {
    for (const Error& fault : model.damage()) {
        findings.push_back({Severity::fault, "damaged", fmt::format("{}; {}", fault.what(), fault.remedy())});
    }
    // A type that is at least known by name is no sign of damage.
    const bool all_named = std::ranges::all_of(model.tensors(), [](const auto& each) { return each.type != nullptr; });
    for (const Error& cause : model.unsupported()) {
        findings.push_back({all_named ? Severity::warning : Severity::fault, "not_decoded", cause.what()});
    }
    for (const GgufPart& part : model.parts()) {
        check_file_end(part.listing, model.tensors_of(part), findings);
    }
}

void check_for_llama(const InspectedModel& model, const LlamaObjections& objections, std::vector<Finding>& findings) {
    for (const std::string& rule : objections.broken_rules) {
        findings.push_back(
            {Severity::fault, "llama_rule", fmt::format("{}: llama.cpp refuses it: {}", model.name(), rule)});
    }
    if (const auto& gap = objections.gap_in_layers) {
        findings.push_back({Severity::warning, "layer_gap", fmt::format("{}: {}", model.name(), *gap)});
    }
    const bool quantized = std::ranges::any_of(
        model.tensors(), [](const auto& each) { return each.type != nullptr && each.type->is_quantized(); });
    if (quantized && !model.metadata().contains(keys::quantization_version)) {
        findings.push_back({Severity::warning, "missing_key",
                            fmt::format("{}: the specification requires {} in a quantized file", model.name(),
                                        keys::quantization_version)});
    }
}

}  // namespace

std::uint64_t CheckReport::count(Severity severity) const {
    return static_cast<std::uint64_t>(std::ranges::count(findings, severity, &Finding::severity));
}

CheckReport check_model(const InspectedModel& model, int threads) {
    model.require_data();
    CheckReport report;
    LlamaObjections objections;
    std::uint64_t faults_in_header = 0;
    // A vocabulary takes milliseconds, in which the other threads can read.
    const auto check_header = [&] {
        check_structure(model, report.findings);
        objections = llama_objections_to(model);
        if (is_meant_for_llama(model)) {
            check_for_llama(model, objections, report.findings);
        }
        faults_in_header = report.count(Severity::fault);
    };
    check_data(model, threads, check_header, report);
    report.runtimes = judge_runtimes(model, objections);
    for (RuntimeVerdict& verdict : report.runtimes) {
        if (verdict.loads != Loads::no && report.count(Severity::fault) > faults_in_header) {
            verdict.reasons.emplace_back("but it would compute with the faulty weights");
        }
    }
    return report;
}

}  // namespace quantlane
