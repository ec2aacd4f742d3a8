#include "lib/inspect/runtimes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/gguf/foreign_types.h"
#include "formats/gguf/values.h"
#include "lib/inspect/file_kind.h"
#include "lib/plan/architecture.h"
#include "lib/source/diffusion_families.h"

namespace quantlane {
namespace {

using Reasons = std::vector<std::string>;

constexpr std::uint32_t last_id_of_llama = 41;  // Build 9222.
constexpr std::uint32_t last_id_of_ggml = 42;   // 0.21.0.
constexpr std::uint32_t last_id_of_sasori = 61;

bool is_upstream(const TensorType* type) {
    return type != nullptr && type->kind != TypeKind::ternary_planes && foreign_type(*type) == nullptr;
}

// What stops every runtime.
Reasons common_obstacles(const InspectedModel& model) {
    Reasons reasons;
    if (!model.damage().empty()) {
        reasons.emplace_back("the file is damaged or incomplete");
    }
    if (model.listing().big_endian) {
        reasons.emplace_back("the file is big-endian, so it needs a big-endian machine");
    }
    return reasons;
}

// What stops a runtime that has upstream's types up to `last_id`.
Reasons stock_obstacles(const InspectedModel& model, std::uint32_t last_id) {
    std::map<std::string_view, std::set<std::string>> types_by_reason;
    for (const InspectedTensor& tensor : model.tensors()) {
        if (!is_upstream(tensor.type)) {
            types_by_reason["it lacks"].insert(tensor.type_name());
        } else if (tensor.type_id > last_id) {
            types_by_reason["only newer builds have"].insert(tensor.type_name());
        } else if (tensor.type->name == "Q8_1" || tensor.type->name == "Q8_K") {
            types_by_reason["it cannot multiply by weights of"].insert(tensor.type_name());
        }
    }
    Reasons reasons = common_obstacles(model);
    for (const auto& [reason, types] : types_by_reason) {
        reasons.push_back(fmt::format("{} {}", reason, fmt::join(types, ", ")));
    }
    return reasons;
}

RuntimeVerdict verdict_from(std::string_view runtime, Reasons obstacles, std::string_view doubt = {}) {
    if (!obstacles.empty()) {
        return {std::string(runtime), Loads::no, std::move(obstacles)};
    }
    return doubt.empty() ? RuntimeVerdict{std::string(runtime), Loads::yes, {}}
                         : RuntimeVerdict{std::string(runtime), Loads::perhaps, {std::string(doubt)}};
}

RuntimeVerdict judge_llama(const InspectedModel& model, const LlamaObjections& objections) {
    Reasons reasons = stock_obstacles(model, last_id_of_llama);
    const std::string architecture = stated_architecture(model.metadata());
    if (!is_meant_for_llama(model)) {
        reasons.push_back(architecture.empty() ? "the file states no architecture"
                                               : "it does not know the architecture " + architecture);
    }
    std::ranges::copy(objections.broken_rules, std::back_inserter(reasons));
    RuntimeVerdict verdict = verdict_from("llama.cpp 9222", std::move(reasons), objections.gap_in_layers.value_or(""));
    if (const ContentKind kind = kind_of(model); verdict.loads == Loads::yes && kind != ContentKind::model) {
        verdict.reasons.push_back(fmt::format("as {}, not as a model", name_of(kind)));
    }
    return verdict;
}

RuntimeVerdict judge_diffusion_runtime(const InspectedModel& model, std::string_view runtime, std::size_t longest_name,
                                       Reasons reasons) {
    const auto& tensors = model.tensors();
    const auto found = std::ranges::find_if(tensors, [&](const auto& each) { return each.name.size() > longest_name; });
    if (found != tensors.end()) {
        reasons.push_back(fmt::format("tensor {} has a name of more than {} bytes", found->name, longest_name));
    }
    return verdict_from(runtime, std::move(reasons),
                        diffusion_architecture(model).empty() ? "only if it recognises the tensors' names" : "");
}

RuntimeVerdict judge_stable_diffusion(const InspectedModel& model) {
    return judge_diffusion_runtime(model, "stable-diffusion.cpp", longest_name_in_sd_cpp,
                                   stock_obstacles(model, last_id_of_ggml));
}

RuntimeVerdict judge_comfy(const InspectedModel& model) {
    Reasons reasons = stock_obstacles(model, last_id_of_llama);
    for (const MetadataEntry& entry : model.metadata().entries()) {
        const auto head = gguf::array_head(&entry);
        if (entry.key.starts_with("comfy.gguf.orig_shape.") && (!head || head->element_type != ValueType::i32)) {
            reasons.push_back(fmt::format("key {} is not an array of i32", entry.key));
            break;
        }
    }
    return judge_diffusion_runtime(model, "ComfyUI-GGUF", longest_name_in_comfyui, std::move(reasons));
}

// Empty for upstream's types, and for those that no runtime is known to have.
std::string_view runtime_with(const TensorType* type) {
    if (type == nullptr) {
        return {};
    }
    if (const ForeignType* foreign = foreign_type(*type)) {
        return foreign->origin;
    }
    return type->kind == TypeKind::ternary_planes && type->id <= last_id_of_sasori ? sasori_origin : "";
}

void add_forks(const InspectedModel& model, std::vector<RuntimeVerdict>& verdicts) {
    std::map<std::string_view, std::set<std::string>> types_by_fork;
    for (const InspectedTensor& tensor : model.tensors()) {
        if (!is_upstream(tensor.type)) {
            types_by_fork[runtime_with(tensor.type)].insert(tensor.type_name());
        }
    }
    for (const auto& [fork, types] : types_by_fork) {
        if (fork.empty()) {
            continue;
        }
        Reasons reasons = common_obstacles(model);
        if (types_by_fork.size() > 1) {
            reasons.emplace_back("the file also holds types from elsewhere");
        }
        verdicts.push_back(verdict_from(fork, std::move(reasons),
                                        fmt::format("the source of {}; not tested", fmt::join(types, ", "))));
    }
}

}  // namespace

bool is_meant_for_llama(const InspectedModel& model) {
    const ContentKind kind = kind_of(model);
    return kind == ContentKind::importance_matrix || kind == ContentKind::control_vector ||
           is_known_architecture(stated_architecture(model.metadata()));
}

std::vector<RuntimeVerdict> judge_runtimes(const InspectedModel& model, const LlamaObjections& objections) {
    std::vector<RuntimeVerdict> verdicts{judge_llama(model, objections)};
    if (const ContentKind kind = kind_of(model); kind == ContentKind::diffusion_model || kind == ContentKind::unknown) {
        verdicts.push_back(judge_stable_diffusion(model));
        verdicts.push_back(judge_comfy(model));
    }
    add_forks(model, verdicts);
    return verdicts;
}

}  // namespace quantlane
