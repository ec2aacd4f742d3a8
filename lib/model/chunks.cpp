#include "lib/model/chunks.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/error.h"
#include "lib/common/text.h"
#include "lib/model/description.h"
#include "lib/vocab/encoder.h"
#include "lib/vocab/text.h"
#include "lib/vocab/whole_input.h"

namespace quantlane::model {
namespace {

constexpr std::size_t usual_chunk = 512;
constexpr std::size_t round_tokens = 16384;

// Real corpora hold a few stray bytes, so only their share counts.
void require_prose(const Text& text) {
    std::string_view rest = text.content;
    if (rest.starts_with("\xFF\xFE") || rest.starts_with("\xFE\xFF")) {
        throw Error(text.name, "is UTF-16, not UTF-8", "convert it, for example with `iconv -f UTF-16 -t UTF-8`");
    }
    if (trimmed(rest).empty()) {
        throw Error(text.name, rest.empty() ? "is empty" : "is empty but for white space", "give a file of plain text");
    }
    std::size_t controls = 0;
    std::size_t invalid = 0;
    while (!rest.empty()) {
        const vocab::Character character = vocab::first_character(rest);
        controls += character.code < ' ' && blanks.find(rest.front()) == std::string_view::npos ? 1 : 0;
        invalid += character.code == vocab::replacement_character && character.length == 1 ? 1 : 0;
        rest.remove_prefix(character.length);
    }
    const std::size_t size = text.content.size();
    if (controls > size / 100) {
        throw Error(text.name, fmt::format("is binary, not text: {} of its {} bytes are control codes", controls, size),
                    "give plain UTF-8 text; unpack an archive or a Parquet file first");
    }
    if (invalid > size / 100) {
        throw Error(text.name,
                    fmt::format("is binary or in another encoding: {} of its {} bytes are not UTF-8", invalid, size),
                    "give plain UTF-8 text; iconv converts other encodings");
    }
}

}  // namespace

Chunks Chunks::slice(std::size_t first, std::size_t chunks) const {
    const auto start = [&](std::size_t chunk) {
        return tokens.begin() + static_cast<std::ptrdiff_t>(std::min(chunk, count()) * length);
    };
    return {length, {start(first), start(first + chunks)}};
}

std::vector<Chunks> Chunks::rounds() const {
    const std::size_t size = std::max<std::size_t>(round_tokens / length, 1);
    std::vector<Chunks> slices;
    for (std::size_t first = 0; first < count(); first += size) {
        slices.push_back(slice(first, size));
    }
    return slices;
}

Text read_text(const std::filesystem::path& path) {
    Text text{path == "-" ? "standard input" : path.string(), vocab::read_whole_input(path)};
    if (text.content.starts_with(vocab::byte_order_mark)) {
        text.content.erase(0, vocab::byte_order_mark.size());
    }
    require_prose(text);
    text.content = vocab::replace_all(text.content, "\r\n", "\n");
    if (text.content.ends_with('\n')) {
        text.content.pop_back();
    }
    return text;
}

Chunks cut_into_chunks(const Text& text, const Source& source, const Chunking& chunking) {
    const std::size_t length =
        chunking.length.value_or(std::clamp(describe(source).context, shortest_chunk, usual_chunk));
    const vocab::Vocabulary vocabulary(source.path().string(), source.metadata());
    Chunks chunks{length,
                  vocab::Encoder(vocabulary, {.add_special = false, .parse_special = false}).encode(text.content)};
    const bool add_bos = vocabulary.flags().add_bos;
    if (add_bos) {
        chunks.tokens.insert(chunks.tokens.begin(), vocabulary.require(vocab::Role::bos));
    }
    if (chunks.count() == 0) {
        throw Error(text.name,
                    fmt::format("is too short: it has {}, but one chunk takes {}",
                                count_of(chunks.tokens.size(), "token"), length),
                    "give more text, best 100 kB or more, or choose a smaller --chunk-size");
    }
    chunks.tokens.resize(std::min(chunks.count(), chunking.most.value_or(chunks.count())) * length);
    for (std::size_t chunk = 1; add_bos && chunk < chunks.count(); ++chunk) {
        chunks.tokens[chunk * length] = chunks.tokens.front();
    }
    return chunks;
}

}  // namespace quantlane::model
