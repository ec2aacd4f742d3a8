#include "formats/io/cpus.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>

namespace quantlane {

#ifdef __linux__

int current_cpu() {
    return std::max(sched_getcpu(), 0);
}

// Only speed is at stake, so failures are ignored.
void move_to_cpu(int origin, int steps) {
    cpu_set_t allowed{};
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return;
    }
    int cpu = origin;
    for (int left = steps % CPU_COUNT(&allowed); left > 0; left -= CPU_ISSET(cpu, &allowed) ? 1 : 0) {
        cpu = (cpu + 1) % CPU_SETSIZE;
    }
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    if (CPU_ISSET(cpu, &allowed) && sched_setaffinity(0, sizeof only, &only) == 0) {
        sched_setaffinity(0, sizeof allowed, &allowed);
    }
}

#else

// Elsewhere the scheduler is left alone.
int current_cpu() {
    return 0;
}

void move_to_cpu(int /*origin*/, int /*steps*/) {}

#endif

}  // namespace quantlane
