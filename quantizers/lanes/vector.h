// Lanes on a Highway vector. lanes/scalar.h says what each operation means.
#pragma once

namespace quantlane::QUANTLANE_BACKEND {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using WordTag = hn::RebindToUnsigned<FloatTag>;
using ShortTag = hn::Rebind<std::uint16_t, FloatTag>;
using HalfTag = hn::Rebind<hwy::float16_t, FloatTag>;

inline constexpr int lane_count = hn::MaxLanes(FloatTag());

struct Mask {
    hn::Mask<FloatTag> raw;
};

struct Floats {
    hn::Vec<FloatTag> raw;
    Floats() = default;
    QUANTLANE_INLINE Floats(hn::Vec<FloatTag> vector) : raw(vector) {}
    QUANTLANE_INLINE Floats(float value) : raw(hn::Set(FloatTag(), value)) {}
};

struct Ints {
    hn::Vec<IntTag> raw;
    Ints() = default;
    QUANTLANE_INLINE Ints(hn::Vec<IntTag> vector) : raw(vector) {}
    QUANTLANE_INLINE Ints(int value) : raw(hn::Set(IntTag(), value)) {}
};

// clang-format off
QUANTLANE_INLINE hn::Vec<WordTag> as_words(Ints a) { return hn::BitCast(WordTag(), a.raw); }

QUANTLANE_INLINE Mask operator<(Floats a, Floats b) { return {hn::Lt(a.raw, b.raw)}; }
QUANTLANE_INLINE Mask operator<=(Floats a, Floats b) { return {hn::Le(a.raw, b.raw)}; }
QUANTLANE_INLINE Mask operator<(Ints a, Ints b) { return {hn::RebindMask(FloatTag(), hn::Lt(a.raw, b.raw))}; }
QUANTLANE_INLINE Mask operator==(Ints a, Ints b) { return {hn::RebindMask(FloatTag(), hn::Eq(a.raw, b.raw))}; }
QUANTLANE_INLINE Mask operator&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
QUANTLANE_INLINE Mask operator|(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
QUANTLANE_INLINE Floats select(Mask mask, Floats yes, Floats no) { return hn::IfThenElse(mask.raw, yes.raw, no.raw); }
QUANTLANE_INLINE Ints select(Mask mask, Ints yes, Ints no) {
    return hn::IfThenElse(hn::RebindMask(IntTag(), mask.raw), yes.raw, no.raw);
}

QUANTLANE_INLINE Floats operator+(Floats a, Floats b) { return hn::Add(a.raw, b.raw); }
QUANTLANE_INLINE Floats operator-(Floats a, Floats b) { return hn::Sub(a.raw, b.raw); }
QUANTLANE_INLINE Floats operator*(Floats a, Floats b) { return hn::Mul(a.raw, b.raw); }
QUANTLANE_INLINE Floats operator/(Floats a, Floats b) { return hn::Div(a.raw, b.raw); }
QUANTLANE_INLINE Floats operator-(Floats a) { return hn::Neg(a.raw); }
QUANTLANE_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
QUANTLANE_INLINE Floats sqrt(Floats a) { return hn::Sqrt(a.raw); }
QUANTLANE_INLINE Floats abs(Floats a) { return hn::Abs(a.raw); }
QUANTLANE_INLINE Floats round(Floats a) { return hn::Round(a.raw); }

#if HWY_ARCH_X86
QUANTLANE_INLINE Floats min(Floats a, Floats b) { return hn::Min(a.raw, b.raw); }
QUANTLANE_INLINE Floats max(Floats a, Floats b) { return hn::Max(a.raw, b.raw); }
#else
// NEON's own instructions treat signed zeros and NaN differently, and that would reach the stored scales.
QUANTLANE_INLINE Floats min(Floats a, Floats b) { return select(a < b, a, b); }
QUANTLANE_INLINE Floats max(Floats a, Floats b) { return select(b < a, a, b); }
#endif

QUANTLANE_INLINE Ints operator+(Ints a, Ints b) { return hn::Add(a.raw, b.raw); }
QUANTLANE_INLINE Ints operator-(Ints a, Ints b) { return hn::Sub(a.raw, b.raw); }
QUANTLANE_INLINE Ints operator*(Ints a, Ints b) { return hn::Mul(a.raw, b.raw); }
QUANTLANE_INLINE Ints operator&(Ints a, Ints b) { return hn::And(a.raw, b.raw); }
QUANTLANE_INLINE Ints operator|(Ints a, Ints b) { return hn::Or(a.raw, b.raw); }
QUANTLANE_INLINE Ints operator^(Ints a, Ints b) { return hn::Xor(a.raw, b.raw); }
QUANTLANE_INLINE Ints operator<<(Ints a, int bits) {
    return hn::BitCast(IntTag(), hn::ShiftLeftSame(as_words(a), bits));
}
QUANTLANE_INLINE Ints operator>>(Ints a, int bits) {
    return hn::BitCast(IntTag(), hn::ShiftRightSame(as_words(a), bits));
}
QUANTLANE_INLINE Ints min(Ints a, Ints b) { return hn::Min(a.raw, b.raw); }
QUANTLANE_INLINE Ints max(Ints a, Ints b) { return hn::Max(a.raw, b.raw); }

QUANTLANE_INLINE Floats to_float(Ints a) { return hn::ConvertTo(FloatTag(), a.raw); }
QUANTLANE_INLINE Floats float_from_bits(Ints bits) { return hn::BitCast(FloatTag(), bits.raw); }
QUANTLANE_INLINE Ints bits_of(Floats a) { return hn::BitCast(IntTag(), a.raw); }

QUANTLANE_INLINE Ints gather(const std::int32_t* table, Ints index) {
    return hn::GatherIndex(IntTag(), table, index.raw);
}
QUANTLANE_INLINE Floats gather(const float* table, Ints index) { return hn::GatherIndex(FloatTag(), table, index.raw); }
// clang-format on

// Highway's conversion also saturates, which takes three more instructions. Our whole numbers are below 2^22.
QUANTLANE_INLINE Ints to_int(Floats whole_number) {
    return bits_of(whole_number + 0x1.8p23F) - bits_of(0x1.8p23F);
}

template <int entries>
QUANTLANE_INLINE Floats look_up(const float* table, Ints index) {
    if constexpr (entries <= lane_count) {
        const Ints lane = lane_count == 16 ? index : index & (lane_count - 1);
        return hn::TableLookupLanes(hn::LoadU(FloatTag(), table), hn::IndicesFromVec(FloatTag(), lane.raw));
    } else {
        constexpr int half = entries / 2;
        return select((index & half) == 0, look_up<half>(table, index), look_up<half>(table + half, index));
    }
}

QUANTLANE_INLINE Floats look_up_8(const float* table, Ints index) {
    return look_up<8>(table, index);
}

QUANTLANE_INLINE Floats look_up_16(const float* table, Ints index) {
    return look_up<16>(table, index);
}

template <int count>
QUANTLANE_INLINE void add_multiples(Floats factor, const float* row, Floats (&sums)[count]) {
    QUANTLANE_UNROLL
    for (int k = 0; k < count; ++k) {
        sums[k] = mul_add(factor, row[k], sums[k]);
    }
}

// table[indices[i]] += values[i] for each i in turn, each lane in its own lane of the table. Scalar code is faster here
// than a gather and a scatter.
inline void add_at(Floats* table, const Ints* indices, const Floats* values, int count) {
    const auto* lane_indices = reinterpret_cast<const std::int32_t*>(indices);
    const auto* lane_values = reinterpret_cast<const float*>(values);
    for (std::ptrdiff_t first = 0; first < count * lane_count; first += lane_count) {
        QUANTLANE_UNROLL
        for (int lane = 0; lane < lane_count; ++lane) {
            std::int32_t index = 0;
            std::memcpy(&index, lane_indices + first + lane, sizeof index);
            reinterpret_cast<float*>(table + index)[lane] += lane_values[first + lane];
        }
    }
}

// Here alone a vector runs across columns, and the blocks take turns.
inline Ints lightest_column(const float (*table)[64], const Ints* rows, const Floats* factors, int count) {
    constexpr int vectors = 64 / lane_count;
    constexpr int blocks = std::max(8 / vectors, 1);  // Eight sums at once hide the latency.
    std::int32_t columns[lane_count];
    for (int first = 0; first < lane_count; first += blocks) {
        Floats sums[blocks * vectors];
        QUANTLANE_UNROLL
        for (Floats& sum : sums) {
            sum = 0.0F;
        }
        for (int i = 0; i < count; ++i) {
            QUANTLANE_UNROLL
            for (int block = 0; block < blocks; ++block) {
                std::int32_t row = 0;
                std::memcpy(&row, reinterpret_cast<const std::int32_t*>(rows + i) + first + block, sizeof row);
                const Floats factor = reinterpret_cast<const float*>(factors + i)[first + block];
                QUANTLANE_UNROLL
                for (int k = 0; k < vectors; ++k) {
                    Floats& sum = sums[block * vectors + k];
                    sum = mul_add(factor, hn::LoadU(FloatTag(), &table[row][k * lane_count]), sum);
                }
            }
        }
        QUANTLANE_UNROLL
        for (int block = 0; block < blocks; ++block) {
            Ints least = std::numeric_limits<int>::max();
            QUANTLANE_UNROLL
            for (int k = 0; k < vectors; ++k) {
                least = min(least, (bits_of(sums[block * vectors + k]) & ~63) | hn::Iota(IntTag(), k * lane_count));
            }
            columns[first + block] = hn::GetLane(hn::MinOfLanes(IntTag(), least.raw)) & 63;
        }
    }
    return hn::LoadU(IntTag(), columns);
}

// Every target that we build converts in hardware. Highway's software conversion would truncate.
QUANTLANE_INLINE Floats from_half(Ints half) {
    return hn::PromoteTo(FloatTag(), hn::BitCast(HalfTag(), hn::TruncateTo(ShortTag(), as_words(half))));
}

QUANTLANE_INLINE Ints to_half(Floats value) {
    return hn::PromoteTo(IntTag(), hn::BitCast(ShortTag(), hn::DemoteTo(HalfTag(), value.raw)));
}

// Memory is reached as bytes, since blocks and tensors promise no alignment.
template <class Tag>
QUANTLANE_INLINE hn::Vec<Tag> load_as(Tag tag, const std::byte* from) {
    const hn::Repartition<std::uint8_t, Tag> bytes;
    return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
}

template <class Tag>
QUANTLANE_INLINE void store_as(Tag /*tag*/, hn::Vec<Tag> vector, std::byte* to) {
    const hn::Repartition<std::uint8_t, Tag> bytes;
    hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
}

QUANTLANE_INLINE Ints load_32(const std::byte* from) {
    return load_as(IntTag(), from);
}

QUANTLANE_INLINE Ints load_16(const std::byte* from) {
    return hn::PromoteTo(IntTag(), load_as(ShortTag(), from));
}

QUANTLANE_INLINE Floats load_halves(const std::byte* from) {
    return hn::PromoteTo(FloatTag(), hn::BitCast(HalfTag(), load_as(ShortTag(), from)));
}

QUANTLANE_INLINE void store_32(Ints value, std::byte* to) {
    store_as(IntTag(), value.raw, to);
}

QUANTLANE_INLINE void store_16(Ints value, std::byte* to) {
    store_as(ShortTag(), hn::TruncateTo(ShortTag(), as_words(value)), to);
}

// 16 bytes from every fourth row, side by side.
template <class Tag>
QUANTLANE_INLINE hn::Vec<Tag> load_quads(Tag tag, const std::byte* const* rows, std::size_t offset) {
    constexpr std::size_t lanes = hn::MaxLanes(Tag());
    if constexpr (lanes == 4) {
        return load_as(tag, rows[0] + offset);
    } else {
        const hn::Half<Tag> half;
        return hn::Combine(tag, load_quads(half, rows + lanes / 2, offset), load_quads(half, rows, offset));
    }
}

template <class Tag>
QUANTLANE_INLINE void store_quads(Tag tag, hn::Vec<Tag> vector, std::byte* const* rows, std::size_t offset) {
    constexpr std::size_t lanes = hn::MaxLanes(Tag());
    if constexpr (lanes == 4) {
        store_as(tag, vector, rows[0] + offset);
    } else {
        const hn::Half<Tag> half;
        store_quads(half, hn::LowerHalf(half, vector), rows, offset);
        store_quads(half, hn::UpperHalf(half, vector), rows + lanes / 2, offset);
    }
}

// Transposes the 4 by 4 words in each 16 bytes of four vectors.
QUANTLANE_INLINE void transpose_quads(const Ints* in, Ints* out) {
    const IntTag tag;
    const auto even_low = hn::InterleaveLower(tag, in[0].raw, in[2].raw);
    const auto even_high = hn::InterleaveUpper(tag, in[0].raw, in[2].raw);
    const auto odd_low = hn::InterleaveLower(tag, in[1].raw, in[3].raw);
    const auto odd_high = hn::InterleaveUpper(tag, in[1].raw, in[3].raw);
    out[0] = hn::InterleaveLower(tag, even_low, odd_low);
    out[1] = hn::InterleaveUpper(tag, even_low, odd_low);
    out[2] = hn::InterleaveLower(tag, even_high, odd_high);
    out[3] = hn::InterleaveUpper(tag, even_high, odd_high);
}

QUANTLANE_INLINE void load_four_words(const std::byte* const* rows, std::size_t offset, Ints* words) {
    Ints quads[4];
    QUANTLANE_UNROLL
    for (int k = 0; k < 4; ++k) {
        quads[k] = load_quads(IntTag(), rows + k, offset);
    }
    transpose_quads(quads, words);
}

QUANTLANE_INLINE void store_four_words(const Ints* words, std::byte* const* rows, std::size_t offset) {
    Ints quads[4];
    transpose_quads(words, quads);
    QUANTLANE_UNROLL
    for (int k = 0; k < 4; ++k) {
        store_quads(IntTag(), quads[k].raw, rows + k, offset);
    }
}

QUANTLANE_INLINE int first_false_lane(Mask mask) {
    return static_cast<int>(hn::FindFirstTrue(FloatTag(), hn::Not(mask.raw)));
}

QUANTLANE_INLINE float sum_of_lanes(Floats a) {
    return hn::GetLane(hn::SumOfLanes(FloatTag(), a.raw));
}

QUANTLANE_INLINE Ints lane_numbers() {
    return hn::Iota(IntTag(), 0);
}

}  // namespace quantlane::QUANTLANE_BACKEND
