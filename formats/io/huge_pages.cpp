#include "formats/io/huge_pages.h"

#include <sys/mman.h>

#include <new>

namespace quantlane {

std::byte* allocate_huge(std::size_t bytes) {
    const std::size_t whole_pages = (bytes + huge_page_bytes - 1) / huge_page_bytes * huge_page_bytes;
    void* memory = operator new (whole_pages, std::align_val_t{huge_page_bytes});
#ifdef MADV_HUGEPAGE
    madvise(memory, whole_pages, MADV_HUGEPAGE);
#endif
    return static_cast<std::byte*>(memory);
}

void free_huge(void* memory) noexcept {
    operator delete (memory, std::align_val_t{huge_page_bytes});
}

}  // namespace quantlane
