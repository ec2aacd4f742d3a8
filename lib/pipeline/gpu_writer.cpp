// Each thread has two codecs. While the GPU works on one, the thread writes the other's result and reads its next job.
#include "lib/pipeline/gpu_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "lib/pipeline/checksum.h"
#include "lib/pipeline/cpu_writer.h"
#include "quantizers/gpu/gpu_codec.h"

namespace quantlane {
namespace {

using gpu::Footprint;

// Two of these stay within a thread's share of host memory. One slab of any real tensor fits.
constexpr Footprint largest_job{.weight_bytes = 3 << 20, .block_bytes = 2 << 20, .importance_values = 3 << 17};

// Consecutive slabs of one task.
struct Job {
    SlabRange range;
    bool on_gpu = false;  // Otherwise it is one slab.
};

struct JobList {
    std::vector<Job> jobs;
    Footprint footprint;  // Enough for any of them.
    std::uint64_t stack_memory = 0;
};

const TensorType& stored_type(const Source& source, const Task& task) {
    return *source.tensors()[task.source_index].type;
}

// Copying and verifying stay on the CPU.
bool needs_encoder(const Encoding& encoding, const TensorType& stored) {
    return !encoding.missing.empty() && encoding.tensor->needs_encoder(stored);
}

bool fits(const Footprint& footprint) {
    return footprint.weight_bytes <= largest_job.weight_bytes && footprint.block_bytes <= largest_job.block_bytes &&
           footprint.importance_values <= largest_job.importance_values;
}

// Nothing if the GPU has no part in it, or if rows are too long for their importance to fit.
std::optional<Footprint> footprint_of(const Task& task, const TensorType& stored, const SlabRange& range) {
    Footprint footprint;
    for (const Encoding& encoding : task.encodings) {
        if (needs_encoder(encoding, stored)) {
            const Slab slab = slab_of(*encoding.tensor, readable_type(stored), range.first_weight, {});
            footprint.grow_to(Footprint::of(*encoding.tensor->output.type, slab, range.weights));
        }
    }
    return footprint.weight_bytes > 0 && fits(footprint) ? std::optional(footprint) : std::nullopt;
}

JobList list_jobs(const Source& source, const Work& work, const gpu::Device& device) {
    JobList list;
    std::set<const TensorType*> types;
    for (std::size_t index = 0; index < work.slabs.size(); ++index) {
        const SlabRange slab = work.slabs[index];
        const Task& task = work.tasks[slab.tensor];
        const TensorType& stored = stored_type(source, task);
        std::optional<Footprint> footprint;
        if (slab.first_weight > 0 && list.jobs.back().on_gpu) {
            SlabRange& last = list.jobs.back().range;
            footprint = footprint_of(task, stored, {last.tensor, last.first_weight, last.weights + slab.weights});
            last.weights += footprint ? slab.weights : 0;
        }
        if (!footprint) {
            footprint = footprint_of(task, stored, slab);
            list.jobs.push_back({slab, footprint.has_value()});
        }
        list.footprint.grow_to(footprint.value_or(Footprint{}));
        for (const Encoding& encoding : task.encodings) {
            const TensorType* type = encoding.tensor->output.type;
            if (footprint && needs_encoder(encoding, stored) && types.insert(type).second) {
                list.stack_memory = std::max(list.stack_memory, device.stack_memory(*type));
            }
        }
    }
    return list;
}

int threads_that_fit(const JobList& list, const PipelineOptions& options) {
    // The driver hands out memory in pages of this size, so each buffer may take up to one more.
    constexpr std::uint64_t slack = std::uint64_t{4} << 21;
    const std::uint64_t per_thread = 2 * (list.footprint.bytes() + slack);
    const std::uint64_t available = std::min(options.gpu_memory, options.gpu->free_memory());
    if (available < list.stack_memory + per_thread) {
        throw gpu::DeviceError(fmt::format("the job needs {} MiB of device memory, but {} MiB are {}",
                                           gpu::divide_up(list.stack_memory + per_thread, 1 << 20), available >> 20,
                                           available == options.gpu_memory ? "allowed by --max-memory" : "free"));
    }
    return static_cast<int>(std::min<std::uint64_t>(options.threads, (available - list.stack_memory) / per_thread));
}

class GpuWorker {
public:
    GpuWorker(const Source& source, const Work& work, const PipelineOptions& options, const Footprint& footprint)
        : source_(&source),
          work_(&work),
          effort_(options.effort),
          cpu_(source, work, options),
          witness_(source, options.backend, options.effort),
          codecs_{gpu::GpuCodec(*options.gpu, footprint), gpu::GpuCodec(*options.gpu, footprint)} {}

    // The job's last encoding may still be running afterwards. False if nothing wants the job.
    bool run(const Job& job) {
        const Task& task = work_->tasks[job.range.tensor];
        const TensorType& stored = stored_type(*source_, task);
        const bool straight_to_gpu = job.on_gpu && readable_type(stored) == stored;
        if (!cpu_.load(job.range, straight_to_gpu ? free_codec().source_buffer(stored.bytes_for(job.range.weights))
                                                  : std::span<std::byte>())) {
            return false;
        }
        for (const Encoding& encoding : task.encodings) {
            if (job.on_gpu && needs_encoder(encoding, stored) && is_wanted(encoding.missing, cpu_.position())) {
                start(encoding, {task.source_index, job.range.first_weight, job.range.weights});
            } else {
                cpu_.write_missing(encoding);
                cpu_.flush();  // Queued jobs of this size would take too much memory.
            }
            cpu_.verify_claimed(encoding);
        }
        return true;
    }

    void finish_running() {
        if (std::optional<Running> running = std::exchange(running_, std::nullopt)) {
            finish(*running);
        }
    }

private:
    struct Running {
        const PlannedTensor* tensor;
        SlabRange range;  // In the source.
        Delivery delivery;
        gpu::GpuCodec* codec;
    };

    gpu::GpuCodec& free_codec() { return codecs_.at(running_ && running_->codec == codecs_.data() ? 1 : 0); }

    void start(const Encoding& encoding, const SlabRange& range) {
        gpu::GpuCodec& codec = free_codec();
        Slab slab = cpu_.converter().slab_for(*encoding.tensor);
        const std::span<std::byte> pinned = codec.source_buffer(slab.bytes.size());
        if (pinned.data() != slab.bytes.data()) {
            std::ranges::copy(slab.bytes, pinned.begin());
        }
        slab.bytes = pinned;
        codec.start_encoding(*encoding.tensor->output.type, slab, effort_);
        finish_running();
        const Tally source_only = cpu_.converter().tally_of(*encoding.tensor, {});
        running_ = {
            encoding.tensor, range, {encoding.missing, range.first_weight, cpu_.position(), source_only}, &codec};
    }

    void finish(Running& running) {
        const gpu::Encoded encoded = running.codec->finish_encoding();
        const TensorType& type = *running.tensor->output.type;
        Delivery& delivery = running.delivery;
        if (encoded.passed) {
            delivery.tally = delivery.tally.with_error(encoded);
            delivery.tally.hash = hash_slabs(type, running.range.first_weight, encoded.blocks);
            delivery.bytes = encoded.blocks;
            deliver({&delivery, 1}, /*wait=*/true);
            return;
        }
        // If the input is at fault, the CPU says where.
        try {
            witness_.load(running.range);
            witness_.convert(*running.tensor, Buffer().resize(type.bytes_for(running.range.weights)));
        } catch (const Error& error) {
            fail(delivery.places, delivery.position, error);
            return;
        }
        throw gpu::DeviceError("a round trip failed that passes on the CPU");
    }

    const Source* source_;
    const Work* work_;
    Effort effort_;
    CpuWorker cpu_;
    SlabConverter witness_;
    std::array<gpu::GpuCodec, 2> codecs_;
    std::optional<Running> running_;
};

}  // namespace

void work_on_gpu(const Source& source, const Work& work, const PipelineOptions& options) {
    const JobList list = list_jobs(source, work, *options.gpu);
    ProgressCounter progress(Stage::encoding, work.slabs.weights(), options.listener);
    run_in_parallel(list.jobs.size(), threads_that_fit(list, options), [&](Jobs& jobs) {
        GpuWorker worker(source, work, options, list.footprint);
        while (const auto job = jobs.take()) {
            if (worker.run(list.jobs[*job])) {
                progress.add(list.jobs[*job].range.weights);
            }
        }
        worker.finish_running();
    });
}

}  // namespace quantlane
