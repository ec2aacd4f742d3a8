#pragma once

// For code that is compiled into every back end. It must never be left as a shared symbol, which the linker could
// take from a back end that this CPU cannot run.
#define QUANTLANE_INLINE [[gnu::always_inline]] inline

// Unrolling turns a field's positions into constants, and small arrays into registers.
#define QUANTLANE_UNROLL _Pragma("GCC unroll 32")
#define QUANTLANE_UNROLL_SOME _Pragma("GCC unroll 8")
