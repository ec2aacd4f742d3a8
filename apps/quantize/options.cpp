#include "apps/quantize/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "apps/common/command_line.h"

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

const Preset& choose_preset(const std::string& name) {
    try {
        return preset_named(name);
    } catch (const Error& error) {
        throw UsageError(error);
    }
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
    std::string preset;
    std::string backend = "auto";
    std::string effort = "normal";

    CLI::App app("Quantizes a model to a GGUF file, and checks the result.", "quantize");
    app.footer(list_presets());
    add_path(app, "INPUT", options.input, "A GGUF file, a shard of one, or a Hugging Face checkpoint folder")
        ->required();
    app.add_option("-t,--type", preset, "The preset, such as Q4_K_M or TQ3P")->type_name("PRESET")->required();
    add_path(app, "-o,--output", options.output, "Default: the input's name, with the preset in place of F16");
    add_path(app, "--imatrix", options.imatrix, "An importance matrix, in either of llama-imatrix's formats");
    app.add_flag("--pure", options.pure, "Give every quantized tensor the preset's base type");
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

    options.preset = &choose_preset(preset);
    options.pipeline.backend = choose_backend(backend);
    options.automatic_backend = backend == "auto";
    options.pipeline.gpu_required = backend == "cuda";
    options.pipeline.effort = *std::ranges::find_if(efforts, [&](Effort each) { return name_of(each) == effort; });
    return options;
}

}  // namespace quantlane
