#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/error.h"
#include "lib/import/architecture.h"
#include "lib/import/splitter.h"
#include "lib/import/token_index.h"
#include "lib/import/vocabulary.h"

namespace quantlane::checkpoint {
namespace {

using Merge = std::array<std::string_view, 2>;

std::vector<Token> read_tokens(const Json& vocab, std::uint32_t size) {
    if (!vocab.is_object() || vocab.begin() == vocab.end()) {
        vocab.refuse("must be an object that maps tokens to ids");
    }
    std::vector<Token> tokens(size);
    for (const Json& entry : vocab) {
        const std::uint64_t id = entry.count();
        if (id >= size) {
            entry.refuse(fmt::format("has id {}, but the model has only {} tokens", id, size),
                         "check that the tokenizer and the weights are of one model");
        }
        if (!tokens[id].text.empty()) {
            entry.refuse(fmt::format("has id {}, and so has \"{}\"", id, tokens[id].text));
        }
        tokens[id].text = entry.key();
    }
    return tokens;
}

std::optional<Merge> split_merge(std::string_view text) {
    const std::size_t space = text.find(' ');
    if (space == std::string_view::npos || space == 0 || space + 1 == text.size() || space != text.rfind(' ')) {
        return std::nullopt;
    }
    return Merge{text.substr(0, space), text.substr(space + 1)};
}

// Older files spell a merge "left right", and newer ones ["left", "right"].
Merge read_merge(const Json& merge) {
    if (merge.is_string()) {
        if (const std::optional<Merge> parts = split_merge(merge.text())) {
            return *parts;
        }
        merge.refuse(fmt::format("holds \"{}\", which is not two tokens with a space between", merge.text()));
    }
    Merge parts;
    std::size_t count = 0;
    for (const Json& part : merge) {
        parts[count++ % 2] = part.text();
    }
    if (count != 2 || parts[0].empty() || parts[1].empty()) {
        merge.refuse("holds an entry that is not a pair of tokens");
    }
    return parts;
}

bool is_byte_token(std::string_view text) {
    return text.size() == 6 && text.starts_with("<0x") && text.find_first_not_of("0123456789ABCDEF", 3) == 5 &&
           text.ends_with('>');
}

// The runtime merges the pair whose joint token scores highest, so scores that fall with rank keep the merges' order.
void score_by_merges(const Folder& folder, const Json& merges, std::vector<Token>& tokens) {
    const TokenIndex ids(folder, tokens);
    float score = 0;
    for (const Json& merge : merges) {
        const auto [left, right] = read_merge(merge);
        if (const auto id = ids.find(std::string(left).append(right)); id && tokens[*id].score == 0) {
            tokens[*id].score = --score;
        }
    }
    for (Token& token : tokens) {
        token.score = token.score == 0 ? score - 1 : token.score;
    }
}

}  // namespace

void MergeList::add(std::string_view left, std::string_view right) {
    gguf::append<std::uint64_t>(bytes_, left.size() + 1 + right.size());
    bytes_ += left;
    bytes_ += ' ';
    bytes_ += right;
    ++count_;
}

MetadataEntry MergeList::into_entry(std::string key) && {
    std::string header;
    gguf::append(header, static_cast<std::uint32_t>(ValueType::string));
    gguf::append(header, count_);
    bytes_.replace(0, header_bytes, header);
    return {std::move(key), ValueType::array, std::move(bytes_)};
}

Vocabulary read_bpe(const Folder& folder, const Json& tokenizer, std::uint32_t size) {
    const Json model = tokenizer["model"];
    if (const Json type = model["type"]; type && !type.equals("BPE")) {
        refuse_setting(type, type.text());
    }
    const Json merges = model["merges"];
    if (!merges.is_array()) {
        merges.refuse("must be a list");
    }
    Vocabulary vocabulary{read_tokens(model["vocab"], size)};

    // A SentencePiece model in this file's terms.
    if (model["byte_fallback"].flag_or(false) && tokenizer["decoder"]["type"].equals("Sequence")) {
        score_by_merges(folder, merges, vocabulary.tokens);
        for (Token& token : vocabulary.tokens) {
            token.type = is_byte_token(token.text) ? TokenType::byte : TokenType::normal;
        }
        return vocabulary;
    }

    constexpr std::string_view byte_level_space = "\xC4\xA0";  // U+0120
    vocabulary.splitter = splitter_of(tokenizer);
    for (const Json& merge : merges) {
        const auto [left, right] = read_merge(merge);
        if (merge.is_string() ||
            (left.find(' ') == std::string_view::npos && right.find(' ') == std::string_view::npos)) {
            vocabulary.merges.add(left, right);
        } else {
            vocabulary.merges.add(replace_all(left, " ", byte_level_space), replace_all(right, " ", byte_level_space));
        }
    }
    return vocabulary;
}

Vocabulary read_bpe_files(Folder& folder, std::uint32_t size, std::string_view splitter) {
    Vocabulary vocabulary{read_tokens(folder.read_json("vocab.json"), size), splitter};
    const TokenIndex ids(folder, vocabulary.tokens);
    const std::string text = folder.read_text("merges.txt");
    std::string_view rest = text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.empty() || (number == 1 && line.starts_with('#'))) {
            continue;
        }
        const std::optional<Merge> merge = split_merge(line);
        if (!merge || !ids.find((*merge)[0]) || !ids.find((*merge)[1])) {
            throw Error((folder.path() / "merges.txt").string(),
                        fmt::format("line {} is not two tokens of vocab.json with a space between", number),
                        "download the file again");
        }
        vocabulary.merges.add((*merge)[0], (*merge)[1]);
    }
    return vocabulary;
}

}  // namespace quantlane::checkpoint
