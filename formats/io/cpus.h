#pragma once

namespace quantlane {

int current_cpu();

// Moves the calling thread to the CPU that is `steps` after `origin` among those that it may use. The scheduler stays
// free to move it again.
void move_to_cpu(int origin, int steps);

}  // namespace quantlane
