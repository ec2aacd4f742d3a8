#include "lib/import/rope.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

namespace quantlane::checkpoint {
namespace {

// By bisection, because std::pow differs between C libraries and the result reaches the file.
double nth_root(double value, std::uint32_t n) {
    double low = 0;
    double high = std::max(value, 1.0);
    for (double middle = high / 2; low < middle && middle < high; middle = (low + high) / 2) {
        double power = 1;
        for (std::uint32_t i = 0; i < n; ++i) {
            power *= middle;
        }
        (power < value ? low : high) = middle;
    }
    return high;
}

double positive_or(const Json& setting, double fallback) {
    return setting ? positive(setting) : fallback;
}

// Long wavelengths are stretched by the factor, short ones are kept, and those between get a blend.
std::vector<float> llama3_divisors(const Json& scaling, double base, std::uint32_t pairs) {
    const double factor = positive_or(scaling["factor"], 8);
    const double low = positive_or(scaling["low_freq_factor"], 1);
    const double high = positive_or(scaling["high_freq_factor"], 4);
    const double context = positive_or(scaling["original_max_position_embeddings"], 8192);

    std::vector<float> divisors(pairs);
    const double step = nth_root(base, pairs);
    double wavelength = 2 * std::numbers::pi;
    for (float& divisor : divisors) {
        const double turns = context / wavelength;
        double kept = turns >= high ? 1 : 0;
        if (low < turns && turns < high) {
            kept = (turns - low) / (high - low);
        }
        divisor = static_cast<float>(1 / (kept + (1 - kept) / factor));
        wavelength *= step;
    }
    return divisors;
}

void add_yarn(const Json& scaling, const Json& context, Metadata& settings) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> options{{
        {"extrapolation_factor", "rope.scaling.yarn_ext_factor"},
        {"attention_factor", "rope.scaling.yarn_attn_factor"},
        {"beta_fast", "rope.scaling.yarn_beta_fast"},
        {"beta_slow", "rope.scaling.yarn_beta_slow"},
    }};
    settings.set("rope.scaling.original_context_length",
                 scaling["original_max_position_embeddings"].otherwise(context).count_between(1, UINT32_MAX));
    for (const auto& [option, key] : options) {
        if (const Json value = scaling[option]) {
            settings.set(key, value.real() == 0 ? 0.0F : positive(value));
        }
    }
}

}  // namespace

void add_rope(const Json& config, std::uint32_t head_size, Blueprint& model) {
    const Json scaling = config["rope_parameters"].otherwise(config["rope_scaling"]);
    if (const Json share = scaling["partial_rotary_factor"].otherwise(config["partial_rotary_factor"]);
        share.real_or(1) != 1) {
        refuse_setting(share, fmt::to_string(share.real()));
    }
    const double base = positive_or(scaling["rope_theta"].otherwise(config["rope_theta"]), 10000);
    model.settings.set("rope.dimension_count", head_size);
    model.settings.set("rope.freq_base", static_cast<float>(base));

    const Json kind = scaling["rope_type"].otherwise(scaling["type"]);
    if (kind.equals("linear") || kind.equals("yarn")) {
        model.settings.set("rope.scaling.type", kind.text());
        model.settings.set("rope.scaling.factor", positive(scaling["factor"]));
        if (kind.equals("yarn")) {
            add_yarn(scaling, config["max_position_embeddings"], model.settings);
        }
    } else if (kind.equals("llama3")) {
        model.computed.push_back({"rope_freqs.weight", llama3_divisors(scaling, base, head_size / 2)});
    } else if (kind && !kind.equals("default") && !kind.equals("dynamic")) {
        refuse_setting(kind, kind.text());
    }
}

}  // namespace quantlane::checkpoint
