#include "lib/import/architecture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <limits>

namespace quantlane::checkpoint {
namespace {

constexpr std::array architectures{&gpt2, &llama};

constexpr std::string_view convert_first = "convert this model to GGUF with another tool, then quantize that file";

}  // namespace

const Architecture& architecture_of(const Json& config) {
    const Json classes = config["architectures"];
    if (classes.begin() == classes.end()) {
        classes.refuse("is missing", R"(add the model's class, as in "architectures": ["LlamaForCausalLM"])");
    }
    const std::string_view wanted = (*classes.begin()).text();
    std::vector<std::string_view> known;
    for (const Architecture* architecture : architectures) {
        for (const std::string_view name : architecture->classes) {
            if (name == wanted) {
                return *architecture;
            }
            known.push_back(name);
        }
    }
    classes.refuse(fmt::format("is {}, but only these can be imported: {}", wanted, fmt::join(known, ", ")),
                   convert_first);
}

void refuse_setting(const Json& setting, std::string_view value) {
    setting.refuse(fmt::format("is {}, which cannot be imported", value), convert_first);
}

std::uint32_t divide_evenly(std::uint32_t whole, std::string_view whole_name, const Json& parts) {
    const std::uint32_t count = parts.count_between(1, whole);
    if (whole % count != 0) {
        parts.refuse(fmt::format("is {}, which does not divide {}, {}", count, whole_name, whole));
    }
    return whole / count;
}

float positive(const Json& setting) {
    const double value = setting.real();
    if (value < std::numeric_limits<float>::min() || value > std::numeric_limits<float>::max()) {
        setting.refuse(fmt::format("is {}, but must be above 0 and fit a 32-bit float", value));
    }
    return static_cast<float>(value);
}

}  // namespace quantlane::checkpoint
