#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/io/input_file.h"

namespace quantlane {

// One thread's reads. Short ones that follow each other in a file share a system call, which costs more than their
// bytes. The files must outlive this, and what is read must have been written before its first use.
class ReadAhead {
public:
    void read(const InputFile& file, std::uint64_t offset, std::span<std::byte> bytes);

private:
    const InputFile* held_file_ = nullptr;
    std::uint64_t held_offset_ = 0;
    std::vector<std::byte> held_;
    std::uint64_t last_end_ = 0;
    int streak_ = 0;  // Short reads in a row, each close behind the last.
};

}  // namespace quantlane
