#include "quantizers/codec.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "formats/registry.h"
#include "quantizers/cpu/kernels.h"
#include "quantizers/lanes/float_type.h"

namespace quantlane {
namespace {

struct BuiltIn {
    Backend backend;
    const Kernels* kernels;
    bool (*runs_here)();
};

// Highway can tell these too, but merely loading its library takes 4 ms, a quarter of a small job.
#ifdef QUANTLANE_HAS_avx2
bool has_avx2() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}
#endif

#ifdef QUANTLANE_HAS_avx512
bool has_avx512() {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
}
#endif

constexpr std::array built_in{
    BuiltIn{Backend::scalar, &scalar::kernels, [] { return true; }},
#ifdef QUANTLANE_HAS_avx2
    BuiltIn{Backend::avx2, &avx2::kernels, has_avx2},
#endif
#ifdef QUANTLANE_HAS_avx512
    BuiltIn{Backend::avx512, &avx512::kernels, has_avx512},
#endif
#ifdef QUANTLANE_HAS_neon
    BuiltIn{Backend::neon, &neon::kernels, [] { return true; }},  // Every 64-bit Arm CPU has it.
#endif
};

const std::vector<BuiltIn>& usable_backends() {
    static const std::vector<BuiltIn> usable = [] {
        std::vector<BuiltIn> found(built_in.begin(), built_in.end());
        std::erase_if(found, [](const BuiltIn& each) { return !each.runs_here(); });
        return found;
    }();
    return usable;
}

std::vector<Backend> backends_of(std::span<const BuiltIn> entries) {
    std::vector<Backend> backends(entries.size());
    std::ranges::transform(entries, backends.begin(), &BuiltIn::backend);
    return backends;
}

void require(bool condition, const char* broken_rule) {
    if (!condition) {
        throw std::invalid_argument(broken_rule);
    }
}

void check_sizes(const TensorType& type, const Slab& slab, std::size_t block_bytes) {
    require(is_float_type(*slab.type), "a slab must hold F32, F16 or BF16");
    const std::uint64_t weights = slab.bytes.size() / slab.type->block_bytes;
    require(type.fits(weights) && type.bytes_for(weights) == block_bytes, "the slab and its blocks differ in size");
    if (!slab.importance.empty()) {
        require(slab.row_length > 0 && type.fits(slab.row_length) && type.fits(slab.first_weight) &&
                    slab.matrix_weights > 0 && slab.matrix_weights % slab.row_length == 0 &&
                    slab.first_weight + weights <= slab.importance.size() / slab.row_length * slab.matrix_weights,
                "the importance does not cover the slab");
    }
}

}  // namespace

const Kernels& kernels_of(Backend backend) {
    const auto found = std::ranges::find(usable_backends(), backend, &BuiltIn::backend);
    require(found != usable_backends().end(), "the back end is not available");
    return *found->kernels;
}

std::string_view name_of(Backend backend) {
    constexpr std::array names{"scalar", "avx2", "avx512", "neon"};
    return names.at(static_cast<std::size_t>(backend));
}

std::vector<Backend> built_in_backends() {
    return backends_of(built_in);
}

std::vector<Backend> available_backends() {
    return backends_of(usable_backends());
}

Backend fastest_backend() {
    return usable_backends().back().backend;
}

bool can_encode(const TensorType& type) {
    return scalar::kernels.can_encode(place_of(type));
}

RoundTrip encode(const TensorType& type, const Slab& slab, std::span<std::byte> blocks, Backend backend,
                 Effort effort) {
    require(can_encode(type), "the type has no encoder");
    check_sizes(type, slab, blocks.size());
    return kernels_of(backend).encode(place_of(type), slab, blocks, effort);
}

RoundTrip compare(const TensorType& type, const Slab& slab, std::span<const std::byte> blocks, Backend backend) {
    require(type.is_quantized() || is_float_type(type), "the type cannot be compared");
    check_sizes(type, slab, blocks.size());
    return kernels_of(backend).compare(place_of(type), slab, blocks);
}

Distance distance(std::span<const float> a, std::span<const float> b, std::span<const float> importance,
                  Backend backend) {
    require(a.size() % distance_chains == 0 && b.size() == a.size() &&
                (importance.empty() || importance.size() == a.size()),
            "the runs differ in length, or do not fill the chains");
    return kernels_of(backend).distance(a, b, importance);
}

void decode(const TensorType& type, std::span<const std::byte> blocks, std::span<float> weights, Backend backend) {
    require(type.fits(weights.size()) && type.bytes_for(weights.size()) == blocks.size(),
            "the blocks and their weights differ in size");
    kernels_of(backend).decode(place_of(type), blocks, weights);
}

}  // namespace quantlane
