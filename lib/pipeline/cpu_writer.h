#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/slab_converter.h"
#include "lib/pipeline/work.h"
#include "lib/pipeline/write_queue.h"

namespace quantlane {

// One thread's part of a pass. A fault fails the outputs that it concerns, and the work goes on for the others.
class CpuWorker {
public:
    CpuWorker(const Source& source, const Work& work, const PipelineOptions& options)
        : work_(&work), converter_(source, options.backend, options.effort) {}

    // Reads slabs of a task, as SlabConverter does. False if there is nothing to do with them.
    bool load(const SlabRange& range, std::span<std::byte> room = {});

    // These use what was loaded.
    void write_missing(const Encoding& encoding);
    void verify_claimed(const Encoding& encoding);

    void flush() { queue_.flush(); }
    [[nodiscard]] SlabConverter& converter() { return converter_; }
    [[nodiscard]] std::uint64_t position() const { return work_->tasks[range_.tensor].position + range_.first_weight; }

private:
    [[nodiscard]] std::size_t bytes_in(const Encoding& encoding) const {
        return encoding.tensor->output.type->bytes_for(range_.weights);
    }

    const Work* work_;
    SlabConverter converter_;
    WriteQueue queue_;
    ReadAhead claimed_reads_;
    SlabRange range_;
};

void work_on_cpu(const Source& source, const Work& work, const PipelineOptions& options);

}  // namespace quantlane
