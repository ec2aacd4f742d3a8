// tokenizer.model is a protobuf message whose repeated field 1 lists the pieces. Field 3 describes the normalizer.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "formats/error.h"
#include "lib/import/vocabulary.h"

namespace quantlane::checkpoint {
namespace {

constexpr std::string_view file_name = "tokenizer.model";

struct Field {
    std::uint64_t tag = 0;   // The field's number times 8, plus its wire type.
    std::uint64_t number{};  // Of the wire types that hold a number, its bits.
    std::string_view bytes{};
};

constexpr std::uint64_t varint = 0;
constexpr std::uint64_t fixed64 = 1;
constexpr std::uint64_t delimited = 2;
constexpr std::uint64_t fixed32 = 5;

constexpr std::uint64_t piece_tag = 1 * 8 + delimited;
constexpr std::uint64_t text_tag = 1 * 8 + delimited;
constexpr std::uint64_t score_tag = 2 * 8 + fixed32;
constexpr std::uint64_t type_tag = 3 * 8 + varint;
constexpr std::uint64_t normalizer_tag = 3 * 8 + delimited;
constexpr std::uint64_t space_prefix_tag = 3 * 8 + varint;

class Message {
public:
    Message(std::string_view bytes, const std::string& file) : rest_(bytes), file_(file) {}

    [[nodiscard]] bool has_more() const { return !rest_.empty(); }

    Field next() {
        Field field{take_varint()};
        switch (field.tag % 8) {
            case varint:
                field.number = take_varint();
                break;
            case fixed64:
                take(8);
                break;
            case delimited:
                field.bytes = take(take_varint());
                break;
            case fixed32:
                for (int shift = 0; shift < 32; shift += 8) {
                    field.number |= take_byte() << shift;
                }
                break;
            default:
                refuse("a field has an unknown wire type");
        }
        return field;
    }

    [[noreturn]] void refuse(std::string_view cause) const {
        throw Error(file_, fmt::format("not a valid SentencePiece model: {}", cause),
                    "download the file again, or move it away so that tokenizer.json is used");
    }

private:
    std::string_view take(std::uint64_t count) {
        if (count > rest_.size()) {
            refuse(fmt::format("a field needs {} bytes, but {} are left", count, rest_.size()));
        }
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    std::uint64_t take_byte() { return static_cast<unsigned char>(take(1).front()); }

    std::uint64_t take_varint() {
        std::uint64_t value = 0;
        for (int shift = 0; shift < 64; shift += 7) {
            const std::uint64_t byte = take_byte();
            value |= (byte & 0x7FU) << shift;
            if (byte < 0x80) {
                return value;
            }
        }
        refuse("a number is longer than 10 bytes");
    }

    std::string_view rest_;
    const std::string& file_;
};

Token read_piece(Message piece, std::size_t id) {
    Token token;
    auto type = static_cast<std::uint64_t>(TokenType::normal);
    while (piece.has_more()) {
        const Field field = piece.next();
        if (field.tag == text_tag) {
            token.text = field.bytes;
        } else if (field.tag == score_tag) {
            token.score = std::bit_cast<float>(static_cast<std::uint32_t>(field.number));
        } else if (field.tag == type_tag) {
            type = field.number;
        }
    }
    if (token.text.empty() || std::isnan(token.score) || type < 1 ||
        type > static_cast<std::uint64_t>(TokenType::byte)) {
        piece.refuse(fmt::format("piece {} has text \"{}\", score {} and type {}", id, token.text, token.score, type));
    }
    token.type = static_cast<TokenType>(type);
    // The runtime cuts user-defined tokens out of the raw text, where a piece's U+2581 is still a space.
    if (token.type == TokenType::user_defined) {
        token.type = TokenType::normal;
    }
    return token;
}

bool read_space_prefix(Message normalizer) {
    bool prefix = true;
    while (normalizer.has_more()) {
        if (const Field field = normalizer.next(); field.tag == space_prefix_tag) {
            prefix = field.number != 0;
        }
    }
    return prefix;
}

}  // namespace

Vocabulary read_sentencepiece(Folder& folder, std::uint32_t size) {
    const std::string file = (folder.path() / file_name).string();
    const std::string bytes = folder.read_bytes(file_name);
    if (!bytes.starts_with(static_cast<char>(piece_tag))) {
        folder.refuse_format(file_name, "a SentencePiece model");
    }
    Message model(bytes, file);
    Vocabulary vocabulary;
    while (model.has_more()) {
        const Field field = model.next();
        if (field.tag == piece_tag && vocabulary.tokens.size() < size) {
            vocabulary.tokens.push_back(read_piece(Message(field.bytes, file), vocabulary.tokens.size()));
        } else if (field.tag == normalizer_tag) {
            vocabulary.space_prefix = read_space_prefix(Message(field.bytes, file));
        }
    }
    vocabulary.tokens.resize(size);
    return vocabulary;
}

}  // namespace quantlane::checkpoint
