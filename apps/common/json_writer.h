#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace quantlane {

// Writes one JSON value, in order:
//     json.begin_object().field("name", name).key("tensors").begin_array();  ...  json.end().end().print();
// The text is printable ASCII whatever it is given. A byte that is not UTF-8 becomes U+FFFD; NaN and infinity, null.
class JsonWriter {
public:
    enum class Layout : std::uint8_t { indented, one_line };

    // Everything within a one-line container is on that line.
    JsonWriter& begin_object(Layout layout = Layout::indented) { return begin('{', '}', layout); }
    JsonWriter& begin_array(Layout layout = Layout::indented) { return begin('[', ']', layout); }
    JsonWriter& end();

    JsonWriter& key(std::string_view name);

    // Takes nullptr, bool, a number, a string, a path, an optional of one of these, or a range of them.
    template <class T>
    JsonWriter& value(const T& item) {
        if constexpr (std::is_null_pointer_v<T>) {
            return literal("null");
        } else if constexpr (std::same_as<T, bool>) {
            return literal(item ? "true" : "false");
        } else if constexpr (std::integral<T>) {
            return literal(std::to_string(item));
        } else if constexpr (std::floating_point<T>) {
            return real(item);
        } else if constexpr (std::convertible_to<const T&, std::string_view>) {
            return string(item);
        } else if constexpr (requires { item.native(); }) {
            return string(item.string());
        } else if constexpr (std::ranges::range<T>) {
            begin_array(Layout::one_line);
            for (const auto& element : item) {
                value(element);
            }
            return end();
        } else {
            return item ? value(*item) : value(nullptr);
        }
    }

    template <class T>
    JsonWriter& field(std::string_view name, const T& item) {
        return key(name).value(item);
    }

    // What has been written since the last print(). The end of the outermost container adds a line feed.
    [[nodiscard]] const std::string& text() const { return text_; }

    // Moves text() to standard output. It may be called at any point, to keep a long report out of memory.
    void print();

private:
    struct Container {
        char closer;
        Layout layout;
        bool empty = true;
    };

    JsonWriter& begin(char opener, char closer, Layout layout);
    JsonWriter& literal(std::string_view text);
    JsonWriter& real(float number);
    JsonWriter& real(double number);
    JsonWriter& string(std::string_view bytes);
    void start_item();
    void start_line();

    std::string text_;
    std::vector<Container> open_;
    bool after_key_ = false;
};

}  // namespace quantlane
