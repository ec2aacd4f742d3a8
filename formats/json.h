// Reads JSON from files that nobody vouches for. A value of the wrong kind is an Error that names its file and key.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace quantlane {

// One value of a document, or the absence of one. Views of its text last while any value of that document does.
class Json {
public:
    Json() = default;

    // `file` is for messages.
    static Json parse(std::string_view text, const std::filesystem::path& file);

    // False if absent or null.
    explicit operator bool() const;
    [[nodiscard]] bool is_string() const;
    [[nodiscard]] bool is_count() const;
    [[nodiscard]] bool is_array() const;
    [[nodiscard]] bool is_object() const;
    [[nodiscard]] bool equals(std::string_view string) const { return is_string() && text() == string; }

    // A member, found by linear search. Absent unless this is an object that has it. Of repeated keys, the last.
    Json operator[](std::string_view name) const;
    [[nodiscard]] Json otherwise(const Json& other) const { return *this || !other ? *this : other; }

    // The name of a member. Elements have their array's.
    [[nodiscard]] std::string_view key() const;

    [[nodiscard]] std::string_view text() const;
    [[nodiscard]] std::uint64_t count() const;
    [[nodiscard]] std::uint32_t count_between(std::uint32_t least, std::uint32_t most) const;
    [[nodiscard]] double real() const;
    [[nodiscard]] double real_or(double fallback) const { return *this ? real() : fallback; }
    [[nodiscard]] bool flag() const;
    [[nodiscard]] bool flag_or(bool fallback) const { return *this ? flag() : fallback; }

    // Over the elements of an array or the members of an object, in file order. An absent value has none.
    class Iterator;
    [[nodiscard]] Iterator begin() const;
    [[nodiscard]] Iterator end() const;

    // Throws "FILE: KEY `fault`".
    [[noreturn]] void refuse(std::string_view fault,
                             std::string_view remedy = "correct the file, or download it again") const;

private:
    enum class Kind : std::uint8_t;
    struct Node;
    struct Document;
    class Builder;
    static constexpr std::uint32_t absent = UINT32_MAX;

    [[nodiscard]] Kind kind() const;
    [[nodiscard]] const Node& node() const;
    void require(bool holds, std::string_view expected) const;

    std::shared_ptr<const Document> document_;
    std::uint32_t index_ = absent;
    std::string absent_key_;
};

class Json::Iterator {
public:
    const Json& operator*() const { return value_; }
    Iterator& operator++();
    bool operator==(const Iterator& other) const { return value_.index_ == other.value_.index_; }

private:
    friend Json;
    Json value_;
};

}  // namespace quantlane
