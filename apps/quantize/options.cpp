#include "apps/quantize/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "apps/common/command_line.h"
#include "apps/common/parse_size.h"
#include "apps/quantize/destinations.h"
#include "apps/quantize/preset_arguments.h"
#include "lib/common/text.h"
#include "lib/common/word_list.h"
#include "lib/recipe/rule_file.h"

namespace quantlane {
namespace {

constexpr int most_threads = 1024;
constexpr int most_devices = 1024;
constexpr int most_shards = 65535;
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
    constexpr std::size_t columns = 76;
    std::string text = "Presets, in any letter case or by llama-quantize's number:\n  COPY";
    for (const Preset& preset : presets()) {
        const bool line_is_full = text.size() - text.rfind('\n') + preset.name.size() > columns;
        text += fmt::format("{}{}", line_is_full ? "\n  " : " ", preset.name);
    }
    return text + "\n`all` stands for the quantized presets that stock runtimes know.";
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

ShardChoice parse_shard(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, '/');
    const std::size_t number = parse_number<std::uint16_t>(parts.front()).value_or(0);
    const std::size_t count = parse_number<std::uint16_t>(parts.back()).value_or(0);
    if (parts.size() != 2 || number == 0 || number > count) {
        throw UsageError("--shard", fmt::format("'{}' is not I/N with I from 1 to N", text),
                         "write it as in --shard 2/8");
    }
    return {number - 1, count};
}

constexpr std::uint32_t any_count = std::numeric_limits<std::uint32_t>::max();

// Declares the options, and then reads their values in the order of the command line.
class OptionParser {
public:
    OptionParser() {
        app_.footer(list_presets());
        add_job();
        add_types();
        add_budgets();
        add_imatrix();
        add_outputs();
        add_machine();
    }

    std::optional<Options> parse(int argc, const char* const* argv) {
        if (!parse_command_line(app_, argc, argv, list_backends)) {
            return std::nullopt;
        }
        read_values();
        settle_importance();
        settle_budget();
        read_presets();
        check_combinations();
        if (options_.budget && !options_.save_recipe && !options_.dry_run) {
            std::filesystem::path path = budget_output_path(options_);
            options_.save_recipe = path.extension() == ".gguf" ? path.replace_extension(".recipe") : path += ".recipe";
            options_.saves_recipe_unasked = true;
        }
        options_.pipeline.backend = choose_backend(backend_);
        options_.automatic_backend = backend_ == "auto";
        options_.pipeline.gpu_required = backend_ == "cuda";
        options_.pipeline.effort = *std::ranges::find(efforts, effort_, [](Effort each) { return name_of(each); });
        return options_;
    }

private:
    using Text = const std::string&;
    using Reader = std::function<void(Text)>;

    // Scripts for llama-quantize may repeat its single options, and the last value counts.
    enum class Repeats : std::uint8_t { refused, last_counts, all_count };

    struct Value {
        Reader read;
        Repeats repeats;
        std::size_t seen = 0;
    };

    CLI::Option* add(Text name, Text kind, Text help, Reader read, Repeats repeats = Repeats::refused) {
        CLI::Option* option = app_.add_option(
            name, [](const CLI::results_t&) { return true; }, help);
        option->type_name(kind)->group(group_);
        if (repeats != Repeats::refused) {
            option->take_all();
        }
        values_.emplace(option, Value{std::move(read), repeats});
        return option;
    }

    template <class Target>
    static Reader into(Target& target) {
        return [&target](Text text) { target = text; };
    }

    static Reader onto(std::vector<std::string>& list) {
        return [&list](Text text) { list.push_back(text); };
    }

    void add_flag(Text name, bool& flag, Text help) { app_.add_flag(name, flag, help)->group(group_); }

    void add_job() {
        add("INPUT", "PATH", "A GGUF file or shard, a checkpoint folder, or a diffusion model's safetensors",
            into(options_.input))
            ->required();
        add("OUTPUT", "PATH", "As for llama-quantize, without --type. Default: ggml-model-PRESET.gguf", onto(words_));
        add("PRESET", "", "In place of --type", onto(words_));
        add("THREADS", "N", "In place of --threads", onto(words_));
        add("-t,--type", "PRESETS", "A preset such as Q4_K_M, a list with commas, or all", into(type_));
        add("-o,--output", "PATH", "Default: the input's name, with the preset in place of F16", into(options_.output));
        app_.add_option("--effort", effort_, "How hard the encoders search. Default: normal")
            ->transform(CLI::IsMember(names_of(efforts), CLI::ignore_case));
        add_flag("--dry-run", options_.dry_run, "Print the plan and write no model");
        add_flag("--json", options_.json, "Print the summary or the plan as JSON");
        add_flag("-q,--quiet", options_.quiet, "Print only errors, and JSON if asked for");
    }

    void add_types() {
        group_ = "Types and recipes";
        PlanOptions& plan = options_.plan;
        const auto add_type = [&](const char* name, Text help, const TensorType*& type) {
            add(
                name, "TYPE", help, [&type, name](Text text) { type = &parse_type(text, name); }, Repeats::last_counts);
        };
        add_flag("--pure", plan.pure, "Give every quantized tensor the preset's base type");
        add_flag("--leave-output-tensor", plan.leave_output, "Copy output.weight as it is");
        add_type("--output-tensor-type", "The type of the output head", plan.output_type);
        add_type("--token-embedding-type", "The type of the embedding", plan.embedding_type);
        const Reader read_rule = [&](Text text) { plan.type_rules.push_back(parse_type_rule(text, "--tensor-type")); };
        add("--tensor-type", "PATTERN=TYPE", "A type for the names that match a regular expression. The first wins",
            read_rule, Repeats::all_count);
        const Reader read_rules = [this](Text path) { read_rule_file(path); };
        add("--tensor-type-file", "PATH", "A file of such rules", read_rules, Repeats::all_count);
        add("--recipe", "PATH", "Take the types from a recipe", into(options_.recipe));
        add("--like", "PATH", "Take the types from another GGUF file", into(options_.like));
        add("--save-recipe", "PATH", "Write the plan as a recipe, also in a dry run", into(options_.save_recipe));
        add_flag("--strict", plan.strict, "Refuse to replace a type that cannot be used");
        add_flag("--allow-requantize", plan.allow_requantize, "Let quantized tensors become another quantized type");
    }

    void add_budgets() {
        group_ = "Budgets (in place of a preset)";
        add("--target-size", "SIZE", "The best file of at most this size, such as 4.5G", [this](Text text) {
            budget_.bytes = parse_size(text, "--target-size");
            name_budget(Budget::Kind::file_size, "--target-size", text, text);
        });
        add("--target-bpw", "BITS", "The best file of at most this many bits per weight", [this](Text text) {
            budget_.bits = parse_between(text, 0.0, 64.0, "--target-bpw");
            name_budget(Budget::Kind::bits_per_weight, "--target-bpw", text, text + "bpw");
        });
        add("--fit", "SIZE", "The best file that runs in this much memory, such as 12G. Here G is GiB",
            [this](Text text) {
                budget_.bytes = parse_size(text, "--fit", 1024);
                name_budget(Budget::Kind::memory, "--fit", text, "fit-" + text);
            });
        add("--ctx", "N", "For --fit: tokens in the KV cache",
            [this](Text text) { budget_.cache.context = parse_between(text, 1U, any_count, "--ctx"); });
        add("--cache-type", "TYPE", "For --fit: the type of that cache. Default: f16", [this](Text text) {
            budget_.cache.key_type = budget_.cache.value_type = &cache_type_named(text, "--cache-type");
        });
        add("--reserve", "SIZE", "For --fit: memory left to the runtime. Default: 1G",
            [this](Text text) { budget_.reserve = text == "0" ? 0 : parse_size(text, "--reserve", 1024); });
    }

    void name_budget(Budget::Kind kind, Text option, Text value, Text label) {
        budget_.kind = kind;
        budget_.option = option + " " + value;
        options_.budget_label = label;
        std::erase(options_.budget_label, ' ');
    }

    void add_imatrix() {
        group_ = "Importance";
        add("--imatrix", "PATH", "An importance matrix, in either of llama-imatrix's formats", into(options_.imatrix),
            Repeats::last_counts);
        add("--calibrate", "TEXT", "Run the model on this text to find the importance",
            into(options_.calibration_text));
        add_flag("--no-feedback", options_.no_feedback, "Take only the importance from the text: faster, but worse");
        add("--chunks", "N", "Calibrate on at most this many chunks. Default: all",
            [this](Text text) { options_.chunking.most = parse_between(text, 1U, any_count, "--chunks"); });
        add("--chunk-size", "N", "Tokens in a chunk. Default: 512", [this](Text text) {
            options_.chunking.length = parse_between(text, model::shortest_chunk, model::longest_chunk, "--chunk-size");
        });
        add(
            "--merge-imatrix", "PATH", "Add the statistics of another imatrix",
            [this](Text path) { options_.merged_imatrices.emplace_back(path); }, Repeats::all_count);
        add("--save-imatrix", "PATH", "Write the imatrix, also in a dry run or with no preset",
            into(options_.save_imatrix));
        add("--include-weights", "TEXT", "Use only the entries whose names hold this text",
            onto(options_.plan.include_weights), Repeats::all_count);
        add("--exclude-weights", "TEXT", "Use all other entries", onto(options_.plan.exclude_weights),
            Repeats::all_count);
    }

    void add_outputs() {
        group_ = "Outputs";
        const Reader read_blocks = [this](Text list) {
            for (const std::string_view block : split(list, ',')) {
                options_.plan.pruned_blocks.insert(parse_between(block, 0U, any_count, "--prune-layers"));
            }
        };
        add("--prune-layers", "A,B,...", "Remove these blocks", read_blocks, Repeats::all_count);
        const Reader read_key = [this](Text text) { options_.plan.key_overrides.push_back(parse_key_override(text)); };
        add("--override-kv", "KEY=KIND:VALUE", "Set a key. KIND is int, float, bool or str", read_key,
            Repeats::all_count);
        add("--out-dir", "PATH", "The folder for the outputs", into(options_.out_dir));
        add("--report", "PATH", "Write a table of the outputs: JSON if the name ends in .json, or else Markdown",
            into(options_.report));
        add_flag("--force", options_.force, "Ignore earlier work, and replace a model that another program wrote");
        add_flag("--keep-split", options_.plan.keep_split, "Write one shard for each shard of the input");
        add("--split-max-size", "SIZE", "Write shards of at most this size, such as 48G",
            [this](Text text) { options_.split_max_size = parse_size(text, "--split-max-size"); });
        add("--split-count", "N", "Write this many shards",
            [this](Text text) { options_.split_count = parse_between(text, 1, most_shards, "--split-count"); });
        add("--shard", "I/N", "Write only shard I of N", [this](Text text) { options_.shard = parse_shard(text); });
    }

    void add_machine() {
        group_ = "Machine (these never change the output)";
        add("--threads", "N", "Default: one for each CPU that this process may use",
            [this](Text text) { options_.pipeline.threads = parse_between(text, 1, most_threads, "--threads"); });
        const Reader read_buffer = [this](Text text) {
            options_.max_buffer_bytes = std::uint64_t{parse_between(text, 1U, any_count, "--max-buffer-size")} << 20;
        };
        add("--max-buffer-size", "MIB", "Allows one thread for each 16 MiB", read_buffer, Repeats::last_counts);
        app_.add_option("--backend", backend_, "Default: the fastest")
            ->transform(CLI::IsMember(names_of(backends, {"auto", "cuda"}), CLI::ignore_case))
            ->group(group_);
        add("--device", "N", "Which GPU, counted from 0",
            [this](Text text) { options_.device = parse_between(text, 0, most_devices, "--device"); });
        add("--max-memory", "SIZE", "The most GPU memory, such as 512M. Default: 1G",
            [this](Text text) { options_.pipeline.gpu_memory = parse_size(text, "--max-memory", 1024); });
    }

    void read_rule_file(Text path) {
        const std::vector<TypeRule> rules = read_type_rules(path);
        if (rules.empty()) {
            warn(options_, fmt::format("{} holds no rule", path));
        }
        options_.plan.type_rules.insert(options_.plan.type_rules.end(), rules.begin(), rules.end());
        options_.rule_files.emplace_back(path);
    }

    void read_values() {
        for (CLI::Option* option : app_.parse_order()) {
            const auto found = values_.find(option);
            if (found == values_.end()) {
                continue;
            }
            Value& value = found->second;
            const std::string& text = option->results().at(value.seen++);
            if (value.repeats == Repeats::last_counts && text != option->results().back()) {
                warn(options_, fmt::format("{} is repeated, so {} replaces {}", option->get_name(),
                                           option->results().back(), text));
            }
            try {
                value.read(text);
            } catch (const Error& error) {
                throw UsageError(error);
            }
        }
    }

    void settle_importance() {
        if (std::vector<std::filesystem::path>& merged = options_.merged_imatrices;
            !options_.importance_file() && !merged.empty()) {
            options_.imatrix = merged.front();
            merged.erase(merged.begin());
        }
        if (options_.save_imatrix && !options_.importance_file()) {
            throw UsageError("--save-imatrix", "there is no imatrix to save", "add --calibrate TEXT or --imatrix PATH");
        }
        for (const char* option : {"--chunks", "--chunk-size", "--no-feedback"}) {
            if (given(option) && !options_.calibration_text) {
                throw UsageError(option, "it is only for --calibrate", "add --calibrate TEXT, or leave it out");
            }
        }
    }

    void settle_budget() {
        for (const char* option : {"--ctx", "--cache-type", "--reserve"}) {
            if (given(option) && !given("--fit")) {
                throw UsageError(option, "it is only for --fit", "add --fit SIZE, or leave it out");
            }
        }
        if (budget_.option.empty()) {
            return;
        }
        for (const std::string other :
             {"--target-size", "--target-bpw", "--fit", "--type", "--pure", "--recipe", "--like"}) {
            if (given(other) && !budget_.option.starts_with(other)) {
                throw UsageError(
                    budget_.option, fmt::format("it chooses the types, so it cannot go with {}", other),
                    "leave out one of them; --tensor-type fixes the types of some tensors within a budget");
            }
        }
        if (!words_.empty()) {
            throw UsageError(budget_.option,
                             fmt::format("it takes the place of a preset, so '{}' was not expected", words_[0]),
                             "leave out the preset, and name the output with -o");
        }
        if (given("--fit") && !given("--ctx")) {
            throw UsageError("--fit", "the size of the KV cache is unknown",
                             "add the context length, such as --ctx 8192");
        }
        options_.budget = budget_;
    }

    void read_presets() {
        if (const std::optional<int> threads = read_preset_arguments(type_, words_, options_)) {
            if (given("--threads")) {
                throw UsageError("--threads", "THREADS is given too", "leave out one of them");
            }
            options_.pipeline.threads = std::min(*threads, most_threads);
        }
    }

    [[nodiscard]] bool given(Text name) const { return app_.count(name) > 0; }

    void check_combinations() const {
        constexpr std::array<std::array<const char*, 2>, 5> rivals{{{"--recipe", "--like"},
                                                                    {"--include-weights", "--exclude-weights"},
                                                                    {"--keep-split", "--split-max-size"},
                                                                    {"--keep-split", "--split-count"},
                                                                    {"--split-max-size", "--split-count"}}};
        for (const auto& [one, other] : rivals) {
            if (given(one) && given(other)) {
                throw UsageError(one, fmt::format("it cannot go with {}", other), "leave out one of them");
            }
        }
        if (options_.output && options_.out_dir) {
            throw UsageError("--out-dir", "the output has a path already", "leave out one of them");
        }
        if (options_.output && options_.presets.size() > 1) {
            throw UsageError(options_.output->string(), "several presets cannot share one output",
                             "name a folder with --out-dir instead");
        }
        if (options_.save_recipe && options_.presets.size() > 1) {
            throw UsageError("--save-recipe", "a recipe holds the plan of one preset", "name just one");
        }
        if (options_.shard && options_.split_count.value_or(options_.shard->count) != options_.shard->count) {
            throw UsageError("--shard", "its count differs from that of --split-count", "leave out --split-count");
        }
        for (const CLI::Option* option : app_.get_options()) {
            if (const auto cause = why_idle(option->get_name()); cause && option->count() > 0) {
                warn(options_, fmt::format("{} has no effect {}", option->get_name(), *cause));
            }
        }
    }

    [[nodiscard]] std::optional<std::string> why_idle(Text name) const {
        constexpr std::string_view serve_an_imatrix =
            "INPUT --imatrix --calibrate --chunks --chunk-size --merge-imatrix --save-imatrix --dry-run --json --quiet "
            "--threads --max-buffer-size";
        if (options_.wants_no_model() && !has_word(serve_an_imatrix, name)) {
            return "without a preset, since the run only saves an imatrix";
        }
        if (has_word("--include-weights --exclude-weights", name) && !options_.importance_file()) {
            return "without --imatrix";
        }
        if (has_word("--device --max-memory", name) && !has_word("auto cuda", backend_)) {
            return fmt::format("with --backend {}, which uses no GPU", backend_);
        }
        return std::nullopt;
    }

    CLI::App app_{"Quantizes a model to GGUF files, and checks the result.", "quantize"};
    std::string group_ = "Options";
    std::map<const CLI::Option*, Value> values_;

    Options options_;
    Budget budget_;
    std::optional<std::string> type_;
    std::vector<std::string> words_;  // The positional arguments after INPUT.
    std::string backend_ = "auto";
    std::string effort_ = "normal";
};

}  // namespace

std::string_view name_of(Effort effort) {
    constexpr std::array<std::string_view, efforts.size()> names{"fast", "normal", "thorough"};
    return names[static_cast<std::size_t>(effort)];
}

std::optional<Options> parse_options(int argc, const char* const* argv) {
    return OptionParser().parse(argc, argv);
}

}  // namespace quantlane
