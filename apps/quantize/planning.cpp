#include "apps/quantize/planning.h"

#include <fmt/format.h>

#include "lib/pipeline/output_name.h"

namespace quantlane {

Planning::Planning(const Options& options, const Source& source)
    : options_(&options), source_(&source), presets_(options.presets) {
    if (options.imatrix) {
        imatrix_ = read_imatrix(*options.imatrix);
    }
}

Plan Planning::plan_for(const Preset& preset) {
    PlanOptions plan = options_->plan;
    plan.imatrix = imatrix_ ? &*imatrix_ : nullptr;
    return make_plan(*source_, preset, plan);
}

std::filesystem::path Planning::output_for(const Preset& preset) const {
    const Options& options = *options_;
    if (options.output) {
        return *options.output;
    }
    std::filesystem::path path = default_output(options.input, preset.name);
    if (options.positional_preset) {
        path.replace_filename(fmt::format("ggml-model-{}.gguf", *options.positional_preset));
    }
    return options.out_dir ? *options.out_dir / path.filename() : path;
}

std::vector<std::filesystem::path> Planning::inputs() const {
    std::vector<std::filesystem::path> files = source_->files();
    files.insert(files.end(), options_->rule_files.begin(), options_->rule_files.end());
    for (const auto& file : {options_->imatrix, options_->recipe, options_->like}) {
        if (file) {
            files.push_back(*file);
        }
    }
    return files;
}

}  // namespace quantlane
