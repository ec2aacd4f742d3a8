#include "lib/vocab/merger.h"

#include "lib/vocab/text.h"

namespace quantlane::vocab {

void Merger::merge(std::string_view word, TokenIds& ids, bool remember_runs) {
    while (!word.empty()) {
        std::size_t length = announced_length(word);
        while (length < word.size() && joinable_.allows(word[length - 1], word[length])) {
            length += announced_length(word.substr(length));
        }
        if (remember_runs) {
            runs_.append(word, length, ids, [&](std::string_view run) { merge_run(run, ids); });
        } else {
            merge_run(word.substr(0, length), ids);
        }
        word.remove_prefix(length);
    }
}

void Merger::merge_run(std::string_view run, TokenIds& ids) {
    run_ = run;
    nodes_.clear();
    nodes_.reserve(run.size() + 1);
    std::uint32_t count = 0;
    for (std::uint32_t start = 0; start < run.size(); ++count) {
        const std::string_view character = run.substr(start, announced_length(run.substr(start)));
        nodes_.push_back({symbol_of(character), start, count - 1, count + 1, {}});
        start += character.size();
    }
    nodes_.push_back({no_token, static_cast<std::uint32_t>(run.size()), count - 1, 0, {}});
    for (std::uint32_t left = 0; left + 1 < count; ++left) {
        rank_pair(left);
    }

    constexpr std::uint32_t longest_scanned = 96;
    if (count <= longest_scanned) {
        merge_by_scanning();
    } else {
        merge_by_queue();
    }

    for (std::uint32_t at = 0; at < count; at = nodes_[at].next) {
        const Node& node = nodes_[at];
        emit(node.symbol, run.substr(node.start, nodes_[node.next].start - node.start), ids);
    }
}

void Merger::merge_by_scanning() {
    while (true) {
        std::uint64_t best = std::uint64_t{no_rank} << 32;
        for (std::size_t at = 0; at + 2 < nodes_.size(); ++at) {
            best = std::min<std::uint64_t>(best, std::uint64_t{nodes_[at].with_next.rank} << 32 | at);
        }
        if (best >> 32 == no_rank) {
            return;
        }
        join_pair(static_cast<std::uint32_t>(best));
    }
}

void Merger::merge_by_queue() {
    const auto enqueue = [this](std::uint32_t left) {
        if (nodes_[left].with_next.rank != no_rank) {
            queue_.push(nodes_[left].with_next.rank, left);
        }
    };
    for (std::uint32_t left = 0; left < nodes_.size(); ++left) {
        enqueue(left);
    }
    while (const auto pair = queue_.pop()) {
        __builtin_prefetch(&nodes_[queue_.upcoming()]);
        const auto [rank, left] = *pair;
        if (nodes_[left].with_next.rank == rank) {  // Otherwise a neighbour has changed since.
            join_pair(left);
            enqueue(left);
            if (left > 0) {
                enqueue(nodes_[left].previous);
            }
        }
    }
}

void Merger::rank_pair(std::uint32_t left) {
    Node& node = nodes_[left];
    const Node& right = nodes_[node.next];
    node.with_next = right.start == run_.size()
                         ? Join{}
                         : join(node.symbol, right.symbol, {&run_[node.start], nodes_[right.next].start - node.start});
}

void Merger::join_pair(std::uint32_t left) {
    Node& node = nodes_[left];
    Node& right = nodes_[node.next];
    node.symbol = node.with_next.symbol;
    node.next = right.next;
    nodes_[right.next].previous = left;
    right.with_next = {};
    rank_pair(left);
    if (left > 0) {
        rank_pair(node.previous);
    }
}

}  // namespace quantlane::vocab
