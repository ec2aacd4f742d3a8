#include "capi/calls.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "formats/registry.h"

namespace quantlane::capi {
namespace {

thread_local std::array<char, 1024> last_error{};

constexpr auto ids_by_place = [] {
    std::array<quantlane_type, tensor_types.size()> ids{};
    for (std::size_t place = 0; place < ids.size(); ++place) {
        const TensorType& type = tensor_types[place];
        const bool yields = std::ranges::any_of(
            tensor_types, [&](const TensorType& other) { return other.id == type.id && other.planes > type.planes; });
        ids[place] = type.id + (yields ? QUANTLANE_UPSTREAM : 0);
    }
    return ids;
}();

}  // namespace

const TensorType* type_of(quantlane_type id) {
    const std::size_t place = std::ranges::find(ids_by_place, id) - ids_by_place.begin();
    return place < tensor_types.size() ? &tensor_types[place] : nullptr;
}

quantlane_type id_of(const TensorType& type) {
    return ids_by_place[place_of(type)];
}

quantlane_status fail(quantlane_status status, std::string_view cause) noexcept {
    last_error[cause.copy(last_error.data(), last_error.size() - 1)] = '\0';
    return status;
}

void require(bool condition, const char* broken_rule) {
    if (!condition) {
        throw std::invalid_argument(broken_rule);
    }
}

BlockRows rows_at(quantlane_type id, const void* bytes, std::size_t count, std::size_t length) {
    const TensorType* type = type_of(id);
    std::size_t size = 0;
    require(type != nullptr, "the type is unknown");
    require(length > 0 && type->fits(length), "a row must hold a whole number of blocks, and at least one");
    require(!__builtin_mul_overflow(count, length, &size) && size <= PTRDIFF_MAX / sizeof(float),
            "the rows are larger than memory");
    return {type,
            {not_null(static_cast<const std::byte*>(bytes)), static_cast<std::size_t>(type->bytes_for(size))},
            length};
}

}  // namespace quantlane::capi

const char* quantlane_last_error() {
    return quantlane::capi::last_error.data();
}
