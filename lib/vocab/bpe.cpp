// BPE by a list of merges, on spelt bytes or on raw characters.
#include <algorithm>

#include "lib/pipeline/parallel.h"
#include "lib/vocab/merge_table.h"
#include "lib/vocab/seams.h"
#include "lib/vocab/text.h"
#include "lib/vocab/word_splitter.h"

namespace quantlane::vocab {
namespace {

class Bpe final : public Merger {
public:
    Bpe(const Vocabulary& vocabulary, const MergeTable& table)
        : Merger(table.joinable()),
          vocabulary_(vocabulary),
          table_(table),
          pre_(*vocabulary.pre_tokenizer()),
          raw_(pre_.has(PreTokenizer::raw_characters)),
          seams_(pre_.seams),
          splitter_(pre_.patterns) {}

    void encode(std::string_view text, TokenIds& ids) override {
        const WordSplitter::Visit visit = [this, &ids](std::string_view word) { encode_word(word, ids); };
        stretches_.expect(text.size());
        std::size_t done = 0;
        const auto encode_until = [&](std::size_t end) {
            stretches_.append(text.substr(done), end - done, ids,
                              [&](std::string_view stretch) { splitter_.split(stretch, visit); });
            done = end;
        };
        for (std::size_t begin = 0; begin < text.size(); begin += SeamFinder::block) {
            const std::span<const std::uint32_t> seams = seams_.find(text, begin);
            for (std::size_t i = 1; i < seams.size(); ++i) {
                stretches_.prefetch(text.substr(seams[i - 1]), seams[i] - seams[i - 1]);
            }
            std::ranges::for_each(seams, encode_until);
        }
        encode_until(text.size());
    }

private:
    void encode_word(std::string_view word, TokenIds& ids) {
        if (raw_) {
            spelling_ = replace_all(word, " ", space_mark);
        } else {
            spelling_.clear();
            append_spelling(spelling_, word);
        }
        if (pre_.has(PreTokenizer::ignores_merges) || (word.front() == '\n' && pre_.names.front() == "gemma4")) {
            if (const TokenId id = vocabulary_.find(spelling_); id != no_token) {
                ids.push_back(id);
                return;
            }
        }
        // The words of a short stretch are remembered with it.
        merge(spelling_, ids, pre_.seams == 0 || word.size() > WordCache::longest_word);
    }

    [[nodiscard]] TokenId symbol_of(std::string_view character) const override { return table_.symbol_of(character); }

    [[nodiscard]] Join join(TokenId left, TokenId right, std::string_view /*both*/) const override {
        return table_.join(left, right);
    }

    void emit(TokenId symbol, std::string_view text, TokenIds& ids) const override {
        if (symbol < vocabulary_.size()) {
            ids.push_back(symbol);
            return;
        }
        for (const char& byte : text) {
            const TokenId id = raw_ ? vocabulary_.find(byte_token(byte)) : vocabulary_.find({&byte, 1});
            if (id != no_token) {  // The runtime drops the rest, and so do the models' own tokenizers.
                ids.push_back(id);
            }
        }
    }

    const Vocabulary& vocabulary_;
    const MergeTable& table_;
    const PreTokenizer& pre_;
    bool raw_;
    SeamFinder seams_;
    WordSplitter splitter_;
    WordCache stretches_;
    std::string spelling_;
};

// Cuts a long text at seams, and gives each part to a thread.
class ThreadedBpe final : public Tokenizer {
public:
    ThreadedBpe(const Vocabulary& vocabulary, int threads)
        : vocabulary_(vocabulary), threads_(threads), table_(vocabulary), first_(vocabulary, table_) {}

    void encode(std::string_view text, TokenIds& ids) override {
        constexpr std::size_t least_part = 1 << 18;
        if (text.size() < 2 * least_part) {
            first_.encode(text, ids);
            return;
        }
        const std::vector<std::string_view> parts =
            SeamFinder(vocabulary_.pre_tokenizer()->seams)
                .divide(text, std::min<std::size_t>(threads_, text.size() / least_part));
        std::vector<TokenIds> results(parts.size());
        run_in_parallel(parts.size(), threads_, [&](Jobs& jobs) {
            while (const std::optional<std::size_t> part = jobs.take()) {
                if (*part == 0) {
                    first_.encode(parts[0], ids);
                    continue;
                }
                TokenIds own;  // Growing results[*part] would share a cache line with its neighbours.
                own.reserve(parts[*part].size() / 2);
                Bpe(vocabulary_, table_).encode(parts[*part], own);
                results[*part] = std::move(own);
            }
        });
        for (const TokenIds& result : results) {
            ids.insert(ids.end(), result.begin(), result.end());
        }
    }

private:
    const Vocabulary& vocabulary_;
    int threads_;
    MergeTable table_;
    Bpe first_;
};

}  // namespace

std::unique_ptr<Tokenizer> make_bpe(const Vocabulary& vocabulary, int threads) {
    return std::make_unique<ThreadedBpe>(vocabulary, threads);
}

}  // namespace quantlane::vocab
