// The product of one vector's worth of weights and activations.
//
// Rows are taken in chunks of 256 weights. A plane of a chunk is 16 lanes, and a lane is 16 trits: four bytes of four
// bit pairs. A slice is as many of those lanes as a vector has. Activations are put in the order of the trits once,
// so that the weights need only a shift and a mask.
#pragma once

#include "quantizers/lanes/bytes.h"

#include "formats/blocks/symmetric.h"
#include "formats/blocks/ternary.h"

namespace quantlane::QUANTLANE_BACKEND {

inline constexpr int chunk_weights = 256;
inline constexpr int chunk_lanes = 16;
inline constexpr int chunk_slices = chunk_lanes / lane_count;

// `Plane` is the weights' format with one plane. With K planes, each field starts K times as far in.
// The allocator is compiled without our instructions, so it must be told how vectors are aligned.
template <class Plane, class Activations>
struct alignas(64) Slice {
    static constexpr int block_lanes = Plane::type.block_weights / 16;
    // A lane's bit pairs lie in four runs of 32 weights. Otherwise it holds 16 neighbours.
    static constexpr bool interleaved = Plane::trits.low.inner_count > 1;
    static constexpr bool scale_per_run = Activations::group == 32;
    // The sums that a lane must keep apart, because their scales differ.
    static constexpr int sums = interleaved && (scale_per_run || blocks::HasGroupScales<Plane>) ? 4 : 1;
    static constexpr int pairs_per_sum = 4 / sums;
    static constexpr std::size_t run_bytes = scale_per_run ? Activations::type.block_bytes : 32;

    Ints codes[4];       // For each bit pair.
    Ints offsets[sums];  // A trit is stored plus one, so a sum starts from minus its activations.
    Floats scales[sums];

    // `first` is the slice's first lane within the chunk.
    QUANTLANE_INLINE void load(const std::byte* chunk, int first) {
        load_codes(chunk + Activations::codes.low.start / 8, first);
        const Ints ones[4] = {0x01010101, 0x01010101, 0x01010101, 0x01010101};
        QUANTLANE_UNROLL
        for (int sum = 0; sum < sums; ++sum) {
            offsets[sum] = 0 - dot_bytes<pairs_per_sum>(ones, codes + sum, 0);
            if constexpr (!scale_per_run) {
                scales[sum] = float_from_bits(spread_words<chunk_lanes>(chunk, 0, first));
            } else if constexpr (interleaved) {
                scales[sum] = spread_halves<8>(chunk + sum * run_bytes, 4 * run_bytes, first);
            } else {
                scales[sum] = spread_halves<2>(chunk, run_bytes, first);
            }
        }
    }

    // Adds a chunk of weights times each of `batch` slices to its total. Nothing is fused, since WebAssembly and old
    // CPUs would have to do that in software.
    template <int batch>
    QUANTLANE_INLINE static void add_products(const std::byte* chunk, int planes, int first, const Slice* slices,
                                              Floats* totals) {
        const std::size_t stride = std::size_t{Plane::type.block_bytes} * planes;
        Floats parts[batch];
        QUANTLANE_UNROLL
        for (std::ptrdiff_t plane = 0; plane < 4; ++plane) {
            if (plane > 0 && plane == planes) {
                break;
            }
            const Ints bytes = load_pieces<block_lanes>(chunk + 4 * block_lanes * plane, stride, first);
            const Ints pairs[4] = {bytes & 0x03030303, (bytes >> 2) & 0x03030303, (bytes >> 4) & 0x03030303,
                                   (bytes >> 6) & 0x03030303};
            const Floats scale =
                spread_halves<block_lanes>(chunk + Plane::scales.low.start / 8 * planes + 2 * plane, stride, first);
            Ints group_scales = 0;
            if constexpr (blocks::HasGroupScales<Plane>) {
                group_scales =
                    spread_words<8>(chunk + Plane::group_scales.low.start / 8 * planes + 6 * plane, 3, first);
            }
            QUANTLANE_UNROLL
            for (int row = 0; row < batch; ++row) {
                const Floats term = scale * slices[row].times_plane(pairs, group_scales);
                parts[row] = plane == 0 ? term : parts[row] + term;
            }
        }
        QUANTLANE_UNROLL
        for (int row = 0; row < batch; ++row) {
            totals[row] = totals[row] + (sums == 1 ? parts[row] * slices[row].scales[0] : parts[row]);
        }
    }

private:
    QUANTLANE_INLINE void load_codes(const std::byte* from, int first) {
        if constexpr (interleaved) {
            QUANTLANE_UNROLL
            for (int pair = 0; pair < 4; ++pair) {
                codes[pair] = load_pieces<8>(from + pair * run_bytes, 4 * run_bytes, first);
            }
        } else {
            const std::byte* starts[lane_count];
            QUANTLANE_UNROLL
            for (int lane = 0; lane < lane_count; ++lane) {
                starts[lane] = piece_of<2>(from, run_bytes, first + lane) + (first + lane) % 2 * 16;
            }
            load_four_words(starts, 0, codes);
            // Byte p of word j belongs at byte j of pair p.
            swap_bits(codes[0], codes[1], 8, 0x00ff00ff);
            swap_bits(codes[2], codes[3], 8, 0x00ff00ff);
            swap_bits(codes[0], codes[2], 16, 0xffff);
            swap_bits(codes[1], codes[3], 16, 0xffff);
        }
    }

    // Exchanges the bits of `b` under `mask` with those of `a` that lie `shift` higher.
    QUANTLANE_INLINE static void swap_bits(Ints& a, Ints& b, int shift, int mask) {
        const Ints difference = ((a >> shift) ^ b) & mask;
        a = a ^ (difference << shift);
        b = b ^ difference;
    }

    // With one sum, its scale is left for the caller, who applies it once to all planes.
    [[nodiscard]] QUANTLANE_INLINE Floats times_plane(const Ints* pairs, Ints group_scales) const {
        if constexpr (sums == 1) {
            return to_float(dot_bytes<4>(pairs, codes, offsets[0]));
        } else {
            Floats terms[4];
            QUANTLANE_UNROLL
            for (int pair = 0; pair < 4; ++pair) {
                Ints sum = dot_bytes<1>(pairs + pair, codes + pair, offsets[pair]);
                if constexpr (blocks::HasGroupScales<Plane>) {
                    sum = sum * ((group_scales >> (6 * pair)) & 63);
                }
                terms[pair] = to_float(sum) * scales[pair];
            }
            return (terms[0] + terms[1]) + (terms[2] + terms[3]);
        }
    }
};

}  // namespace quantlane::QUANTLANE_BACKEND
