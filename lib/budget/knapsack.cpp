// Dynamic programming over sizes. Totals are exact, and of those that fall into one bin only the best goes on.
#include "lib/budget/knapsack.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace quantlane {
namespace {

constexpr std::size_t bin_count = 1 << 15;
constexpr Offer no_total{0, std::numeric_limits<double>::infinity()};

struct Round {
    std::size_t list = 0;
    std::uint64_t bin_bytes = 1;
    std::vector<std::uint8_t> picks = std::vector<std::uint8_t>(bin_count);
};

std::uint64_t range_of(const Offers& offers) {
    return std::ranges::max(offers, {}, &Offer::bytes).bytes - offers.front().bytes;
}

std::vector<Offer> extend(std::span<const Offer> totals, const Offers& offers, std::uint64_t room, Round& round) {
    std::vector<Offer> next(bin_count, no_total);
    for (const Offer& total : totals) {
        for (std::size_t pick = 0; pick < offers.size(); ++pick) {
            const Offer sum{total.bytes + offers[pick].bytes - offers.front().bytes, total.loss + offers[pick].loss};
            if (const std::size_t bin = sum.bytes / round.bin_bytes; sum.bytes <= room && sum.loss < next[bin].loss) {
                next[bin] = sum;
                round.picks[bin] = static_cast<std::uint8_t>(pick);
            }
        }
    }
    std::erase_if(next, [](const Offer& total) { return total.loss == no_total.loss; });
    return next;
}

}  // namespace

std::vector<std::size_t> pick_offers(std::span<const Offers> lists, std::uint64_t room, std::uint64_t slack) {
    // Small lists go first, while the bins are still narrow enough to tell their offers apart.
    std::vector<std::size_t> order(lists.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t list) { return std::pair(range_of(lists[list]), list); });

    std::vector<Offer> totals(1);
    std::vector<Round> rounds;
    std::uint64_t reach = 0;
    for (const std::size_t list : order) {
        reach = std::min(room, reach + range_of(lists[list]));
        rounds.push_back({list, reach / bin_count + 1});
        totals = extend(totals, lists[list], room, rounds.back());
    }

    const auto handicapped = [&](const Offer& total) { return total.loss * (room - total.bytes > slack ? 1.1 : 1); };
    std::uint64_t bytes = std::ranges::min(totals, {}, handicapped).bytes;
    std::vector<std::size_t> picks(lists.size());
    for (; !rounds.empty(); rounds.pop_back()) {
        const Round& round = rounds.back();
        const Offers& offers = lists[round.list];
        picks[round.list] = round.picks[bytes / round.bin_bytes];
        bytes -= offers[picks[round.list]].bytes - offers.front().bytes;
    }
    return picks;
}

}  // namespace quantlane
