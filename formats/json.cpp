#include "formats/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <nlohmann/json.hpp>
#include <vector>

#include "formats/error.h"
#include "formats/json_input.h"

namespace quantlane {
namespace {

constexpr std::size_t most_json_values = 1U << 23;
constexpr std::size_t most_json_levels = 256;

// No fewer than the values inside the outermost one, and known before any memory is spent on them.
std::size_t count_separators(std::string_view text) {
    return std::ranges::count_if(text, [](char byte) { return byte == ',' || byte == '[' || byte == '{'; });
}

}  // namespace

enum class Json::Kind : std::uint8_t { null, flag, count, real, string, array, object };

// Values lie in file order, each followed by its descendants. A tokenizer has up to a million of them, and the
// library's own tree, with its allocation for each, would take most of the program's memory.
struct Json::Node {
    struct Text {
        std::uint32_t start = 0;
        std::uint32_t size = 0;
    };

    std::uint64_t bits;  // A bool, an integer, a double or a Text.
    Text key;
    std::uint32_t end;  // The index after the last descendant.
    Kind kind;
};

struct Json::Document {
    std::string file;
    std::deque<Node> nodes;
    std::string strings;

    [[nodiscard]] std::string_view view(Node::Text text) const {
        return std::string_view(strings).substr(text.start, text.size);
    }
};

class Json::Builder final : public nlohmann::json::json_sax_t {
public:
    Builder(Document& document, std::string_view text) : document_(document), text_(text), token_{&document.file} {}

    [[nodiscard]] JsonTokenLength& token() { return token_; }

    bool null() override { return add(Kind::null, 0); }
    bool boolean(bool value) override { return add(Kind::flag, value ? 1 : 0); }
    bool number_unsigned(number_unsigned_t value) override { return add(Kind::count, value); }
    bool number_integer(number_integer_t value) override { return number_float(static_cast<double>(value), {}); }
    bool number_float(double value, const std::string& /*spelling*/) override {
        return add(Kind::real, std::bit_cast<std::uint64_t>(value));
    }
    bool string(std::string& value) override { return add(Kind::string, std::bit_cast<std::uint64_t>(store(value))); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool key(std::string& name) override {
        key_ = store(name);
        return true;
    }
    bool start_object(std::size_t /*members*/) override { return open(Kind::object); }
    bool start_array(std::size_t /*elements*/) override { return open(Kind::array); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }
    bool parse_error(std::size_t position, const std::string& /*token*/,
                     const nlohmann::json::exception& /*error*/) override {
        throw Error(
            document_.file,
            fmt::format("the JSON is malformed or cut short at byte {}", Unindented::byte_number(text_, position)),
            correct_the_json);
    }

private:
    Node::Text store(std::string_view text) {
        const auto start = static_cast<std::uint32_t>(document_.strings.size());
        document_.strings += text;
        token_.bytes = 0;
        return {start, static_cast<std::uint32_t>(text.size())};
    }

    bool add(Kind kind, std::uint64_t bits) {
        token_.bytes = kind == Kind::count || kind == Kind::real ? 0 : token_.bytes;
        document_.nodes.push_back({bits, key_, ++count_, kind});
        return true;
    }

    bool open(Kind kind) {
        if (open_.size() == most_json_levels) {
            throw Error(document_.file, fmt::format("the JSON nests deeper than the limit of {}", most_json_levels),
                        correct_the_json);
        }
        open_.push_back(count_);
        return add(kind, 0);
    }

    bool close() {
        Node& parent = document_.nodes[open_.back()];
        open_.pop_back();
        parent.end = count_;
        key_ = parent.key;
        return true;
    }

    Document& document_;
    std::string_view text_;
    JsonTokenLength token_;
    std::vector<std::uint32_t> open_;
    Node::Text key_;
    std::uint32_t count_ = 0;
};

Json Json::parse(std::string_view text, const std::filesystem::path& file) {
    if (text.size() > most_json_values && count_separators(text) > most_json_values) {
        throw Error(file.string(),
                    fmt::format("the JSON has more commas and opening brackets than the limit of {}", most_json_values),
                    correct_the_json);
    }
    auto document = std::make_shared<Document>();
    document->file = file.string();
    document->strings.reserve(text.size());  // Pages that stay unused cost nothing.
    Builder builder(*document, text);
    nlohmann::json::sax_parse(Unindented(text, 0, &builder.token()), Unindented(text, text.size()), &builder);
    Json root;
    root.document_ = std::move(document);
    root.index_ = 0;
    root.require(root.is_object(), "a JSON object");
    return root;
}

const Json::Node& Json::node() const {
    return document_->nodes[index_];
}

Json::Kind Json::kind() const {
    return index_ == absent ? Kind::null : node().kind;
}

Json::operator bool() const {
    return kind() != Kind::null;
}

bool Json::is_string() const {
    return kind() == Kind::string;
}

bool Json::is_count() const {
    return kind() == Kind::count;
}

bool Json::is_array() const {
    return kind() == Kind::array;
}

bool Json::is_object() const {
    return kind() == Kind::object;
}

Json Json::operator[](std::string_view name) const {
    Json found;
    found.document_ = document_;
    if (is_object()) {
        for (const Json& member : *this) {
            if (member.key() == name) {
                found.index_ = member.index_;
            }
        }
    }
    if (found.index_ == absent) {
        found.absent_key_ = name;
    }
    return found;
}

std::string_view Json::key() const {
    return index_ == absent ? absent_key_ : document_->view(node().key);
}

std::string_view Json::text() const {
    require(is_string(), "a string");
    return document_->view(std::bit_cast<Node::Text>(node().bits));
}

std::uint64_t Json::count() const {
    require(is_count(), "a whole number of at least 0");
    return node().bits;
}

std::uint32_t Json::count_between(std::uint32_t least, std::uint32_t most) const {
    const std::uint64_t value = count();
    if (value < least || value > most) {
        refuse(fmt::format("is {}, but must be from {} to {}", value, least, most));
    }
    return static_cast<std::uint32_t>(value);
}

double Json::real() const {
    if (is_count()) {
        return static_cast<double>(count());
    }
    require(kind() == Kind::real, "a number");
    return std::bit_cast<double>(node().bits);
}

bool Json::flag() const {
    require(kind() == Kind::flag, "true or false");
    return node().bits != 0;
}

Json::Iterator Json::begin() const {
    Iterator first;
    if (*this) {
        require(is_array() || is_object(), "a list or an object");
        first.value_.document_ = document_;
        first.value_.index_ = index_ + 1;
    }
    return first;
}

Json::Iterator Json::end() const {
    Iterator last;
    last.value_.index_ = *this ? node().end : absent;
    return last;
}

Json::Iterator& Json::Iterator::operator++() {
    value_.index_ = value_.node().end;
    return *this;
}

void Json::require(bool holds, std::string_view expected) const {
    if (!holds) {
        refuse(*this || index_ == 0 ? fmt::format("must be {}", expected) : "is missing");
    }
}

void Json::refuse(std::string_view fault, std::string_view remedy) const {
    const std::string subject = index_ == 0 ? "the content" : fmt::format("\"{}\"", key());
    throw Error(document_ ? document_->file : "JSON", fmt::format("{} {}", subject, fault), remedy);
}

}  // namespace quantlane
