#include "lib/budget/greedy_picks.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>
#include <tuple>

namespace quantlane {
namespace {

struct Upgrade {
    double saving;  // For each byte. Infinite if it takes none.
    std::size_t list;
    std::size_t pick;

    bool operator<(const Upgrade& other) const { return std::tie(saving, other.list) < std::tie(other.saving, list); }
};

std::optional<Upgrade> best_upgrade(const Offers& offers, std::size_t list, std::size_t from) {
    std::optional<Upgrade> best;
    for (std::size_t pick = 0; pick < offers.size(); ++pick) {
        if (offers[pick].bytes >= offers[from].bytes && offers[pick].loss < offers[from].loss) {
            const std::uint64_t bytes = offers[pick].bytes - offers[from].bytes;
            const double saving =
                bytes == 0 ? HUGE_VAL : (offers[from].loss - offers[pick].loss) / static_cast<double>(bytes);
            best = best && best->saving >= saving ? best : Upgrade{saving, list, pick};
        }
    }
    return best;
}

}  // namespace

GreedyPicks pick_greedily(std::span<const Offers> lists, std::uint64_t room) {
    GreedyPicks greedy{std::vector<std::size_t>(lists.size())};
    std::priority_queue<Upgrade> upgrades;
    const auto offer_upgrade = [&](std::size_t list) {
        if (const std::optional<Upgrade> upgrade = best_upgrade(lists[list], list, greedy.picks[list])) {
            upgrades.push(*upgrade);
        }
    };
    for (std::size_t list = 0; list < lists.size(); ++list) {
        offer_upgrade(list);
    }
    while (!upgrades.empty()) {
        const auto [saving, list, pick] = upgrades.top();
        upgrades.pop();
        if (const std::uint64_t bytes = lists[list][pick].bytes - lists[list][greedy.picks[list]].bytes;
            bytes <= room) {
            room -= bytes;
            greedy.picks[list] = pick;
            offer_upgrade(list);
        } else {
            greedy.price = std::max(greedy.price, saving);
        }
    }
    return greedy;
}

}  // namespace quantlane
