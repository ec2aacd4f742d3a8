// A greedy choice rules most offers out, and dynamic programming over sizes picks among the rest. Totals are exact, and
// of those that fall into one bin only the best goes on.
#include "lib/budget/knapsack.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>

#include "lib/budget/greedy_picks.h"

namespace quantlane {
namespace {

constexpr std::size_t most_bins = 1 << 15;
constexpr std::size_t most_bins_in_all = 1 << 25;  // Past 1,024 open lists, the bins grow wider and the time does not.
constexpr Offer no_total{0, std::numeric_limits<double>::infinity()};

struct Round {
    std::size_t list = 0;
    std::uint64_t bin_bytes = 1;
    std::vector<std::uint8_t> picks;  // For each bin.
};

std::uint64_t range_of(const Offers& offers) {
    return std::ranges::max(offers, {}, &Offer::bytes).bytes - offers.front().bytes;
}

std::vector<Offer> extend(std::span<const Offer> totals, const Offers& offers, std::uint64_t room, Round& round) {
    std::vector<Offer> next(round.picks.size(), no_total);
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

double handicapped(const Offer& total, std::uint64_t room, std::uint64_t slack) {
    return total.loss * (room - total.bytes > slack ? 1.1 : 1);
}

std::vector<std::size_t> pick_by_bins(std::span<const Offers> lists, std::uint64_t room, std::uint64_t slack,
                                      double settled_loss) {
    // Small lists go first, while the bins are still narrow enough to tell their offers apart.
    std::vector<std::size_t> order(lists.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t list) { return std::pair(range_of(lists[list]), list); });

    const std::size_t bins = std::min(most_bins, most_bins_in_all / std::max<std::size_t>(lists.size(), 1));
    std::vector<Offer> totals{{0, settled_loss}};
    std::vector<Round> rounds;
    std::uint64_t reach = 0;
    for (const std::size_t list : order) {
        reach = std::min(room, reach + range_of(lists[list]));
        rounds.push_back({list, reach / bins + 1, std::vector<std::uint8_t>(bins)});
        totals = extend(totals, lists[list], room, rounds.back());
    }

    std::uint64_t bytes =
        std::ranges::min(totals, {}, [&](const Offer& total) { return handicapped(total, room, slack); }).bytes;
    std::vector<std::size_t> picks(lists.size());
    for (; !rounds.empty(); rounds.pop_back()) {
        const Round& round = rounds.back();
        const Offers& offers = lists[round.list];
        picks[round.list] = round.picks[bytes / round.bin_bytes];
        bytes -= offers[picks[round.list]].bytes - offers.front().bytes;
    }
    return picks;
}

Offer total_of(std::span<const Offers> lists, std::span<const std::size_t> picks) {
    Offer total;
    for (std::size_t i = 0; i < lists.size(); ++i) {
        total = {total.bytes + lists[i][picks[i]].bytes - lists[i].front().bytes, total.loss + lists[i][picks[i]].loss};
    }
    return total;
}

// For each list, the picks that could be part of a choice with less loss than `to_beat`, the smallest first. If bytes
// are charged at any price, no choice that fits loses less than the cheapest offers cost, less the room's worth.
std::vector<std::vector<std::size_t>> contenders_of(std::span<const Offers> lists, std::uint64_t room,
                                                    const GreedyPicks& greedy, double to_beat) {
    const auto cost_of = [&](std::size_t list, std::size_t pick) {
        return lists[list][pick].loss +
               greedy.price * static_cast<double>(lists[list][pick].bytes - lists[list].front().bytes);
    };
    std::vector<double> cheapest(lists.size(), no_total.loss);
    double margin = to_beat + greedy.price * static_cast<double>(room);
    for (std::size_t list = 0; list < lists.size(); ++list) {
        for (std::size_t pick = 0; pick < lists[list].size(); ++pick) {
            cheapest[list] = std::min(cheapest[list], cost_of(list, pick));
        }
        margin -= cheapest[list];
    }
    std::vector<std::vector<std::size_t>> contenders(lists.size());
    for (std::size_t list = 0; list < lists.size(); ++list) {
        for (std::size_t pick = 0; pick < lists[list].size(); ++pick) {
            if (pick == greedy.picks[list] || cost_of(list, pick) - cheapest[list] < margin) {
                contenders[list].push_back(pick);
            }
        }
        std::ranges::stable_sort(contenders[list], {}, [&](std::size_t pick) { return lists[list][pick].bytes; });
    }
    return contenders;
}

}  // namespace

std::vector<std::size_t> pick_offers(std::span<const Offers> lists, std::uint64_t room, std::uint64_t slack) {
    const GreedyPicks greedy = pick_greedily(lists, room);
    const double to_beat = handicapped(total_of(lists, greedy.picks), room, slack);
    const std::vector<std::vector<std::size_t>> contenders = contenders_of(lists, room, greedy, to_beat);

    std::vector<std::size_t> picks(lists.size());
    std::vector<std::size_t> open_lists;
    std::vector<Offers> open_offers;
    double settled_loss = 0;
    for (std::size_t list = 0; list < lists.size(); ++list) {
        picks[list] = contenders[list].front();
        if (contenders[list].size() == 1) {
            settled_loss += lists[list][picks[list]].loss;
            continue;
        }
        open_lists.push_back(list);
        std::ranges::transform(contenders[list], std::back_inserter(open_offers.emplace_back()),
                               [&](std::size_t pick) { return lists[list][pick]; });
    }
    const std::vector<std::size_t> open_picks =
        pick_by_bins(open_offers, room - total_of(lists, picks).bytes, slack, settled_loss);
    for (std::size_t i = 0; i < open_lists.size(); ++i) {
        picks[open_lists[i]] = contenders[open_lists[i]][open_picks[i]];
    }
    return handicapped(total_of(lists, picks), room, slack) < to_beat ? picks : greedy.picks;
}

}  // namespace quantlane
