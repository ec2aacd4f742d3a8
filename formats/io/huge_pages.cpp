#include "formats/io/huge_pages.h"

#include <new>

#include "formats/io/os.h"

namespace quantlane {

std::byte* allocate_huge(std::size_t bytes) {
    const std::size_t whole_pages = (bytes + huge_page_bytes - 1) / huge_page_bytes * huge_page_bytes;
    auto* memory = static_cast<std::byte*>(operator new (whole_pages, std::align_val_t{huge_page_bytes}));
    os::prefer_huge_pages({memory, whole_pages});
    return memory;
}

void free_huge(void* memory) noexcept {
    operator delete (memory, std::align_val_t{huge_page_bytes});
}

}  // namespace quantlane
