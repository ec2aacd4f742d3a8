#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "formats/io/output_file.h"
#include "lib/pipeline/buffer.h"

namespace quantlane {

// One thread's finished slabs on their way to the file. The kernel lets one thread write to a file at a time and
// makes the others spin, so a thread that finds `turn` taken keeps its slabs and encodes some more.
class WriteQueue {
public:
    WriteQueue(OutputFile& file, std::mutex& turn) : file_(&file), turn_(&turn) {}

    // Room for bytes that belong at `offset`. Fill it, then call push().
    std::span<std::byte> prepare(std::uint64_t offset, std::size_t size);
    void push();

    // Waits for the turn and writes what is left.
    void flush();

private:
    struct Entry {
        std::uint64_t offset = 0;
        Buffer buffer;
    };

    void write_all();

    OutputFile* file_;
    std::mutex* turn_;
    std::array<Entry, 8> entries_;
    std::size_t waiting_ = 0;
};

}  // namespace quantlane
