#include "lib/plan/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/gguf/keys.h"
#include "lib/plan/checks.h"
#include "lib/plan/survey.h"
#include "lib/plan/type_choice.h"

namespace quantlane {
namespace {

constexpr std::string_view preset_setting = "--type=";
constexpr std::string_view override_setting = "--override-kv=";

// The simplest option, if one is needed, that gives the plan's types. The file's own tensor list can always serve.
std::optional<std::string> types_setting(const Plan& plan, const Survey& survey) {
    const auto follows_preset = [&](bool pure) {
        const auto type_name = [](const PlannedTensor& tensor) { return tensor.output.type->name; };
        return std::ranges::equal(plan.tensors, choose_types(survey, *plan.preset, {.pure = pure}), {}, type_name,
                                  type_name);
    };
    if (follows_preset(false)) {
        return std::nullopt;
    }
    return follows_preset(true) ? "--pure" : "--like=THIS_FILE";
}

std::vector<std::string> settings_of(const Plan& plan, const Survey& survey, const Maker& maker) {
    const PlanOptions& options = survey.options;
    std::vector<std::string> settings{fmt::format("{}{}", preset_setting, plan.preset->name),
                                      "--effort=" + maker.effort};
    if (const auto types = types_setting(plan, survey)) {
        settings.push_back(*types);
    }
    if (const Imatrix* imatrix = survey.entries.imatrix()) {
        settings.insert(settings.end(), maker.importance_settings.begin(), maker.importance_settings.end());
        if (maker.importance_settings.empty()) {
            settings.push_back("--imatrix=" + imatrix->path.filename().string());
        }
        for (const std::string& part : options.include_weights) {
            settings.push_back("--include-weights=" + part);
        }
        for (const std::string& part : options.exclude_weights) {
            settings.push_back("--exclude-weights=" + part);
        }
    }
    if (std::ranges::any_of(plan.tensors, [&](const PlannedTensor& tensor) {
            return is_requantized(*survey.source->tensors()[tensor.source_index].type, *tensor.output.type);
        })) {
        settings.emplace_back("--allow-requantize");
    }
    if (!survey.pruning.removed().empty()) {
        settings.push_back(fmt::format("--prune-layers={}", fmt::join(survey.pruning.removed(), ",")));
    }
    if (options.keep_split) {
        settings.emplace_back("--keep-split");
    }
    for (const KeyOverride& each : options.key_overrides) {
        settings.push_back(fmt::format("{}{}", override_setting, each.text));
    }
    return settings;
}

// The rest of the first setting that starts so.
std::optional<std::string_view> recorded_value(const Metadata& metadata, std::string_view start) {
    const auto settings = metadata.get_array<std::string_view>(settings_key).value_or(std::vector<std::string_view>());
    const auto found = std::ranges::find_if(settings, [&](std::string_view each) { return each.starts_with(start); });
    return found == settings.end() ? std::nullopt : std::optional(found->substr(start.size()));
}

}  // namespace

void record_settings(Metadata& metadata, const Plan& plan, const Survey& survey) {
    if (const std::optional<Maker>& maker = survey.options.maker) {
        metadata.set(version_key, maker->version);
        metadata.set_array(settings_key, settings_of(plan, survey, *maker));
    }
}

const Preset* recorded_preset(const Metadata& metadata) {
    const auto name = recorded_value(metadata, preset_setting);
    return name ? find_preset(*name) : nullptr;
}

bool has_inherited_settings(const Metadata& metadata) {
    const Preset* preset = recorded_preset(metadata);
    return preset != nullptr && !preset->copies &&
           !recorded_value(metadata, fmt::format("{}{}=", override_setting, keys::file_type)) &&
           preset->file_type != metadata.get<std::uint32_t>(keys::file_type);
}

}  // namespace quantlane
