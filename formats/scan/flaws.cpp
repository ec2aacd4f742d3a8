#include "formats/scan/flaws.h"

#include <bit>
#include <cmath>

#include "formats/scan/words.h"

namespace quantlane {
namespace {

constexpr std::uint16_t half_exponent = 0x7c00;

template <class Bits>
Bits load_bits(const std::byte* from) {
    Bits bits = 0;
    std::memcpy(&bits, from, sizeof bits);
    return bits;
}

constexpr bool is_special_half(int bits) {
    return (bits & half_exponent) == half_exponent;
}

// The bits that are all set in a value that is not finite.
template <class Format>
constexpr auto special_bits() {
    if constexpr (std::same_as<Format, blocks::F8_E4M3>) {
        return std::uint8_t{0x7f};
    } else if constexpr (std::same_as<Format, blocks::F16>) {
        return half_exponent;
    } else if constexpr (std::same_as<Format, blocks::BF16>) {
        return std::uint16_t{0x7f80};
    } else if constexpr (std::same_as<Format, blocks::F32>) {
        return std::uint32_t{0x7f80'0000};
    } else {
        static_assert(std::same_as<Format, blocks::F64>);
        return std::uint64_t{0x7ff0'0000'0000'0000};
    }
}

// Without an early exit, so that it is vectorised.
template <class Bits, class Test>
bool any_element(const std::byte* from, std::size_t count, Test test) {
    Bits found = 0;
#pragma omp simd reduction(| : found)
    for (std::size_t i = 0; i < count; ++i) {
        found |= test(load_bits<Bits>(from + i * sizeof(Bits))) ? Bits{1} : Bits{0};
    }
    return found != 0;
}

template <class Format>
bool any_special_value(const std::byte* values, std::size_t count) {
    using Bits = decltype(special_bits<Format>());
    return any_element<Bits>(values, count,
                             [](Bits bits) { return (bits & special_bits<Format>()) == special_bits<Format>(); });
}

template <class Format>
bool has_special_scale(const BlockWords<Format>& words) {
    bool special = false;
    if constexpr (requires { Format::planes; }) {
        for (int plane = 0; plane < Format::planes; ++plane) {
            special |= is_special_half(words.template read<Format::scales>(plane));
        }
    } else if constexpr (requires { Format::scale; }) {
        special = is_special_half(words.scale_bits());
    } else if constexpr (!requires { Format::scale_bytes; }) {
        special = !std::isfinite(std::bit_cast<float>(*words.data()) * lowest_value<Format::codes>);
    }
    if constexpr (requires { Format::offset; }) {
        special |= is_special_half(words.template read<Format::offset>());
    }
    return special;
}

template <class Format>
bool has_illegal_code([[maybe_unused]] const BlockWords<Format>& words, [[maybe_unused]] const std::byte* block) {
    bool illegal = false;
    if constexpr (requires { Format::trits; }) {
        static_assert(Format::trits.low.start == 0 && Format::trits.low.width == 2);
        std::uint64_t both_bits = 0;
        for (int i = 0; i < Format::planes * Format::type.block_weights / 32; ++i) {
            const auto pairs = load_bits<std::uint64_t>(block + 8 * i);
            both_bits |= pairs & (pairs >> 1);
        }
        illegal = (both_bits & 0x5555'5555'5555'5555) != 0;
    } else if constexpr (requires { Format::fractions; }) {
        // A legal byte is 256 N / 243 rounded up, so 243 times it passes a multiple of 256 by less than 243.
        illegal = any_element<std::uint8_t>(block, Format::fraction_count, [](std::uint8_t byte) {
            return static_cast<std::uint8_t>(byte * 243) >= 243;
        });
    } else if constexpr (requires { Format::scale_bytes; }) {
        for (int group = 0; group < Format::type.block_weights / Format::group; ++group) {
            illegal |= words.template read<Format::scale_bytes>(group) > Format::highest_scale_byte;
        }
    }
    return illegal;
}

template <class Format>
bool has_unsafe_code([[maybe_unused]] const std::byte* block) {
    if constexpr (requires { Format::lowest_code; }) {
        static_assert(Format::codes.twos_complement && Format::lowest_code == -127);
        return any_element<std::uint8_t>(block + Format::codes.low.start / 8, Format::type.block_weights,
                                         [](std::uint8_t code) { return code == 0x80; });
    } else {
        return false;
    }
}

template <class Format>
Flaw flaw_of(const std::byte* block) {
    if constexpr (Format::type.is_quantized()) {
        const BlockWords<Format> words(block);
        if (has_special_scale(words)) {
            return Flaw::not_finite;
        }
        if (has_illegal_code(words, block)) {
            return Flaw::illegal_code;
        }
        return has_unsafe_code<Format>(block) ? Flaw::unsafe_code : Flaw::none;
    } else {
        return any_special_value<Format>(block, 1) ? Flaw::not_finite : Flaw::none;
    }
}

template <class Format>
void count_flaws_as([[maybe_unused]] std::span<const std::byte> blocks, [[maybe_unused]] std::uint64_t first_block,
                    [[maybe_unused]] FlawCounts& counts) {
    if constexpr (Format::type.kind != TypeKind::integer) {
        const std::size_t count = blocks.size() / Format::type.block_bytes;
        if constexpr (!Format::type.is_quantized()) {
            if (!any_special_value<Format>(blocks.data(), count)) {
                return;
            }
        }
        for (std::size_t i = 0; i < count; ++i) {
            if (const Flaw flaw = flaw_of<Format>(blocks.data() + i * Format::type.block_bytes); flaw != Flaw::none) {
                counts[static_cast<std::size_t>(flaw)].add({1, first_block + i});
            }
        }
    }
}

template <class... Formats>
constexpr auto flaw_counters(FormatList<Formats...> /*registry*/) {
    return std::array{&count_flaws_as<Formats>...};
}

}  // namespace

void count_flaws(const TensorType& type, std::span<const std::byte> blocks, std::uint64_t first_block,
                 FlawCounts& counts) {
    static constexpr auto counters = flaw_counters(blocks::All());
    counters.at(place_of(type))(blocks, first_block, counts);
}

}  // namespace quantlane
