// Encodes and decodes on a GPU, through one stream. Several of these overlap each other's copies and kernels.
#pragma once

#include <memory>
#include <span>

#include "quantizers/codec.h"
#include "quantizers/gpu/device.h"

namespace quantlane::gpu {

// The memory that one job takes, on the device and again on the host.
struct Footprint {
    std::size_t weight_bytes = 0;
    std::size_t block_bytes = 0;
    std::size_t importance_values = 0;
    std::size_t teams = 0;
    std::size_t pattern_bytes = 0;

    // Of encoding `weights` weights from the start of `slab`, whose bytes are not looked at.
    static Footprint of(const TensorType& type, const Slab& slab, std::uint64_t weights);

    void grow_to(const Footprint& other);
    [[nodiscard]] std::size_t bytes() const;
};

struct Encoded {
    std::span<const std::byte> blocks;  // Valid until the codec's next job.
    double squared_error = 0;
    double squared_source = 0;
    bool passed = true;  // The round trip, as in RoundTrip.
};

class GpuCodec {
public:
    GpuCodec(Device& device, const Footprint& capacity);

    // Pinned memory for the next job's weights, so that a file can be read straight into it.
    std::span<std::byte> source_buffer(std::size_t bytes);

    // Returns at once. The slab's bytes are those of source_buffer().
    void start_encoding(const TensorType& type, const Slab& slab, Effort effort);

    // Waits, and has the CPU encode a sample of the blocks again. If they differ, throws DeviceError.
    Encoded finish_encoding();

    // Runs the last job's kernel again on the weights that the device holds, and waits. For timing.
    void repeat_kernel(int times);

    // The capacity's `weight_bytes` must hold the result.
    void decode(const TensorType& type, std::span<const std::byte> blocks, std::span<float> weights);

private:
    void send_importance();
    void compare_with_cpu(std::uint64_t first_block, std::uint64_t block_count) const;

    std::unique_ptr<Stream> stream_;
    Mirror weights_;
    Mirror blocks_;
    Mirror importance_;
    Mirror importance_units_;
    Mirror results_;
    Mirror patterns_;

    Slab slab_;
    Launch launch_;
};

}  // namespace quantlane::gpu
