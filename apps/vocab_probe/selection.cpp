#include "apps/vocab_probe/selection.h"

#include <fmt/format.h>

#include <numeric>

#include "apps/common/program.h"
#include "lib/common/text.h"
#include "lib/pipeline/parallel.h"
#include "lib/vocab/decoder.h"
#include "lib/vocab/encoder.h"
#include "lib/vocab/text.h"
#include "lib/vocab/whole_input.h"

namespace quantlane {
namespace {

// `word` is an id, or two with a dash between them.
void append_id_range(const vocab::Vocabulary& vocabulary, std::string_view word, vocab::TokenIds& ids) {
    const std::size_t dash = word.find('-');
    const auto first = parse_number<std::uint64_t>(word.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_number<std::uint64_t>(word.substr(dash + 1));
    if (!first || !last || *first > *last) {
        throw UsageError("ids", vocab::quoted_briefly(word) + " is not an id or a rising range of ids",
                         "write them as 7, 10-19 or [1, 2, 3]; to tokenize text, use --encode");
    }
    if (*last >= vocabulary.size()) {
        throw UsageError(
            vocabulary.file(), fmt::format("has no token {}", *last),
            fmt::format("its ids are 0 to {}; see whether these are another model's", vocabulary.size() - 1));
    }
    for (std::uint64_t id = *first; id <= *last; ++id) {
        ids.push_back(static_cast<vocab::TokenId>(id));
    }
}

// As in tensor(...), mx.array(...) and np.int64(...).
bool names_a_container(std::string_view word) {
    const std::string name = upper_case(word.substr(word.rfind('.') + 1));
    return name == "TENSOR" || name == "ARRAY" || name.starts_with("INT") || name.starts_with("UINT");
}

bool is_array_property(std::string_view word) {
    return word.starts_with("dtype=") || word.starts_with("device=") || word.starts_with("shape=");
}

// Takes what Python, NumPy, PyTorch and JSON print.
void append_id_list(const vocab::Vocabulary& vocabulary, std::string_view list, vocab::TokenIds& ids) {
    const std::string separators = std::string(blanks) + ",;[](){}";
    while (!list.empty()) {
        const std::string_view word = list.substr(0, list.find_first_of(separators));
        const bool opens_bracket = list.substr(word.size()).starts_with('(');
        std::size_t end = word.size();
        if (is_array_property(word)) {
            // The numbers in shape=(1, 2) are not ids.
            end = opens_bracket && list.find(')') != std::string_view::npos ? list.find(')') : end;
        } else if (!word.empty() && !(opens_bracket && names_a_container(word))) {
            append_id_range(vocabulary, word, ids);
        }
        list.remove_prefix(std::min(list.size(), end + 1));
    }
}

// The shell may have cut a pasted list at any space.
std::string joined_lists(const std::vector<std::string>& lists) {
    std::string joined;
    for (const std::string& list : lists) {
        const std::string text = list == "-" ? vocab::read_whole_input(list) : list;
        joined.append(text, text.starts_with(vocab::byte_order_mark) ? vocab::byte_order_mark.size() : 0).append(" ");
    }
    return joined;
}

// Those that are exactly `text` come first.
vocab::TokenIds tokens_holding(const vocab::Vocabulary& vocabulary, std::string_view text) {
    vocab::TokenIds exact;
    vocab::TokenIds others;
    for (vocab::TokenId id = 0; id < vocabulary.size(); ++id) {
        const std::string piece = vocab::piece_of(vocabulary, id);
        const std::string_view stored = vocabulary.string(id);
        if (piece == text || stored == text) {
            exact.push_back(id);
        } else if (piece.find(text) != std::string::npos || stored.find(text) != std::string_view::npos) {
            others.push_back(id);
        }
    }
    exact.insert(exact.end(), others.begin(), others.end());
    return exact;
}

}  // namespace

vocab::TokenIds select_tokens(const vocab::Vocabulary& vocabulary, const ProbeOptions& options) {
    if (options.encodes()) {
        // As llama-tokenize decides it.
        const bool add_special = options.add_special || (vocabulary.flags().add_bos && !options.no_bos);
        vocab::Encoder encoder(
            vocabulary,
            {.add_special = add_special, .parse_special = !options.no_parse_special, .threads = default_threads()});
        return encoder.encode(options.encode_file ? vocab::read_whole_input(*options.encode_file)
                                                  : options.encode.value_or(""));
    }
    if (options.find) {
        return tokens_holding(vocabulary, *options.find);
    }
    vocab::TokenIds ids;
    if (options.ids) {
        append_id_list(vocabulary, joined_lists(*options.ids), ids);
    } else {
        ids.resize(vocabulary.size());
        std::iota(ids.begin(), ids.end(), 0);
    }
    return ids;
}

}  // namespace quantlane
