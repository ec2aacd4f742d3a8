#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

namespace quantlane::vocab {

// The pairs of a long word, lowest rank first and leftmost on a tie. One heap of millions would miss the cache at
// every level, so each rank has a plain list, which is swept from left to right when its turn comes.
class MergeQueue {
public:
    using Pair = std::pair<std::uint32_t, std::uint32_t>;  // Rank and position.

    void push(std::uint32_t rank, std::uint32_t position) {
        if (sweeping_ && rank <= sweep_rank_) {
            overdue_.emplace(rank, position);
            return;
        }
        if (rank >= lists_.size()) {
            lists_.resize(rank + 1);
        }
        if (lists_[rank].empty()) {
            waiting_ranks_.push(rank);
        }
        lists_[rank].push_back(position);
    }

    // When it gives nothing, the queue is ready for another word.
    std::optional<Pair> pop() {
        if (!overdue_.empty() && (swept_ == sweep_.size() || overdue_.top() < Pair(sweep_rank_, sweep_[swept_]))) {
            const Pair pair = overdue_.top();
            overdue_.pop();
            return pair;
        }
        if (swept_ == sweep_.size()) {
            sweeping_ = !waiting_ranks_.empty();
            if (!sweeping_) {
                return std::nullopt;
            }
            start_sweep();
        }
        return Pair(sweep_rank_, sweep_[swept_++]);
    }

    // A position that is due soon, for prefetching. Only after pop() has given a pair.
    [[nodiscard]] std::uint32_t upcoming() const { return sweep_[std::min(swept_ + 12, sweep_.size() - 1)]; }

private:
    template <class T>
    using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

    void start_sweep() {
        sweep_rank_ = waiting_ranks_.top();
        waiting_ranks_.pop();
        sweep_ = std::exchange(lists_[sweep_rank_], {});
        swept_ = 0;
        if (!std::is_sorted(sweep_.begin(), sweep_.end())) {
            std::stable_sort(sweep_.begin(), sweep_.end());
        }
    }

    std::vector<std::vector<std::uint32_t>> lists_;
    MinHeap<std::uint32_t> waiting_ranks_;
    MinHeap<Pair> overdue_;  // Made by a merge of no lower rank. They are next in line, so few are ever here.
    std::vector<std::uint32_t> sweep_;
    std::size_t swept_ = 0;
    std::uint32_t sweep_rank_ = 0;
    bool sweeping_ = false;
};

}  // namespace quantlane::vocab
