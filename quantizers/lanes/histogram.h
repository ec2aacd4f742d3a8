// Each lane's sums of values by bin. Add the values in runs of 32, then open each window of bins and read it.
#pragma once

#include "quantizers/lanes/lanes.h"

namespace quantlane::QUANTLANE_BACKEND {

inline constexpr int histogram_run = 32;

#ifdef HWY_BASELINE_TARGETS

template <int bin_count, int value_count>
class Histogram {
public:
    static constexpr int window = bin_count;
    static constexpr int sums_in_registers = 8;

    QUANTLANE_INLINE explicit Histogram(const Floats* values) : values_(values) {
        for (Floats& sum : sums_) {
            sum = 0.0F;
        }
    }

    QUANTLANE_INLINE void add(int first, const Ints* bins) { add_at(sums_, bins, values_ + first, histogram_run); }
    QUANTLANE_INLINE void open(int /*first_bin*/) {}
    QUANTLANE_INLINE Floats operator[](int place) const { return sums_[place]; }

private:
    Floats sums_[bin_count];
    const Floats* values_;
};

#else

// A GPU's threads can scatter quickly only in shared memory, which has room for few bins. So this keeps each value's
// bin, and sums one window at a time.
template <int bin_count, int value_count>
class Histogram {
    static constexpr int bin_bits = bin_count > 256 ? 16 : 8;
    static constexpr int per_word = 32 / bin_bits;

public:
    static constexpr int window = 64;
    static constexpr int sums_in_registers = 64;

    QUANTLANE_INLINE explicit Histogram(const Floats* values) : values_(values) {}

    QUANTLANE_INLINE void add(int first, const Ints* bins) {
        QUANTLANE_UNROLL
        for (int word = 0; word < histogram_run / per_word; ++word) {
            Ints packed = 0;
            QUANTLANE_UNROLL
            for (int k = 0; k < per_word; ++k) {
                packed = packed | (bins[word * per_word + k] << (k * bin_bits));
            }
            bins_[first / per_word + word] = packed;
        }
    }

    QUANTLANE_INLINE void open(int first_bin) {
        for (int place = 0; place <= window; ++place) {
            sum_at(place) = 0;
        }
        QUANTLANE_KEEP_LOOP
        for (int run = 0; run < value_count / histogram_run; ++run) {
            unsigned places[histogram_run];
            float values[histogram_run];
            QUANTLANE_UNROLL
            for (int k = 0; k < histogram_run; ++k) {
                const Ints packed = bins_[run * (histogram_run / per_word) + k / per_word];
                const Ints place = ((packed >> (k % per_word * bin_bits)) & ((1 << bin_bits) - 1)) - first_bin;
                places[k] = place.raw < window ? place.raw : window;  // The last place takes the other windows' values.
                values[k] = values_[run * histogram_run + k].raw;
            }
            QUANTLANE_UNROLL
            for (int k = 0; k < histogram_run; ++k) {
                sum_at(places[k]) += values[k];
            }
        }
    }

    QUANTLANE_INLINE Floats operator[](int place) { return sum_at(place); }

private:
#ifdef __CUDACC__
    QUANTLANE_INLINE static float& sum_at(unsigned place) {
        __shared__ float sums[window + 1][32];  // A team is one warp.
        return sums[place][threadIdx.x];
    }
#else
    QUANTLANE_INLINE float& sum_at(unsigned place) {
        return sums_[place];
    }

    float sums_[window + 1];
#endif
    Ints bins_[value_count / per_word];
    const Floats* values_;
};

#endif

}  // namespace quantlane::QUANTLANE_BACKEND
