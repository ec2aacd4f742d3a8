#include "quantizers/patterns/patterns.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>

#include "formats/registry.h"

namespace quantlane::patterns {
namespace {

// Table after table.
constexpr std::int32_t stored[] = {
#include "patterns/planes.inc"
};
static_assert(std::size(stored) == count * most_planes * (most_planes + 1));

void fill(Table& table, std::size_t planes, std::span<const std::int32_t> values) {
    std::ranges::transform(values, table.scales,
                           [](std::int32_t value) { return static_cast<float>(value) * stored_unit; });
    for (std::size_t pattern = 0; pattern < count; ++pattern) {
        const std::vector<float> errors = bin_errors(std::span(table.scales).subspan(pattern * planes, planes));
        for (std::size_t bin = 0; bin < errors.size(); ++bin) {
            table.errors[bin][pattern] = errors[bin];
        }
    }
}

struct Tables {
    std::array<Table, table_count> all;

    Tables() {
        std::span<const std::int32_t> rest = stored;
        for (std::size_t index = 0; index < table_count; ++index) {
            const std::size_t planes = index / 2 + 1;
            fill(all.at(index), planes, rest.first(count * planes));
            rest = rest.subspan(count * planes);
        }
    }
};

template <class... Formats>
constexpr auto which_are_ternary(FormatList<Formats...> /*registry*/) {
    return std::array{std::derived_from<Formats, blocks::Ternary>...};
}

}  // namespace

std::vector<float> bin_errors(std::span<const float> scales) {
    std::vector<float> sums{0};
    for (const float scale : scales) {
        for (std::size_t i = sums.size(); i-- > 0;) {
            sums.insert(sums.end(), {sums[i] + scale, sums[i] - scale});
        }
    }
    std::ranges::sort(sums);

    std::vector<float> errors(bin_count(static_cast<int>(scales.size())));
    std::size_t nearest = 0;
    for (std::size_t bin = 0; bin < errors.size(); ++bin) {
        const float value = static_cast<float>(bin) / static_cast<float>(errors.size() - 1);
        while (nearest + 1 < sums.size() && sums[nearest] + sums[nearest + 1] < 2 * value) {
            ++nearest;
        }
        errors[bin] = (value - sums[nearest]) * (value - sums[nearest]);
    }
    return errors;
}

std::span<const Table> tables() {
    static const Tables built;
    return built.all;
}

std::span<const Table> tables_for(std::size_t type) {
    static constexpr auto is_ternary = which_are_ternary(blocks::All());
    return is_ternary[type] ? tables() : std::span<const Table>();
}

}  // namespace quantlane::patterns
