// The scales that the search for sums of ternary planes starts from.
//
// The best scales lie close together, so that their sums crowd near zero as the weights do. Local search does not
// find them from evenly spaced levels, so stored patterns of scales are scored instead, on |weight| / peak.
#pragma once

#include "quantizers/lanes/histogram.h"
#include "quantizers/search/plane_sums.h"

namespace quantlane::QUANTLANE_BACKEND {

template <int planes>
QUANTLANE_INLINE void find_bins(const Floats* weights, int count, Floats peak, Ints* bins) {
    constexpr float last = patterns::bin_count(planes) - 1.0F;
    const Floats per_bin = ratio(last, peak);
    for (int i = 0; i < count; ++i) {
        bins[i] = to_int(round(clamp(abs(weights[i]) * per_bin, 0.0F, last)));
    }
}

template <int planes>
QUANTLANE_NOINLINE void score_weight_by_weight(const PlaneGroup& group, const patterns::Table& table,
                                               const Floats& peak, Ints& pattern) {
    Ints bins[128];
    find_bins<planes>(group.weights, group.count, peak, bins);
    pattern = lightest_column(table.errors, bins, group.importance, group.count);
}

// This pays once a group has about as many weights as there are bins.
template <int planes>
QUANTLANE_NOINLINE void score_on_histogram(const PlaneGroup& group, const patterns::Table& table, const Floats& peak,
                                           Ints& pattern) {
    constexpr int bins = patterns::bin_count(planes);
    Histogram<bins, 256> histogram(group.importance);
    QUANTLANE_KEEP_LOOP
    for (int first = 0; first < 256; first += histogram_run) {
        Ints nearest_bins[histogram_run];
        find_bins<planes>(group.weights + first, histogram_run, peak, nearest_bins);
        histogram.add(first, nearest_bins);
    }

    constexpr int batch = decltype(histogram)::sums_in_registers;
    Best<1> best;
    for (int first = 0; first < patterns::count; first += batch) {
        Floats errors[batch] = {};
        QUANTLANE_KEEP_LOOP
        for (int first_bin = 0; first_bin < bins; first_bin += histogram.window) {
            histogram.open(first_bin);
            for (int place = 0; place < histogram.window; ++place) {
                add_multiples(histogram[place], table.errors[first_bin + place] + first, errors);
            }
        }
        QUANTLANE_UNROLL
        for (int k = 0; k < batch; ++k) {
            best.offer(errors[k], {static_cast<float>(first + k)});
        }
    }
    pattern = to_int(best.values[0]);
}

// The largest magnitude, and whether it and the next one are met so often that the weights must lie on few levels.
struct Peak {
    Floats size;
    Mask stands_out;
};

QUANTLANE_INLINE Peak peak_of(const PlaneGroup& group) {
    // The bits of magnitudes are in the same order as their values.
    Ints largest[4] = {0, 0, 0, 0};
    for (int first = 0; first < group.count; first += 32) {
        QUANTLANE_UNROLL
        for (int k = 0; k < 32; ++k) {
            Ints size = bits_of(group.weights[first + k]) & ~sign_bit;
            QUANTLANE_UNROLL
            for (Ints& held : largest) {
                const Ints lesser = min(held, size);
                held = max(held, size);
                size = lesser;
            }
        }
    }
    Ints steps = 0;
    for (int k = 0; k < 3; ++k) {
        steps = steps + select(largest[k + 1] < largest[k], Ints(1), Ints(0));
    }
    return {float_from_bits(largest[0]), 1 < steps};
}

// If the weights are sums of planes already, the peak is the sum of all scales, and each distance below it is a sum
// of each scale taken up to twice. So the least distance that the known scales do not explain is the next scale.
template <int planes>
QUANTLANE_INLINE void read_scales_off_levels(const PlaneGroup& group, Floats peak, Floats* scales) {
    const Floats tolerance = peak * 0x1p-8F;
    Floats explained[patterns::sum_count(planes - 1)];
    explained[0] = 0.0F;
    Floats rest = peak;
    for (int plane = planes - 1, known = 1; plane > 0; --plane, known *= 3) {
        Floats least = rest;
        for (int i = 0; i < group.count; ++i) {
            const Floats distance = peak - abs(group.weights[i]);
            Floats miss = distance;
            for (int k = 1; k < known; ++k) {
                miss = min(abs(distance - explained[k]), miss);
            }
            least = select(tolerance < miss, min(distance, least), least);
        }
        for (int k = known; k < 3 * known; ++k) {
            explained[k] = explained[k - known] + least;
        }
        scales[plane] = least;
        rest = rest - least;
    }
    scales[0] = rest;
}

template <int planes>
QUANTLANE_NOINLINE void try_own_levels(const PlaneGroup& group, const Peak& peak, Floats* scales) {
    Floats own[planes];
    read_scales_off_levels<planes>(group, peak.size, own);
    Ints codes[256 / codes_per_word];
    ScaleFit<planes> with_pattern;
    ScaleFit<planes> with_own;
    round_to_sums(group, scales, codes, with_pattern);
    round_to_sums(group, own, codes, with_own);
    const Mask better = with_own.error_at(own) < with_pattern.error_at(scales);
    for (int plane = 0; plane < planes; ++plane) {
        scales[plane] = select(peak.stands_out, scales[plane], select(better, own[plane], scales[plane]));
    }
}

template <int planes>
QUANTLANE_NOINLINE void find_start(const PlaneGroup& group, const patterns::Table* tables, Floats* scales) {
    const patterns::Table& table = tables[patterns::table_for(planes, group.count)];
    const Peak peak = peak_of(group);
    Ints pattern;
    if (group.count == 256) {
        score_on_histogram<planes>(group, table, peak.size, pattern);
    } else {
        score_weight_by_weight<planes>(group, table, peak.size, pattern);
    }
    for (int plane = 0; plane < planes; ++plane) {
        scales[plane] = gather(table.scales + plane, pattern * planes) * peak.size;
    }
    if constexpr (planes > 1) {
        if (first_false_lane(peak.stands_out) >= 0) {  // Only a short cut: no lane's result depends on it.
            try_own_levels<planes>(group, peak, scales);
        }
    }
}

}  // namespace quantlane::QUANTLANE_BACKEND
