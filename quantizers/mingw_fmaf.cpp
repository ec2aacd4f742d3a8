// Takes the place of MinGW-w64's fmaf, which rounds more than once. The scalar back end would write other bytes.
#include "quantizers/software_fma.h"

extern "C" float fmaf(float a, float b, float c) noexcept {
    return quantlane::software_fma(a, b, c);
}
