#include "apps/quantize/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "apps/common/command_line.h"
#include "apps/common/parse_size.h"
#include "apps/quantize/preset_arguments.h"
#include "lib/plan/text.h"

namespace quantlane {
namespace {

constexpr int most_threads = 1024;
constexpr int most_devices = 1024;
constexpr std::array backends{Backend::scalar, Backend::avx2, Backend::avx512, Backend::neon};
constexpr std::array efforts{Effort::fast, Effort::normal, Effort::thorough};

template <class Values>
std::vector<std::string> names_of(const Values& values, std::vector<std::string> names = {}) {
    for (const auto value : values) {
        names.emplace_back(name_of(value));
    }
    return names;
}

std::string list_presets() {
    constexpr std::size_t per_line = 8;
    std::string text = "Presets, in any letter case:";
    for (std::size_t i = 0; i < presets().size(); ++i) {
        text += fmt::format("{}{}", i % per_line == 0 ? "\n  " : " ", presets()[i].name);
    }
    return text;
}

std::string list_backends() {
    std::vector<std::string> built_in = names_of(built_in_backends());
    if (gpu::cuda_is_built_in()) {
        built_in.emplace_back("cuda");
    }
    std::vector<std::string> usable = names_of(available_backends());
    for (const std::string& device : gpu::usable_cuda_devices()) {
        usable.push_back(fmt::format("cuda (device {})", device));
    }
    return fmt::format("\nback ends built in: {}\nusable here: {}", fmt::join(built_in, ", "), fmt::join(usable, ", "));
}

Backend choose_backend(const std::string& name) {
    const std::vector<Backend> available = available_backends();
    for (const Backend backend : available) {
        if (name == name_of(backend)) {
            return backend;
        }
    }
    if (name != "auto" && name != "cuda") {
        throw UsageError("--backend " + name, "this machine cannot run that back end",
                         fmt::format("choose one of {}", fmt::join(names_of(available, {"auto"}), ", ")));
    }
    return fastest_backend();
}

// An empty name is usually an unset shell variable, and must not pass for an absent option.
template <class Path>
CLI::Option* add_path(CLI::App& app, const std::string& name, Path& path, const std::string& description) {
    return app
        .add_option_function<std::string>(
            name, [&path](const std::string& text) { path = text; }, description)
        ->type_name("PATH")
        ->check([](const std::string& text) { return text.empty() ? "the name is empty" : ""; });
}

}  // namespace

std::string_view name_of(Effort effort) {
    constexpr std::array<std::string_view, efforts.size()> names{"fast", "normal", "thorough"};
    return names[static_cast<std::size_t>(effort)];
}

std::optional<Options> parse_options(int argc, const char* const* argv) {
    Options options;
    std::optional<std::string> type;
    std::vector<std::string> words;
    std::string backend = "auto";
    std::string effort = "normal";

    CLI::App app("Quantizes a model to a GGUF file, and checks the result.", "quantize");
    app.footer(list_presets());
    add_path(app, "INPUT", options.input, "A GGUF file, a shard of one, or a Hugging Face checkpoint folder")
        ->required();
    for (const char* name : {"OUTPUT", "PRESET", "THREADS"}) {
        app.add_option_function<std::string>(name, [&](const std::string& word) { words.push_back(word); });
    }
    app.add_option_function<std::string>(
           "-t,--type", [&](const std::string& list) { type = list; },
           "A preset such as Q4_K_M, a list with commas, or all")
        ->type_name("PRESETS");
    add_path(app, "--out-dir", options.out_dir, "The folder for the outputs");
    add_path(app, "--report", options.report,
             "Write a table of the outputs: JSON if the name ends in .json, else Markdown");
    app.add_flag("--force", options.force, "Redo outputs that are up to date, and ignore earlier work");
    app.add_flag("--keep-split", options.plan.keep_split, "Write one shard for each shard of the input");
    app.add_option_function<std::string>(
        "--split-max-size",
        [&](const std::string& size) { options.split_max_size = parse_size(size, "--split-max-size"); },
        "Write shards of at most this size");
    app.add_option_function<std::size_t>(
           "--split-count", [&](std::size_t count) { options.split_count = count; }, "Write this many shards")
        ->check(CLI::Range(1, 65535));
    app.add_option_function<std::string>(
        "--shard",
        [&](const std::string& text) {
            const auto parts = split(text, '/');
            const std::size_t number = parse_number<std::uint16_t>(parts.front()).value_or(0);
            const std::size_t count = parse_number<std::uint16_t>(parts.back()).value_or(0);
            if (parts.size() != 2 || number == 0 || number > count) {
                throw UsageError("--shard", fmt::format("'{}' is not I/N with I from 1 to N", text),
                                 "write it as in --shard 2/8");
            }
            options.shard = ShardChoice{number - 1, count};
        },
        "Write only shard I of N");
    app.add_option_function<std::uint32_t>(
        "--max-buffer-size", [&](std::uint64_t mebibytes) { options.max_buffer_bytes = mebibytes << 20; },
        "The most working memory, in MiB");
    add_path(app, "-o,--output", options.output, "Default: the input's name, with the preset in place of F16");
    add_path(app, "--imatrix", options.imatrix, "An importance matrix, in either of llama-imatrix's formats");
    app.add_flag("--pure", options.plan.pure, "Give every quantized tensor the preset's base type");
    app.add_option("--threads", options.pipeline.threads, "Default: one for each CPU that this process may use")
        ->type_name("N")
        ->check(CLI::Range(1, most_threads).description(""));
    app.add_option("--backend", backend, "Default: the fastest. All write the same bytes")
        ->transform(CLI::IsMember(names_of(backends, {"auto", "cuda"}), CLI::ignore_case));
    app.add_option("--device", options.device, "Which GPU, counted from 0")
        ->type_name("N")
        ->check(CLI::Range(0, most_devices).description(""));
    app.add_option("--max-memory", options.pipeline.gpu_memory, "The most GPU memory to use, such as 512M. Default: 1G")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""));
    app.add_option("--effort", effort, "How hard the encoders search. Default: normal")
        ->transform(CLI::IsMember(names_of(efforts), CLI::ignore_case));
    app.add_flag("--dry-run", options.dry_run, "Print the plan and write nothing");
    app.add_flag("--json", options.json, "Print the summary or the plan as JSON");
    app.add_flag("-q,--quiet", options.quiet, "Print only errors, and JSON if asked for");
    if (!parse_command_line(app, argc, argv, list_backends)) {
        return std::nullopt;
    }

    options.pipeline.threads = read_preset_arguments(type, words, options).value_or(options.pipeline.threads);
    options.pipeline.backend = choose_backend(backend);
    options.automatic_backend = backend == "auto";
    options.pipeline.gpu_required = backend == "cuda";
    options.pipeline.effort = *std::ranges::find_if(efforts, [&](Effort each) { return name_of(each) == effort; });
    return options;
}

}  // namespace quantlane
