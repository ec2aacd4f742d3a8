#include "lib/plan/key_overrides.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "lib/common/text.h"
#include "lib/plan/settings.h"

namespace quantlane {
namespace {

constexpr std::uint32_t widest_alignment = 1U << 24;

template <class Number>
bool set_number(Metadata& metadata, std::string_view key, std::string_view text) {
    const auto number = parse_number<Number>(text.substr(text.starts_with('+') ? 1 : 0));
    if (!number || !std::isfinite(static_cast<double>(*number))) {
        return false;
    }
    metadata.set(key, *number);
    return true;
}

// Sets nothing unless `value` is of that kind.
bool set_value(Metadata& metadata, std::string_view key, std::string_view kind, std::string_view value) {
    if (kind == "INT") {
        // Runtimes expect the first of these for nearly every key.
        return set_number<std::uint32_t>(metadata, key, value) || set_number<std::int32_t>(metadata, key, value) ||
               set_number<std::uint64_t>(metadata, key, value) || set_number<std::int64_t>(metadata, key, value);
    }
    if (kind == "FLOAT") {
        return set_number<float>(metadata, key, value);
    }
    if (kind == "STR") {
        metadata.set(key, value);
    } else if (const std::string word = upper_case(value); kind == "BOOL" && (word == "TRUE" || word == "FALSE")) {
        metadata.set(key, word == "TRUE");
    }
    return metadata.contains(key);
}

}  // namespace

KeyOverride parse_key_override(std::string_view text) {
    const std::string subject = fmt::format("--override-kv {}", text);
    const std::size_t equals = text.find('=');
    const std::size_t colon = text.find(':', equals);
    const std::string_view key = text.substr(0, equals);
    Metadata one;
    if (key.empty() || colon == std::string_view::npos ||
        !set_value(one, key, upper_case(text.substr(equals + 1, colon - equals - 1)), text.substr(colon + 1))) {
        throw Error(subject, "this is not KEY=KIND:VALUE with a value of that kind",
                    "write KEY=int:42, KEY=float:0.5, KEY=bool:true or KEY=str:text");
    }
    if (key.starts_with("split.") || key.starts_with(own_key_prefix)) {
        throw Error(subject, "this key describes the file itself, and is always set to match", "leave the option out");
    }
    if (const std::uint32_t alignment = one.get<std::uint32_t>(key).value_or(0);
        key == keys::alignment && (alignment < 8 || alignment > widest_alignment || !std::has_single_bit(alignment))) {
        throw Error(subject, "runtimes cannot read a file with this alignment",
                    fmt::format("give int: and a power of two from 8 to {}", widest_alignment));
    }
    return {std::string(text), one.entries().front()};
}

Metadata as_metadata(std::span<const KeyOverride> overrides) {
    Metadata metadata;
    for (const KeyOverride& each : overrides) {
        metadata.erase(each.entry.key);
        metadata.set(each.entry);
    }
    return metadata;
}

}  // namespace quantlane
