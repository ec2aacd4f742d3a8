// Decodes with neighbouring weights in the lanes, which spares a tile's two transposes.
//
// Where neighbouring codes lie in neighbouring bytes, a lane sees a smaller block: every word of the scales, and every
// lane_count-th byte of the codes. That is one more layout, so the format's own rule decodes it.
#include "formats/portable.h"

// Such a block is short enough to unroll whole, and its words then stay in registers.
#undef QUANTLANE_KEEP_LOOP
#define QUANTLANE_KEEP_LOOP QUANTLANE_UNROLL

#include "quantizers/cpu/across.h"
#include "quantizers/lanes/bytes.h"

namespace quantlane::QUANTLANE_BACKEND {
namespace {

// Whether each vector's worth of elements has the same bits of consecutive bytes.
[[maybe_unused]] constexpr bool is_bytewise(Strip strip) {
    const bool whole_bytes = strip.width == 8 && strip.inner_count == 1 && strip.outer_stride == 8;
    return strip.width == 0 || whole_bytes || (strip.inner_stride == 8 && strip.inner_count % lane_count == 0);
}

// The strip as one lane sees it, with each of its bytes in a word from word `first` on.
[[maybe_unused]] constexpr Strip widened(Strip strip, int first) {
    const int run = strip.width == 8 ? 1 : strip.inner_count / lane_count;
    return strip.width == 0 ? strip : Strip{32 * first, strip.width, run, 32, 8 / strip.width, strip.width, 32 * run};
}

// Checks the above as each back end is compiled, also those that the building machine cannot run.
template <Strip strip>
constexpr bool widens_correctly(int elements) {
    for (int i = 0; i < elements && strip.width > 0; ++i) {
        const unsigned seen = bit_position<widened(strip, 0)>(i / lane_count);
        if (bit_position<strip>(i) != strip.start + 8 * (seen / 32 * lane_count + i % lane_count) + seen % 32) {
            return false;
        }
    }
    return strip.start % 8 == 0;
}

template <class Format, Field stored, int planes>
struct OneLane : Format {
    static constexpr TensorType type{Format::type.name, Format::type.id, Format::type.block_weights / lane_count, 0};
    static constexpr int group = Format::group / lane_count;

    static constexpr int low_words = planes * type.block_weights * stored.low.width / 8;
    static constexpr int high_words = planes * type.block_weights * stored.high.width / 8;
    static constexpr int first_low = (Format::type.block_bytes + 3) / 4;
    static constexpr int word_count = first_low + low_words + high_words;
    static constexpr Field codes{widened(stored.low, first_low), widened(stored.high, first_low + low_words),
                                 stored.zero, stored.twos_complement};
    static_assert(widens_correctly<stored.low>(planes * Format::type.block_weights) &&
                  widens_correctly<stored.high>(planes * Format::type.block_weights));

    QUANTLANE_INLINE static Ints read_trit(const Ints* words, int index) { return read_field<codes>(words, index); }

    QUANTLANE_INLINE static void load(const std::byte* block, Ints* words) {
#pragma GCC unroll 128
        for (int word = 0; word < first_low; ++word) {
            if (!covers(stored.low, low_words, word) && !covers(stored.high, high_words, word)) {
                int bits = 0;
                std::memcpy(&bits, block + 4 * word, std::min(4, Format::type.block_bytes - 4 * word));
                words[word] = bits;
            }
        }
        QUANTLANE_UNROLL
        for (int word = 0; word < low_words; ++word) {
            words[first_low + word] = load_8(block + stored.low.start / 8 + word * lane_count);
        }
        QUANTLANE_UNROLL
        for (int word = 0; word < high_words; ++word) {
            words[first_low + low_words + word] = load_8(block + stored.high.start / 8 + word * lane_count);
        }
    }

private:
    QUANTLANE_INLINE static constexpr bool covers(Strip strip, int vectors, int word) {
        return strip.start <= 32 * word && 32 * (word + 1) <= strip.start + 8 * lane_count * vectors;
    }
};

template <class Format>
constexpr auto powers_by_weight() {
    std::array<int, Format::type.block_weights> powers{};
    for (int i = 0; i < Format::type.block_weights; ++i) {
        powers[i] = Format::powers_of_three[Format::place_of(i).digit];
    }
    return powers;
}

// Trits in fractions as one lane sees them: a word with the byte of each of its weights, and then the scale.
template <class Format>
struct OneLaneOfFractions : Format {
    static constexpr TensorType type{Format::type.name, Format::type.id, Format::type.block_weights / lane_count, 0};
    static constexpr int group = Format::group / lane_count;
    static constexpr int word_count = type.block_weights + 1;
    static constexpr Field scales = halves_at(4 * type.block_weights);
    static constexpr auto powers = powers_by_weight<Format>();

    QUANTLANE_INLINE static Ints read_trit(const Ints* words, int index) {
        return Format::trit_of(words[index], load_32(reinterpret_cast<const std::byte*>(&powers[index * lane_count])));
    }

    QUANTLANE_INLINE static void load(const std::byte* block, Ints* words) {
        constexpr int last_four = Format::fraction_count - 4;  // A vector may be wider, so these are repeated.
        std::byte repeated[16];
        for (int i = 0; i < 16; i += 4) {
            std::memcpy(repeated + i, block + last_four, 4);
        }
        QUANTLANE_UNROLL
        for (int word = 0; word < type.block_weights; ++word) {
            const int byte = Format::place_of(word * lane_count).byte;
            words[word] = load_8(byte < last_four ? block + byte : repeated + (byte - last_four));
        }
        std::uint16_t scale = 0;
        std::memcpy(&scale, block + Format::scales.low.start / 8, sizeof scale);
        words[type.block_weights] = scale;
    }
};

// The layout that one lane sees, or nullptr if there is none.
template <class Format>
constexpr auto one_lane_of() {
    // NOLINTNEXTLINE(bugprone-branch-clone): the conditions after this one would not compile.
    if constexpr (lane_count == 1 || !requires { requires Format::group % lane_count == 0; }) {
        return nullptr;
    } else if constexpr (std::derived_from<Format, blocks::Symmetric> || std::derived_from<Format, blocks::Affine>) {
        if constexpr (is_bytewise(Format::codes.low) && is_bytewise(Format::codes.high)) {
            return OneLane<Format, Format::codes, 1>();
        } else {
            return nullptr;
        }
    } else if constexpr (requires { Format::trits; }) {
        if constexpr (is_bytewise(Format::trits.low)) {
            return OneLane<Format, Format::trits, Format::planes>();
        } else {
            return nullptr;
        }
    } else if constexpr (std::same_as<Format, blocks::TQ1_0>) {
        return OneLaneOfFractions<Format>();
    } else {
        return nullptr;
    }
}

// Stands for an array of vectors, in memory that need not be aligned.
struct StoredVectors {
    std::byte* bytes;

    QUANTLANE_INLINE StoredVectors operator[](std::ptrdiff_t index) const { return {bytes + index * sizeof(Floats)}; }
    // NOLINTNEXTLINE(misc-unconventional-assign-operator): it stores.
    QUANTLANE_INLINE void operator=(Floats value) const { store_32(bits_of(value), bytes); }
};

template <class Format, class Layout>
void decode_across(const std::byte* __restrict blocks, std::span<float> weights) {
    for (std::size_t first = 0; first < weights.size(); first += Format::type.block_weights) {
        Ints words[Layout::word_count];
        Layout::load(blocks, words);
        blocks::decode_block<Layout>(words, StoredVectors{reinterpret_cast<std::byte*>(&weights[first])});
        blocks += Format::type.block_bytes;
    }
}

template <class Format, class Layout = decltype(one_lane_of<Format>())>
constexpr RunDecoder across_decoder_of() {
    if constexpr (std::is_null_pointer_v<Layout>) {
        return nullptr;
    } else {
        return &decode_across<Format, Layout>;
    }
}

template <class... Formats>
constexpr auto across_decoders_of(FormatList<Formats...> /*registry*/) {
    return std::array{across_decoder_of<Formats>()...};
}

}  // namespace

constinit const std::array<RunDecoder, tensor_types.size()> across_decoders = across_decoders_of(blocks::All());

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
