#include "lib/vocab/special_finder.h"

#include <algorithm>
#include <functional>
#include <map>

namespace quantlane::vocab {

SpecialFinder::SpecialFinder(const Vocabulary& vocabulary, bool with_control) : vocabulary_(vocabulary) {
    for (TokenId id = 0; id < vocabulary.size(); ++id) {
        if (vocabulary.type(id) == TokenType::user_defined || (with_control && vocabulary.is_control(id))) {
            tokens_.add(vocabulary.string(id), id);
        }
    }
}

std::vector<SpecialFinder::Found> SpecialFinder::find(std::string_view text) const {
    // A position waits under the length of its longest token, and moves down if that one turns out not to fit.
    std::map<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> starts_by_length;
    const auto next_start = [&](const char* from) {
        return std::find_if(from, text.data() + text.size(),
                            [this](char byte) { return tokens_.starts_a_token(byte); }) -
               text.data();
    };
    for (std::uint32_t at = next_start(text.data()); at < text.size(); at = next_start(&text[at] + 1)) {
        if (const Match match = tokens_.longest(text.substr(at)); match.length > 0) {
            starts_by_length[match.length].push_back(at);
        }
    }

    std::vector<Found> found;
    std::vector<bool> taken(text.size());
    for (auto& [length, starts] : starts_by_length) {
        std::stable_sort(starts.begin(), starts.end());
        for (const std::uint32_t start : starts) {
            std::uint32_t room = 0;
            while (room < length && !taken[start + room]) {
                ++room;
            }
            const Match match = tokens_.longest(text.substr(start, room));
            if (match.length == length) {
                found.push_back(with_stripped_space({start, start + length, match.id}, text, taken));
                std::fill(taken.begin() + found.back().begin, taken.begin() + found.back().end, true);
            } else if (match.length > 0) {
                starts_by_length[match.length].push_back(start);
            }
        }
    }
    std::stable_sort(found.begin(), found.end(), [](const Found& a, const Found& b) { return a.begin < b.begin; });
    return found;
}

SpecialFinder::Found SpecialFinder::with_stripped_space(Found found, std::string_view text,
                                                        const std::vector<bool>& taken) const {
    const auto is_free_space = [&](std::size_t at) {
        return !taken[at] && (text[at] == ' ' || (text[at] >= '\t' && text[at] <= '\r'));
    };
    const TokenTraits& traits = vocabulary_.traits(found.id);
    while (traits.strips_left && found.begin > 0 && is_free_space(found.begin - 1)) {
        --found.begin;
    }
    while (traits.strips_right && found.end < text.size() && is_free_space(found.end)) {
        ++found.end;
    }
    return found;
}

}  // namespace quantlane::vocab
