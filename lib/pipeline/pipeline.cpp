#include "lib/pipeline/pipeline.h"

#include <algorithm>
#include <mutex>

#include "lib/pipeline/checksum.h"
#include "lib/pipeline/gpu_writer.h"
#include "lib/pipeline/read_back.h"
#include "lib/pipeline/slab_converter.h"
#include "lib/pipeline/slabs.h"
#include "lib/pipeline/write_queue.h"

namespace quantlane {
namespace {

// Errors are added in file order, so that they round the same way on any number of threads. Doing so after each
// batch of slabs bounds the memory that this takes.
constexpr std::size_t slabs_per_batch = 1 << 16;

// Returns a tally for each tensor.
std::vector<Tally> write_tensors_on_cpu(const Source& source, const Plan& plan, OutputFile& output,
                                        const PipelineOptions& options) {
    const Slabs slabs(plan);
    ProgressCounter progress(Stage::encoding, total_weights(plan), options.listener);
    std::mutex turn_to_write;
    std::vector<Tally> tensors(plan.tensors.size());

    for (std::size_t first = 0; first < slabs.size(); first += slabs_per_batch) {
        std::vector<Tally> batch(std::min(slabs_per_batch, slabs.size() - first));
        run_in_parallel(batch.size(), options.threads, [&](Jobs& jobs) {
            SlabConverter converter(source, plan, options.backend, options.effort);
            WriteQueue queue(output, turn_to_write);
            while (const auto job = jobs.take()) {
                const SlabRange range = slabs[first + *job];
                const TensorInfo& tensor = plan.tensors[range.tensor].output;
                const auto bytes = queue.prepare(range.offset_in_file(tensor), tensor.type->bytes_for(range.weights));
                const RoundTrip round_trip = converter.convert(range, bytes);
                batch[*job] = {round_trip.squared_error, round_trip.squared_source, hash_slab(range, bytes)};
                queue.push();
                progress.add(range.weights);
            }
            queue.flush();
        });
        for (std::size_t i = 0; i < batch.size(); ++i) {
            tensors[slabs[first + i].tensor].add(batch[i]);
        }
    }
    return tensors;
}

std::vector<Tally> write_tensors(const Source& source, const Plan& plan, OutputFile& output,
                                 const PipelineOptions& options, std::optional<std::string>& gpu_failure) {
    if (options.gpu != nullptr) {
        try {
            return write_tensors_on_gpu(source, plan, output, options);
        } catch (const gpu::DeviceError& error) {
            if (options.gpu_required) {
                throw;
            }
            gpu_failure = error.what();  // Nothing that it wrote is trusted: every tensor is done again.
        }
    }
    return write_tensors_on_cpu(source, plan, output, options);
}

}  // namespace

PipelineResult run_pipeline(const Source& source, const Plan& plan, OutputFile& output,
                            const PipelineOptions& options) {
    PipelineResult result;
    for (const Tally& tensor : write_tensors(source, plan, output, options, result.gpu_failure)) {
        result.relative_errors.push_back(tensor.squared_source > 0 ? tensor.squared_error / tensor.squared_source : 0);
        result.tensor_hashes.push_back(tensor.hash);
    }
    // Last, so that a named temporary that SIGKILL leaves behind does not pass for a model.
    output.write(0, plan.layout.header);
    result.checksum = file_checksum(plan.layout.header, result.tensor_hashes);

    ProgressCounter progress(Stage::checking, total_weights(plan), options.listener);
    read_back(output, plan, result.tensor_hashes, options.threads, progress);
    output.commit();
    return result;
}

std::uint64_t total_weights(const Plan& plan) {
    std::uint64_t weights = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        weights += tensor.output.weights();
    }
    return weights;
}

}  // namespace quantlane
