// The GPU's lanes are the scalar back end's, so its compiled searches serve here.
#define QUANTLANE_BACKEND scalar

#include <memory>
#include <vector>

#include "quantizers/cpu/encoders.h"
#include "quantizers/gpu/kernel_bodies.h"
#include "quantizers/search/all.h"
#include "tests/gpu/host_device.h"

namespace quantlane::scalar {
namespace {

// Every other team runs its threads backwards, which shows a step that leans on another thread's work in that step.
struct HostTeam {
    std::uint32_t number;

    [[nodiscard]] std::uint32_t index() const { return number; }

    template <class Step>
    void each(const Step& step) const {
        for (int turn = 0; turn < team_size; ++turn) {
            step(number % 2 == 0 ? turn : team_size - 1 - turn);
        }
    }
};

template <class Format>
std::uint64_t run_kernel(const Launch& launch) {
    std::uint64_t searches = 0;
    const auto shared = std::make_unique<TeamMemory<Format>>();
    std::vector<ThreadMemory<Format>> own(team_size);
    for (std::uint32_t team = 0; team < launch.teams; ++team) {
        std::memset(static_cast<void*>(shared.get()), 0xee, sizeof(*shared));
        std::memset(static_cast<void*>(own.data()), 0xee, own.size() * sizeof(own[0]));
        // As in kernels.cu, so that a search that the GPU would miss is missed here too.
        if constexpr (HasSearch<Format>) {
            kernel_body(launch, HostTeam{team}, *shared, own, [&](const Block& block, Ints* words) {
                ++searches;
                block_encoder(launch.type)(block, words);
            });
        } else {
            kernel_body(launch, HostTeam{team}, *shared, own, nullptr);
        }
    }
    return searches;
}

template <class... Formats>
std::uint64_t run_kernel_of(FormatList<Formats...> /*registry*/, const Launch& launch) {
    return std::array{&run_kernel<Formats>...}.at(launch.type)(launch);
}

}  // namespace
}  // namespace quantlane::scalar

std::uint64_t quantlane::test::run_kernel_on_host(const gpu::Launch& launch) {
    return scalar::run_kernel_of(blocks::All(), launch);
}
