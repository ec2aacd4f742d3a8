#include "apps/quantize/preset_arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "apps/common/program.h"
#include "lib/common/text.h"

namespace quantlane {
namespace {

constexpr std::string_view both_forms =
    "the forms are `quantize INPUT --type PRESET [-o OUTPUT]` and `quantize INPUT [OUTPUT] PRESET [THREADS]`";

bool means_all(std::string_view name) {
    return upper_case(name) == "ALL";
}

bool names_presets(std::string_view list) {
    return std::ranges::all_of(split(list, ','),
                               [](std::string_view name) { return means_all(name) || find_preset(name) != nullptr; });
}

void add_once(const Preset& preset, Options& options) {
    if (std::ranges::find(options.presets, &preset) == options.presets.end()) {
        options.presets.push_back(&preset);
    }
}

void add_all(Options& options) {
    std::vector<std::string_view> left_out;
    for (const Preset& preset : presets()) {
        if (needs_imatrix(preset) && !options.importance_file()) {
            left_out.push_back(preset.name);
        } else if (preset.file_type && preset.base->is_quantized()) {
            add_once(preset, options);
        }
    }
    if (!left_out.empty()) {
        warn(options, fmt::format("without --imatrix, `all` leaves out {}", fmt::join(left_out, ", ")));
    }
}

void add_presets(std::string_view list, std::string_view subject, Options& options) {
    for (const std::string_view name : split(list, ',')) {
        try {
            means_all(name) ? add_all(options) : add_once(preset_named(name, subject), options);
        } catch (const Error& error) {
            throw UsageError(error);
        }
    }
}

// llama-quantize keeps an alias as typed, and takes a number for the alias.
std::string spelling_of(const Preset& preset, std::string_view typed) {
    return std::string(preset.alias.empty() || upper_case(typed) == preset.name ? preset.name : preset.alias);
}

UsageError unexpected(std::string_view word) {
    return {"command line", fmt::format("the argument '{}' was not expected", word), both_forms};
}

std::optional<int> read_positional_form(std::span<const std::string> words, Options& options) {
    if (words.size() > 1 && !names_presets(words[0])) {
        if (options.output) {
            throw UsageError("--output", fmt::format("'{}' names the output too", words[0]), both_forms);
        }
        options.output = words[0];
        words = words.subspan(1);
    }
    if (upper_case(words[0]).ends_with(".GGUF")) {
        throw UsageError("command line", fmt::format("'{}' stands where the preset belongs", words[0]), both_forms);
    }
    add_presets(words[0], "PRESET", options);
    if (options.presets.size() == 1) {
        options.positional_preset = spelling_of(*options.presets.front(), words[0]);
    }
    if (words.size() > 2) {
        throw unexpected(words[2]);
    }
    const std::optional<int> threads = words.size() == 2 ? parse_number<int>(words[1]) : 0;
    if (!threads) {
        throw UsageError("THREADS", fmt::format("'{}' is not a whole number", words[1]), both_forms);
    }
    return *threads > 0 ? threads : std::nullopt;
}

}  // namespace

std::optional<int> read_preset_arguments(const std::optional<std::string>& type, std::span<const std::string> words,
                                         Options& options) {
    if (!type && !words.empty()) {
        return read_positional_form(words, options);
    }
    // Were this an OUTPUT, `quantize *.gguf --type Q4_0` would replace the second model.
    if (!words.empty()) {
        throw unexpected(words[0]);
    }
    if (type) {
        add_presets(*type, "--type", options);
    } else if (options.wants_no_model() &&
               (!options.save_imatrix || options.output || options.out_dir || options.report || options.save_recipe)) {
        throw UsageError("command line", "no preset is given", both_forms);
    }
    return std::nullopt;
}

void warn(const Options& options, std::string_view text) {
    if (!options.quiet) {
        fmt::print(stderr, "warning: {}\n", printable(text));
    }
}

}  // namespace quantlane
