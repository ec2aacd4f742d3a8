// Each thread has two codecs. While the GPU works on one, the thread writes the other's result and reads its next job.
#include "lib/pipeline/gpu_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "lib/pipeline/checksum.h"
#include "lib/pipeline/slab_converter.h"
#include "quantizers/gpu/gpu_codec.h"

namespace quantlane {
namespace {

using gpu::Footprint;

// Two of these stay within a thread's share of host memory. One slab of any real tensor fits.
constexpr Footprint largest_job{.weight_bytes = 3 << 20, .block_bytes = 2 << 20, .importance_values = 3 << 17};

// Consecutive slabs of one tensor.
struct Job {
    SlabRange range;
    bool on_gpu = false;  // Otherwise it is one slab.
};

struct JobList {
    std::vector<Job> jobs;
    Footprint footprint;  // Enough for any of them.
    std::uint64_t stack_memory = 0;
};

const TensorType& source_type(const Source& source, const PlannedTensor& tensor) {
    return *source.tensors()[tensor.source_index].type;
}

bool fits(const Footprint& footprint) {
    return footprint.weight_bytes <= largest_job.weight_bytes && footprint.block_bytes <= largest_job.block_bytes &&
           footprint.importance_values <= largest_job.importance_values;
}

// Copies stay on the CPU, as does a slab whose rows are too long for its importance to fit.
JobList list_jobs(const Source& source, const Plan& plan, const gpu::Device& device) {
    JobList list;
    const Slabs slabs(plan);
    std::vector<const TensorType*> types;
    for (std::size_t index = 0; index < slabs.size(); ++index) {
        const SlabRange slab = slabs[index];
        const PlannedTensor& tensor = plan.tensors[slab.tensor];
        const TensorType& from = source_type(source, tensor);
        const auto footprint_from = [&](std::uint64_t first_weight) {
            return Footprint::of(*tensor.output.type, slab_of(tensor, from, first_weight, {}),
                                 slab.first_weight + slab.weights - first_weight);
        };
        if (slab.first_weight > 0 && list.jobs.back().on_gpu &&
            fits(footprint_from(list.jobs.back().range.first_weight))) {
            list.jobs.back().range.weights += slab.weights;
        } else {
            list.jobs.push_back({slab, from != *tensor.output.type && fits(footprint_from(slab.first_weight))});
        }
        if (list.jobs.back().on_gpu) {
            list.footprint.grow_to(footprint_from(list.jobs.back().range.first_weight));
            if (std::ranges::find(types, tensor.output.type) == types.end()) {
                types.push_back(tensor.output.type);
                list.stack_memory = std::max(list.stack_memory, device.stack_memory(*tensor.output.type));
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

template <class Visit>
void for_each_slab(const SlabRange& range, const Visit& visit) {
    for (std::uint64_t done = 0; done < range.weights; done += slab_weights) {
        visit(SlabRange{range.tensor, range.first_weight + done, std::min(slab_weights, range.weights - done)});
    }
}

class Worker {
public:
    Worker(const Source& source, const Plan& plan, OutputFile& output, const PipelineOptions& options,
           const Footprint& footprint)
        : source_(&source),
          plan_(&plan),
          output_(&output),
          effort_(options.effort),
          converter_(source, plan, options.backend, options.effort),
          codecs_{gpu::GpuCodec(*options.gpu, footprint), gpu::GpuCodec(*options.gpu, footprint)} {}

    void start(const SlabRange& range, int turn) {
        const PlannedTensor& tensor = plan_->tensors[range.tensor];
        const TensorType& from = source_type(*source_, tensor);
        const std::span<std::byte> bytes = codecs_.at(turn).source_buffer(from.bytes_for(range.weights));
        source_->read(tensor.source_index, from.bytes_for(range.first_weight), bytes);
        codecs_.at(turn).start_encoding(*tensor.output.type, slab_of(tensor, from, range.first_weight, bytes), effort_);
    }

    Tally finish(const SlabRange& range, int turn) {
        const gpu::Encoded encoded = codecs_.at(turn).finish_encoding();
        if (!encoded.passed) {
            // If the input is at fault, the CPU says where.
            for_each_slab(range, [&](const SlabRange& slab) { converter_.convert(slab, buffer_for(slab)); });
            throw gpu::DeviceError("a round trip failed that passes on the CPU");
        }
        return {encoded.squared_error, encoded.squared_source, write(range, encoded.blocks)};
    }

    Tally do_on_cpu(const SlabRange& slab) {
        const RoundTrip round_trip = converter_.convert(slab, buffer_for(slab));
        return {round_trip.squared_error, round_trip.squared_source, write(slab, buffer_.bytes())};
    }

private:
    std::span<std::byte> buffer_for(const SlabRange& slab) {
        return buffer_.resize(plan_->tensors[slab.tensor].output.type->bytes_for(slab.weights));
    }

    std::uint64_t write(const SlabRange& range, std::span<const std::byte> blocks) {
        const TensorInfo& tensor = plan_->tensors[range.tensor].output;
        std::uint64_t hash = 0;
        for_each_slab(range, [&](const SlabRange& slab) {
            hash += hash_slab(slab, blocks.subspan(tensor.type->bytes_for(slab.first_weight - range.first_weight),
                                                   tensor.type->bytes_for(slab.weights)));
        });
        output_->write(range.offset_in_file(tensor), blocks);
        return hash;
    }

    const Source* source_;
    const Plan* plan_;
    OutputFile* output_;
    Effort effort_;
    SlabConverter converter_;
    Buffer buffer_;
    std::array<gpu::GpuCodec, 2> codecs_;
};

}  // namespace

std::vector<Tally> write_tensors_on_gpu(const Source& source, const Plan& plan, OutputFile& output,
                                        const PipelineOptions& options) {
    const JobList list = list_jobs(source, plan, *options.gpu);
    ProgressCounter progress(Stage::encoding, total_weights(plan), options.listener);
    std::vector<Tally> tallies(list.jobs.size());
    const auto record = [&](std::size_t job, const Tally& tally) {
        tallies[job] = tally;
        progress.add(list.jobs[job].range.weights);
    };

    run_in_parallel(list.jobs.size(), threads_that_fit(list, options), [&](Jobs& jobs) {
        Worker worker(source, plan, output, options, list.footprint);
        std::optional<std::size_t> running;
        int turn = 0;  // The codec that is free.
        const auto finish_running = [&](std::optional<std::size_t> next) {
            if (const auto job = std::exchange(running, next)) {
                jobs.return_to(*job);
                record(*job, worker.finish(list.jobs[*job].range, 1 - turn));
            }
        };
        while (const auto job = jobs.take()) {
            if (list.jobs[*job].on_gpu) {
                worker.start(list.jobs[*job].range, turn);
                finish_running(job);
                turn = 1 - turn;
            } else {
                finish_running(std::nullopt);  // Its faults come first.
                jobs.return_to(*job);
                record(*job, worker.do_on_cpu(list.jobs[*job].range));
            }
        }
        finish_running(std::nullopt);
    });

    std::vector<Tally> tensors(plan.tensors.size());
    for (std::size_t job = 0; job < tallies.size(); ++job) {
        tensors[list.jobs[job].range.tensor].add(tallies[job]);
    }
    return tensors;
}

}  // namespace quantlane
