#include "lib/vocab/charsmap.h"

#include <fmt/format.h>

#include "formats/error.h"

namespace quantlane::vocab {
namespace {

// Of either side of a rule. A trie with a loop would otherwise read the rest of the text at each byte.
constexpr std::size_t longest_rule_side = 64;

std::uint32_t offset_in(std::uint32_t unit) {
    return (unit >> 10) << ((unit & 0x200) != 0 ? 8 : 0);
}

}  // namespace

Charsmap::Charsmap(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
    std::string_view bytes = vocabulary.charsmap();
    if (bytes.empty()) {
        return;
    }
    if (bytes.size() < sizeof(std::uint32_t)) {
        refuse();
    }
    const auto size = gguf::take<std::uint32_t>(bytes);
    if (size >= bytes.size()) {
        refuse();
    }
    units_ = bytes.substr(0, size);
    replacements_ = bytes.substr(size);
}

Charsmap::Replacement Charsmap::find(std::string_view text) const {
    if (units_.empty()) {
        return {};
    }
    std::size_t length = 0;
    std::size_t start = 0;
    std::uint32_t node = offset_in(unit(0));
    for (std::size_t at = 0; at < text.size() && text[at] != '\0'; ++at) {
        const auto byte = static_cast<std::uint8_t>(text[at]);
        node ^= byte;
        const std::uint32_t edge = unit(node);
        if ((edge & 0x800000FF) != byte) {
            break;
        }
        if (at == longest_rule_side) {
            refuse_long_rule();
        }
        node ^= offset_in(edge);
        if ((edge & 0x100) != 0) {
            length = at + 1;
            start = unit(node) & 0x7FFFFFFF;
        }
    }
    if (length == 0) {
        return {};
    }
    const std::size_t end = replacements_.find('\0', start);
    if (end == std::string_view::npos) {
        refuse();
    }
    if (end - start > longest_rule_side) {
        refuse_long_rule();
    }
    return {length, replacements_.substr(start, end - start)};
}

std::uint32_t Charsmap::unit(std::size_t index) const {
    if (index >= units_.size() / sizeof(std::uint32_t)) {
        refuse();
    }
    std::string_view bytes = units_.substr(index * sizeof(std::uint32_t));
    return gguf::take<std::uint32_t>(bytes);
}

void Charsmap::refuse_long_rule() const {
    throw Error(
        vocabulary_.file(),
        fmt::format("tokenizer.ggml.precompiled_charsmap has a rule past the limit of {} bytes", longest_rule_side),
        "convert the model again");
}

void Charsmap::refuse() const {
    throw Error(vocabulary_.file(), "tokenizer.ggml.precompiled_charsmap points past its own end",
                "convert the model again");
}

}  // namespace quantlane::vocab
