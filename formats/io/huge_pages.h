// Memory that is read at random costs fewer page faults and address translations in huge pages.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace quantlane {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

// In huge pages if the system grants them.
std::byte* allocate_huge(std::size_t bytes);
void free_huge(void* memory) noexcept;

template <class T>
struct HugePageAllocator {
    using value_type = T;

    static T* allocate(std::size_t count) {
        return is_large(count) ? reinterpret_cast<T*>(allocate_huge(count * sizeof(T)))
                               : std::allocator<T>().allocate(count);
    }
    static void deallocate(T* memory, std::size_t count) {
        is_large(count) ? free_huge(memory) : std::allocator<T>().deallocate(memory, count);
    }
    static bool is_large(std::size_t count) { return count * sizeof(T) >= huge_page_bytes / 4; }

    bool operator==(const HugePageAllocator&) const = default;
};

template <class T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace quantlane
