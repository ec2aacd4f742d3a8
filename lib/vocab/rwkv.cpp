// RWKV: always the longest token that fits.
#include "lib/vocab/decoder.h"
#include "lib/vocab/tokenizer.h"
#include "lib/vocab/trie.h"

namespace quantlane::vocab {
namespace {

class Rwkv final : public Tokenizer {
public:
    explicit Rwkv(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
        for (TokenId id = 0; id < vocabulary.size(); ++id) {
            tokens_.add(piece_of(vocabulary, id), id);
        }
    }

    void encode(std::string_view text, TokenIds& ids) override {
        while (!text.empty()) {
            Match match = tokens_.longest(text);
            if (match.id == no_token) {
                match = {vocabulary_.special(Role::unk), 1};
            }
            if (match.id == no_token) {
                vocabulary_.refuse_byte(text.front());
            }
            ids.push_back(match.id);
            text.remove_prefix(match.length);
        }
    }

private:
    const Vocabulary& vocabulary_;
    Trie tokens_;
};

}  // namespace

std::unique_ptr<Tokenizer> make_rwkv(const Vocabulary& vocabulary) {
    return std::make_unique<Rwkv>(vocabulary);
}

}  // namespace quantlane::vocab
