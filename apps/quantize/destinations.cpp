#include "apps/quantize/destinations.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "apps/common/program.h"
#include "apps/quantize/report.h"
#include "formats/gguf/split.h"
#include "formats/io/output_file.h"
#include "lib/common/text.h"
#include "lib/pipeline/output_name.h"
#include "lib/recipe/recipe.h"

namespace quantlane {
namespace {

namespace fs = std::filesystem;

// The file need not exist.
fs::path resolved(const fs::path& path) {
    std::error_code unreachable;
    const fs::path real = fs::weakly_canonical(fs::absolute(path), unreachable);
    return unreachable ? fs::absolute(path).lexically_normal() : real;
}

bool is_file_or_shard_of(const fs::path& file, const fs::path& model) {
    return resolved(file) == resolved(model) || (without_shard_suffix(file) != file &&
                                                 resolved(shard_name(file, 0, 1)) == resolved(shard_name(model, 0, 1)));
}

// Where a word such as Q4_K_XL or iq2_m starts.
std::optional<std::size_t> find_type_word(const std::string& name) {
    const std::string upper = upper_case(name) + ' ';
    for (std::size_t i = 0; i < name.size(); ++i) {
        const bool starts_word = i == 0 || std::isalnum(static_cast<unsigned char>(name[i - 1])) == 0;
        for (const std::string_view family : {"Q", "IQ", "TQ", "MXFP"}) {
            if (starts_word && upper.compare(i, family.size(), family) == 0 &&
                std::isdigit(static_cast<unsigned char>(upper[i + family.size()])) != 0) {
                return i;
            }
        }
    }
    return std::nullopt;
}

// Never a preset's bare name, which belongs to the file that the preset alone gives.
std::string label_from(const fs::path& file, const std::string& kind, const std::string& preset, bool is_files_own) {
    const std::string name = without_shard_suffix(file).stem().string();
    const std::optional<std::size_t> type_word = find_type_word(name);
    const std::string label = name.substr(type_word.value_or(0));
    if (!type_word || !is_files_own) {
        return preset + '-' + label;
    }
    return find_preset(label) != nullptr ? label + '-' + kind : label;
}

fs::path labelled_output(const Options& options, const std::string& label) {
    fs::path path = default_output(options.input, label);
    if (options.positional_preset) {
        path.replace_filename("ggml-model-" + label + ".gguf");
    }
    return options.out_dir ? *options.out_dir / path.filename() : path;
}

}  // namespace

fs::path budget_output_path(const Options& options) {
    return options.output ? *options.output : labelled_output(options, options.budget_label);
}

fs::path output_path(const Options& options, const Preset& preset, bool is_recipes_own) {
    if (options.budget) {
        return budget_output_path(options);
    }
    if (options.output) {
        return *options.output;
    }
    std::string label = options.positional_preset.value_or(std::string(preset.name));
    if (options.recipe) {
        label = label_from(*options.recipe, "recipe", label, is_recipes_own);
    } else if (options.like) {
        label = label_from(*options.like, "like", label, is_recipes_own);
        label += is_file_or_shard_of(*options.like, labelled_output(options, label)) ? "-like" : "";
    }
    return labelled_output(options, label);
}

void create_output_folder(const Options& options) {
    if (std::error_code failure;
        options.out_dir && !options.dry_run && !fs::create_directories(*options.out_dir, failure) && failure) {
        throw Error(options.out_dir->string(), "cannot create this folder: " + failure.message(),
                    "choose another --out-dir");
    }
}

void require_distinct_names(const Options& options, std::span<const fs::path> outputs) {
    std::vector<fs::path> taken(outputs.begin(), outputs.end());
    const auto take = [&](std::string_view option, const std::optional<fs::path>& path, const std::string& example) {
        if (!path) {
            return;
        }
        if (std::ranges::any_of(taken, [&](const fs::path& other) { return is_file_or_shard_of(*path, other); })) {
            throw UsageError(option, "that is also the name of an output", "choose another, such as " + example);
        }
        taken.push_back(*path);
    };
    take("--report", options.report, "quants.md");
    take("--save-recipe", options.save_recipe, "my.recipe");
    take("--save-imatrix", options.save_imatrix, "imatrix.gguf");
}

Replaces replaces_for(const Options& options) {
    return options.output || options.positional_preset || options.force ? Replaces::any_model : Replaces::own_outputs;
}

void try_destinations(const Options& options, const Source& source, std::span<const fs::path> inputs,
                      std::span<const fs::path> outputs) {
    if (options.save_recipe) {
        try_recipe_destination(*options.save_recipe, inputs);
    }
    if (options.dry_run) {
        return;
    }
    if (options.report) {
        const OutputFile trial(*options.report, 0, inputs, table_format_for(*options.report).kind);
    }
    for (const fs::path& output : outputs) {
        try {
            const OutputFile trial(output, 0, inputs);
            require_replaceable(output, source, replaces_for(options));
            return;
        } catch (const Error&) {
            if (&output == &outputs.back()) {
                throw;
            }
        }
    }
}

}  // namespace quantlane
