#include "lib/vocab/decoder.h"

#include <bit>
#include <charconv>

#include "lib/vocab/text.h"

namespace quantlane::vocab {
namespace {

// A character that spells no byte stays as it is.
std::string unspelt(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        const Character character = first_character(text);
        if (const std::optional<char> byte = byte_spelt_as(character.code)) {
            bytes += *byte;
        } else {
            bytes.append(text, 0, character.length);
        }
        text.remove_prefix(character.length);
    }
    return bytes;
}

std::string without_rwkv_escapes(std::string_view text) {
    constexpr std::string_view letters = "tnr";
    constexpr std::string_view controls = "\t\n\r";
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\\') {
            bytes += text[at];
        } else if (const std::string_view escape = text.substr(++at, 3);
                   escape.starts_with('x') && escape.size() == 3) {
            std::uint8_t byte = 0;
            std::from_chars(escape.data() + 1, escape.data() + escape.size(), byte, 16);
            bytes += static_cast<char>(byte);
            at += 2;
        } else if (!escape.empty()) {
            const std::size_t letter = letters.find(escape.front());
            bytes += letter == std::string_view::npos ? escape.front() : controls[letter];
        }
    }
    return bytes;
}

std::string without_space_before(std::string_view text, std::initializer_list<std::string_view> endings) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto follows = [&](std::string_view ending) { return text.substr(at + 1).starts_with(ending); };
        if (text[at] != ' ' || std::none_of(endings.begin(), endings.end(), follows)) {
            result += text[at];
        }
    }
    return result;
}

std::size_t unfinished_length(std::string_view bytes) {
    for (std::size_t length = 1; length <= std::min<std::size_t>(3, bytes.size()); ++length) {
        const char lead = bytes[bytes.size() - length];
        if (!is_continuation(lead)) {
            const auto value = static_cast<std::uint8_t>(lead);
            const bool is_lead = value >= 0xC2 && value <= 0xF4;
            return is_lead && length < static_cast<std::size_t>(std::countl_one(value)) ? length : 0;
        }
    }
    return 0;
}

}  // namespace

std::string piece_of(const Vocabulary& vocabulary, TokenId id) {
    const std::string_view text = vocabulary.string(id);
    const TokenType type = vocabulary.type(id);
    if (vocabulary.kind() == Kind::rwkv) {
        return without_rwkv_escapes(text);
    }
    if (type == TokenType::byte) {
        const std::optional<char> byte = byte_of_token(text);
        return byte ? std::string(1, *byte) : std::string(text);
    }
    if (vocabulary.kind() == Kind::plamo2 || vocabulary.kind() == Kind::unknown || vocabulary.is_control(id) ||
        type == TokenType::user_defined) {
        return std::string(text);
    }
    if (type != TokenType::normal) {
        return {};
    }
    return vocabulary.spells_bytes() ? unspelt(text) : replace_all(text, space_mark, " ");
}

std::string decode(const Vocabulary& vocabulary, std::span<const TokenId> ids, bool with_control) {
    std::string text;
    for (const TokenId id : ids) {
        if (with_control || !vocabulary.is_control(id)) {
            text += piece_of(vocabulary, id);
        }
    }
    return text;
}

std::string decode_cleaned(const Vocabulary& vocabulary, std::span<const TokenId> ids, bool with_control) {
    std::string text = decode(vocabulary, ids, with_control);
    if (vocabulary.flags().add_space_prefix && !ids.empty() &&
        decode(vocabulary, ids.first(1), with_control).starts_with(' ')) {
        text.erase(0, 1);
    }
    if (vocabulary.flags().clean_spaces) {
        text = replace_all(without_space_before(text, {"?", "!", ".", ","}), " ' ", "'");
        text = without_space_before(text, {"'s", "'m", "'re", "'ve"});
    }
    return text;
}

std::string Utf8Stream::push(std::string_view bytes) {
    std::string ready = flush().append(bytes);
    const std::size_t finished = ready.size() - unfinished_length(ready);
    held_ = ready.substr(finished);
    ready.resize(finished);
    return ready;
}

}  // namespace quantlane::vocab
