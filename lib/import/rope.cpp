#include "lib/import/rope.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace quantlane::checkpoint {
namespace {

// By bisection, because std::pow differs between C libraries and the result reaches the file.
double nth_root(double value, std::uint32_t n) {
    double low = 0;
    double high = std::max(value, 1.0);
    double middle = high / 2;
    while (low < middle && middle < high) {
        double power = 1;
        for (std::uint32_t i = 0; i < n; ++i) {
            power *= middle;
        }
        (power < value ? low : high) = middle;
        middle = (low + high) / 2;
    }
    return high;
}

// By a series, for the same reason.
double natural_log(double value) {
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    const double ratio = (fraction - 1) / (fraction + 1);
    double sum = 0;
    for (int odd = 41; odd > 0; odd -= 2) {
        sum = sum * ratio * ratio + 1.0 / odd;
    }
    return 2 * ratio * sum + exponent * std::numbers::ln2;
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

// GGUF has keys for YaRN's options, but the runtime ignores them for these families. It does apply attn_factor, on top
// of YaRN's usual gain.
void add_yarn(const Json& scaling, const Json& context, Metadata& settings) {
    constexpr std::array<std::pair<std::string_view, double>, 3> fixed{{
        {"beta_fast", 32},
        {"beta_slow", 1},
        {"extrapolation_factor", 1},
    }};
    for (const auto& [option, usual] : fixed) {
        if (const Json value = scaling[option]; value.real_or(usual) != usual) {
            refuse_setting(value, fmt::format("{} and not {}", value.real(), usual));
        }
    }
    if (const Json truncate = scaling["truncate"]; !truncate.flag_or(true)) {
        refuse_setting(truncate, "false");
    }
    settings.set("rope.scaling.original_context_length",
                 scaling["original_max_position_embeddings"].otherwise(context).count_between(1, UINT32_MAX));

    const double growth = 0.1 * natural_log(std::max(positive(scaling["factor"]), 1.0F));
    double gain = 1 + growth;
    if (scaling["mscale"].real_or(0) != 0 && scaling["mscale_all_dim"].real_or(0) != 0) {
        gain = (1 + growth * positive(scaling["mscale"])) / (1 + growth * positive(scaling["mscale_all_dim"]));
    }
    gain = positive_or(scaling["attention_factor"], gain);
    if (gain != 1 + growth) {
        settings.set("rope.scaling.attn_factor", static_cast<float>(gain / (1 + growth)));
    }
}

ComputedTensor listed_divisors(const Json& list, std::string name, std::uint32_t pairs) {
    ComputedTensor tensor{std::move(name), {}};
    for (const Json& divisor : list) {
        tensor.values.push_back(positive(divisor));
    }
    if (tensor.values.size() != pairs) {
        list.refuse(fmt::format("has {} numbers, but each head turns {} pairs of values", tensor.values.size(), pairs));
    }
    return tensor;
}

void add_longrope(const Config& config, const Json& scaling, std::uint32_t pairs, Blueprint& model) {
    const std::uint32_t original = config["original_max_position_embeddings"].count_between(2, UINT32_MAX);
    const double stretch = positive_or(scaling["factor"], config["max_position_embeddings"].real() / original);
    const double gain = stretch <= 1 ? 1 : std::sqrt(1 + natural_log(stretch) / natural_log(original));
    model.settings.set("rope.scaling.original_context_length", original);
    model.settings.set("rope.scaling.attn_factor", static_cast<float>(positive_or(scaling["attention_factor"], gain)));
    model.computed.push_back(listed_divisors(scaling["long_factor"], "rope_factors_long.weight", pairs));
    model.computed.push_back(listed_divisors(scaling["short_factor"], "rope_factors_short.weight", pairs));
}

std::uint32_t turned_values(const Json& share, std::uint32_t head_size, bool partial) {
    if (share.real_or(1) == 1) {
        return head_size;
    }
    const auto count = static_cast<std::uint32_t>(std::clamp(share.real(), 0.0, 1.0) * head_size);
    if (!partial || count == 0 || count == head_size || count % 2 != 0) {
        refuse_setting(share, fmt::to_string(share.real()));
    }
    return count;
}

}  // namespace

void add_rope(const Config& config, std::uint32_t head_size, RopeAbilities able, Blueprint& model) {
    const Json stated = config["rope_parameters"].otherwise(config["rope_scaling"]);
    const Json scaling = stated["full_attention"].otherwise(stated);
    const std::uint32_t turned = turned_values(
        scaling["partial_rotary_factor"].otherwise(config["partial_rotary_factor"]), head_size, able.partial);
    const double base = positive_or(scaling["rope_theta"].otherwise(config["rope_theta"]), 10000);
    model.settings.set("rope.dimension_count", turned);
    model.settings.set("rope.freq_base", static_cast<float>(base));

    const Json kind = scaling["rope_type"].otherwise(scaling["type"]);
    if ((able.linear && kind.equals("linear")) || (able.yarn && kind.equals("yarn"))) {
        model.settings.set("rope.scaling.type", kind.text());
        model.settings.set("rope.scaling.factor", positive(scaling["factor"]));
        if (kind.equals("yarn")) {
            add_yarn(scaling, config["max_position_embeddings"], model.settings);
        }
    } else if (able.llama3 && kind.equals("llama3")) {
        model.computed.push_back({"rope_freqs.weight", llama3_divisors(scaling, base, turned / 2)});
    } else if (able.longrope && (kind.equals("longrope") || kind.equals("su"))) {
        add_longrope(config, scaling, turned / 2, model);
    } else if (kind && !kind.equals("default") && !kind.equals("dynamic")) {
        refuse_setting(kind, kind.text());
    }
}

}  // namespace quantlane::checkpoint
