#include "quantizers/patterns/patterns.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace quantlane::patterns {
namespace {

// The patterns for one plane, then those for two, and so on.
constexpr std::int32_t stored[] = {
#include "patterns/planes.inc"
};
static_assert(std::size(stored) == count * most_planes * (most_planes + 1) / 2);

struct OwnedTable {
    std::vector<float> scales;
    std::vector<float> errors;
    Table table{};

    explicit OwnedTable(int planes) : errors(static_cast<std::size_t>(bin_count(planes)) * count) {
        for (const std::int32_t value : std::span(stored).subspan(count * planes * (planes - 1) / 2, count * planes)) {
            scales.push_back(static_cast<float>(value) * stored_unit);
        }
        for (std::size_t pattern = 0; pattern < count; ++pattern) {
            const std::vector<float> column = bin_errors(std::span(scales).subspan(pattern * planes, planes));
            for (std::size_t bin = 0; bin < column.size(); ++bin) {
                errors[bin * count + pattern] = column[bin];
            }
        }
        table = {scales.data(), errors.data()};
    }
};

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

const Table& table(int planes) {
    static const std::array<OwnedTable, most_planes> tables{OwnedTable(1), OwnedTable(2), OwnedTable(3), OwnedTable(4)};
    return tables.at(planes - 1).table;
}

}  // namespace quantlane::patterns
