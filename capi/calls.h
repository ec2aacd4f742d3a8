// What the C functions share.
#pragma once

#include <new>
#include <stdexcept>
#include <string_view>

#include "capi/quantlane.h"
#include "quantizers/products/products.h"

namespace quantlane::capi {

// Null if the id is unknown.
const TensorType* type_of(quantlane_type id);
quantlane_type id_of(const TensorType& type);

// Records the cause for quantlane_last_error().
quantlane_status fail(quantlane_status status, std::string_view cause) noexcept;

// These three throw std::invalid_argument.
void require(bool condition, const char* broken_rule);

template <class Value>
Value* not_null(Value* pointer) {
    require(pointer != nullptr, "a pointer is null");
    return pointer;
}

// `count` rows of `length` values at `bytes`.
BlockRows rows_at(quantlane_type id, const void* bytes, std::size_t count, std::size_t length);

// No exception leaves a C function. `failure` is the status of those that tell no more.
template <class Call>
quantlane_status guarded(quantlane_status failure, const Call& call) noexcept {
    try {
        call();
        return QUANTLANE_OK;
    } catch (const std::bad_alloc&) {
        return fail(QUANTLANE_NO_MEMORY, "there is not enough memory");
    } catch (const std::invalid_argument& error) {
        return fail(QUANTLANE_BAD_ARGUMENT, error.what());
    } catch (const std::range_error& error) {
        return fail(QUANTLANE_BAD_VALUE, error.what());
    } catch (const std::exception& error) {
        return fail(failure, error.what());
    }
}

}  // namespace quantlane::capi
