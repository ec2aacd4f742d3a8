#pragma once

#include <bitset>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "lib/vocab/merge_queue.h"
#include "lib/vocab/tokenizer.h"
#include "lib/vocab/word_cache.h"

namespace quantlane::vocab {

inline constexpr std::uint32_t no_rank = std::numeric_limits<std::uint32_t>::max();

struct Join {
    std::uint32_t rank = no_rank;
    TokenId symbol = no_token;
};

// The bytes that some join puts side by side. Between any others, a word falls into independent runs.
class JoinableBytes {
public:
    void allow(char last, char first) { pairs_.set(index_of(last, first)); }
    [[nodiscard]] bool allows(char last, char first) const { return pairs_[index_of(last, first)]; }

private:
    static std::size_t index_of(char last, char first) {
        return static_cast<std::uint8_t>(last) * 256U + static_cast<std::uint8_t>(first);
    }

    std::bitset<std::size_t{256} * 256> pairs_;
};

// What BPE and SentencePiece share. Each character starts as a symbol; then the adjacent pair of lowest rank is
// joined, the leftmost on a tie, until no pair has a rank.
class Merger : public Tokenizer {
protected:
    explicit Merger(const JoinableBytes& joinable) : joinable_(joinable) {}

    [[nodiscard]] virtual TokenId symbol_of(std::string_view character) const = 0;
    [[nodiscard]] virtual Join join(TokenId left, TokenId right, std::string_view both) const = 0;
    virtual void emit(TokenId symbol, std::string_view text, TokenIds& ids) const = 0;

    void merge(std::string_view word, TokenIds& ids, bool remember_runs = true);

private:
    struct Node {
        TokenId symbol;
        std::uint32_t start;  // In bytes.
        std::uint32_t previous;
        std::uint32_t next;
        Join with_next;
    };

    void merge_run(std::string_view run, TokenIds& ids);
    void merge_by_scanning();
    void merge_by_queue();
    void rank_pair(std::uint32_t left);
    void join_pair(std::uint32_t left);

    JoinableBytes joinable_;
    WordCache runs_;
    MergeQueue queue_;
    std::string_view run_;
    std::vector<Node> nodes_;  // A list of the run's symbols, and one node to mark its end.
};

}  // namespace quantlane::vocab
