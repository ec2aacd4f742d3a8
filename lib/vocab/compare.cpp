#include "lib/vocab/compare.h"

#include <fmt/format.h>

#include <algorithm>

namespace quantlane::vocab {
namespace {

// Sizes of one family pad the vocabulary differently.
constexpr TokenId most_padding = 128;

class Comparer {
public:
    Comparer(const Vocabulary& first, const Vocabulary& second) : first_(first), second_(second) {}

    Comparison run() && {
        const auto [fewer, more] = std::minmax({first_.size(), second_.size()});
        setting("tokenizer", true, [](const Vocabulary& side) { return side.model(); });
        setting("tokens", more - fewer > most_padding, [](const Vocabulary& side) { return side.size(); });
        result_.changed_ids =
            list("string of token", true, fewer, [](const Vocabulary& side, TokenId id) { return side.string(id); });
        for (std::size_t index = 0; index < roles.size(); ++index) {
            const auto role = static_cast<Role>(index);
            setting(roles[index].name, role == Role::bos || role == Role::eos, [role](const Vocabulary& side) {
                return side.special(role) == no_token ? "none" : std::to_string(side.special(role));
            });
        }
        for (const auto& [name, member] : flag_names) {
            setting(name, member == &Flags::add_bos || member == &Flags::add_eos,
                    [flag = member](const Vocabulary& side) { return side.flags().*flag; });
        }
        compare_encoding_rules(fewer);
        return std::move(result_);
    }

private:
    // They change how text becomes ids, but not what an id means.
    void compare_encoding_rules(TokenId common) {
        setting("pre-tokenizer", false, [](const Vocabulary& side) { return side.pre_name(); });
        list("type of token", false, common, [](const Vocabulary& side, TokenId id) { return name_of(side.type(id)); });
        list("score of token", false, common,
             [](const Vocabulary& side, TokenId id) { return fmt::format("{}", side.score(id)); });

        const std::array merges{first_.merges(), second_.merges()};
        const auto merges_of = [&](const Vocabulary& side) -> const auto& {
            return merges[&side == &first_ ? 0 : 1];
        };
        setting("merges", false, [&](const Vocabulary& side) { return merges_of(side).size(); });
        list("merge", false, std::min(merges[0].size(), merges[1].size()),
             [&](const Vocabulary& side, std::uint32_t rank) { return merges_of(side)[rank]; });
        if (first_.charsmap() != second_.charsmap()) {
            add({"charsmap", fmt::format("{} bytes", first_.charsmap().size()),
                 fmt::format("{} other bytes", second_.charsmap().size()), false});
        }
    }

    void add(Difference difference) {
        result_.likeness =
            std::max(result_.likeness, difference.breaks_sharing ? Likeness::different : Likeness::compatible);
        result_.differences.push_back(std::move(difference));
    }

    template <class Get>
    void setting(std::string_view what, bool breaks_sharing, Get get) {
        if (get(first_) != get(second_)) {
            add({std::string(what), fmt::format("{}", get(first_)), fmt::format("{}", get(second_)), breaks_sharing});
        }
    }

    // Reports the first place where two lists differ, and returns all of them.
    template <class Get>
    TokenIds list(std::string_view what, bool breaks_sharing, std::size_t count, Get get) {
        TokenIds places;
        for (TokenId place = 0; place < count; ++place) {
            if (get(first_, place) != get(second_, place)) {
                places.push_back(place);
            }
        }
        if (!places.empty()) {
            const std::string others = places.size() > 1 ? fmt::format(" (and {} more)", places.size() - 1) : "";
            add({fmt::format("{} {}{}", what, places[0], others), std::string(get(first_, places[0])),
                 std::string(get(second_, places[0])), breaks_sharing});
        }
        return places;
    }

    const Vocabulary& first_;
    const Vocabulary& second_;
    Comparison result_;
};

}  // namespace

Comparison compare_vocabularies(const Vocabulary& first, const Vocabulary& second) {
    return Comparer(first, second).run();
}

}  // namespace quantlane::vocab
