#include "apps/quantize/importance.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/common/json_writer.h"
#include "apps/common/program.h"
#include "apps/common/progress_bar.h"
#include "apps/common/units.h"
#include "apps/quantize/destinations.h"
#include "formats/gguf/keys.h"
#include "formats/io/text_file.h"
#include "lib/model/calibration.h"
#include "lib/plan/diffusion_rules.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;

// A model is a GGUF file too, so the usual test of an output's kind would let one be replaced.
void require_imatrix_or_nothing(const fs::path& path) {
    if (std::error_code absent; !fs::is_regular_file(path, absent) || fs::is_empty(path, absent)) {
        return;
    }
    try {
        read_imatrix(path);
    } catch (const Error&) {
        throw Error(path.string(), "this would replace a file that is not an imatrix",
                    "choose another name, or remove it");
    }
}

void require_language_model(const Source& source) {
    if (DiffusionRules::for_model(source.metadata().get<std::string>(keys::architecture).value_or(""),
                                  source.tensors())) {
        throw Error(source.path().string(), "is no language model, so --calibrate cannot run it on a text",
                    "leave out --calibrate, and choose a preset that needs no imatrix, such as Q4_K_M");
    }
}

std::vector<fs::path> imatrix_files(const Options& options) {
    std::vector<fs::path> files = options.merged_imatrices;
    if (options.imatrix) {
        files.insert(files.begin(), *options.imatrix);
    }
    return files;
}

void merge_into(std::optional<Imatrix>& sum, Imatrix more) {
    if (sum) {
        merge_imatrix(*sum, more);
    } else {
        sum = std::move(more);
    }
}

Imatrix calibrate_on(const fs::path& text, const model::Chunks& chunks, const Options& options, const Source& source,
                     model::Moment& head_inputs) {
    ProgressBar bar;
    // Not --backend, which is promised never to change the output.
    const model::Transformer transformer(source, {.threads = options.pipeline.threads});
    Imatrix imatrix = model::calibrate(transformer, chunks, options.quiet ? ProgressListener() : bar.listener(),
                                       [&](model::ConstView inputs) {
                                           if (options.feeds_back() && !options.wants_no_model()) {
                                               head_inputs.add(transformer.machine(), inputs);
                                           }
                                       });
    imatrix.path = text;
    imatrix.datasets = {text.filename().string()};
    return imatrix;
}

}  // namespace

std::vector<fs::path> importance_inputs(const Options& options) {
    std::vector<fs::path> files = imatrix_files(options);
    if (options.calibration_text) {
        files.push_back(*options.calibration_text);
    }
    return files;
}

Importance gather_importance(const Options& options, const Source& source, std::span<const fs::path> inputs,
                             std::span<const fs::path> outputs,
                             const std::function<void(const Importance&)>& last_check) {
    require_distinct_names(options, outputs);
    Importance importance;
    for (const fs::path& file : imatrix_files(options)) {
        merge_into(importance.imatrix, read_imatrix(file));
    }
    const std::optional<fs::path>& text = options.calibration_text;
    if (text) {
        require_language_model(source);
        importance.chunks = model::cut_into_chunks(model::read_text(*text), source, options.chunking);
    }
    if (text || options.save_imatrix) {
        create_output_folder(options);
        try_destinations(options, source, inputs, outputs);
    }
    std::optional<TextFile> saved;
    if (options.save_imatrix) {
        require_imatrix_or_nothing(*options.save_imatrix);
        saved.emplace(*options.save_imatrix, inputs, gguf_kind);
    }
    if (text && importance.chunks) {
        if (last_check) {
            last_check(importance);
        }
        merge_into(importance.imatrix,
                   calibrate_on(*text, *importance.chunks, options, source, importance.head_inputs));
    }
    if (saved && importance.imatrix) {
        saved->commit(imatrix_as_gguf(*importance.imatrix));
    }
    return importance;
}

std::vector<std::string> importance_settings(const Options& options, const Importance& importance) {
    std::vector<std::string> settings;
    for (const fs::path& file : imatrix_files(options)) {
        settings.push_back((settings.empty() ? "--imatrix=" : "--merge-imatrix=") + file.filename().string());
    }
    if (options.calibration_text && importance.chunks) {
        settings.push_back("--calibrate=" + options.calibration_text->filename().string());
        settings.push_back(fmt::format("--chunks={}", importance.chunks->count()));
        settings.push_back(fmt::format("--chunk-size={}", importance.chunks->length));
        if (options.no_feedback) {
            settings.emplace_back("--no-feedback");
        }
    }
    return settings;
}

std::string describe_importance(const Options& options, const Importance& importance) {
    std::string text;
    if (options.calibration_text && importance.chunks) {
        text = fmt::format("calibrated on {} of {} tokens from {}", format_plural(importance.chunks->count(), "chunk"),
                           importance.chunks->length, options.calibration_text->string());
    }
    for (const fs::path& file : imatrix_files(options)) {
        text += (text.empty() ? "" : " + ") + file.string();
    }
    return printable(text);
}

void save_imatrix_alone(const Options& options, const Source& source) {
    std::vector<fs::path> inputs = importance_inputs(options);
    std::ranges::copy(source.files(), std::back_inserter(inputs));
    const Importance importance = gather_importance(options, source, inputs, {});
    if (!importance.imatrix || !options.save_imatrix) {
        return;  // The command line has been checked for both.
    }
    const Imatrix& imatrix = *importance.imatrix;
    const std::string unreached = describe_unreached_experts(imatrix);
    if (options.json) {
        JsonWriter json;
        json.begin_object()
            .field("saved_imatrix", options.save_imatrix)
            .field("entries", imatrix.entries.size())
            .field("chunks", imatrix.chunk_count)
            .field("chunk_size", imatrix.chunk_size)
            .field("notices", unreached.empty() ? std::vector<std::string>() : std::vector{unreached});
        json.end().print();
    } else if (!options.quiet) {
        print_text(fmt::format("imatrix   {}\nsaved     {}: {}\n", describe_importance(options, importance),
                               printable(options.save_imatrix->string()),
                               format_plural(imatrix.entries.size(), "tensor")));
        print_text(unreached.empty() ? "" : "note: " + printable(unreached) + "\n");
    }
}

}  // namespace quantlane
