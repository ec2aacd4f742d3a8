// The C++ library for wasm32 cannot unwind, so a failure records its cause and traps.
#include <cstddef>

#include "capi/calls.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI names these.
extern "C" void* __cxa_allocate_exception(std::size_t bytes) noexcept {
    return operator new(bytes);
}

extern "C" void __cxa_free_exception(void* exception) noexcept {
    operator delete(exception);
}

// Everything that is thrown starts with a std::exception.
extern "C" [[noreturn]] void __cxa_throw(void* exception, void* /*type*/, void* (* /*destructor*/)(void*)) {
    quantlane::capi::fail(QUANTLANE_BAD_ARGUMENT, static_cast<const std::exception*>(exception)->what());
    __builtin_trap();
}
// NOLINTEND(bugprone-reserved-identifier)
