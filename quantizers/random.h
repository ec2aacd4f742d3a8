// Seeded random numbers that are the same with every standard library, as its distributions are not.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace quantlane {

class Random {
public:
    explicit Random(std::uint64_t seed) : bits_(seed) {}

    std::uint64_t bits() { return bits_(); }

    // From 0 up to, but not including, 1.
    float uniform() { return static_cast<float>(bits_() >> 40) * 0x1p-24F; }

    float normal() {
        return static_cast<float>(polar([](double radius2) { return -2 * std::log(radius2); }));
    }

    // Bailey's polar method.
    float student_t(double freedom) {
        return static_cast<float>(
            polar([=](double radius2) { return freedom * (std::pow(radius2, -2 / freedom) - 1); }));
    }

private:
    // One coordinate of a random point of the unit disc, moved to a new squared radius.
    template <class NewRadius2>
    double polar(NewRadius2 new_radius2) {
        while (true) {
            const double x = 2.0 * uniform() - 1;
            const double y = 2.0 * uniform() - 1;
            if (const double radius2 = x * x + y * y; radius2 > 0 && radius2 < 1) {
                return x * std::sqrt(new_radius2(radius2) / radius2);
            }
        }
    }

    std::mt19937_64 bits_;
};

}  // namespace quantlane
