// Chooses each tensor's type, for the least predicted KL divergence within a size.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/error.h"
#include "lib/batch/sharding.h"
#include "lib/budget/offers.h"
#include "lib/memory/cache_size.h"
#include "lib/recipe/recipe.h"

namespace quantlane {

struct Budget {
    enum class Kind : std::uint8_t { file_size, bits_per_weight, memory };

    Kind kind = Kind::file_size;
    std::string option;  // As typed, such as "--fit 12G".
    std::uint64_t bytes = 0;
    double bits = 0;

    // What else the memory must hold.
    CacheSettings cache{};
    std::uint64_t reserve = std::uint64_t{1} << 30U;
};

struct BudgetChoice {
    Recipe recipe;
    std::uint64_t limit = 0;  // On the bytes of all files, or for bits per weight on those of the tensors.
    std::uint64_t cache_bytes = 0;
    std::optional<double> divergence{};  // As predicted, if sensitivities were measured.
    std::vector<std::string> notices{};
};

class BudgetPlanner {
public:
    // Reads no matrix. A budget below the smallest possible file is an Error that states that size.
    BudgetPlanner(const Source& source, const PlanOptions& options, Budget budget, const Sharding& sharding);

    // With no sensitivities, priors stand in, and the choice is the same on every machine.
    [[nodiscard]] BudgetChoice choose(const Sensitivities& measured, int threads) const;

private:
    using Picks = std::vector<std::size_t>;

    [[nodiscard]] Recipe recipe_for(const Picks& picks) const;
    [[nodiscard]] Plan plan_for(const Picks& picks) const;
    [[nodiscard]] std::uint64_t size_of(Plan plan) const;
    [[nodiscard]] Picks pick(std::span<const Offers> offers) const;
    [[nodiscard]] Error too_small(std::uint64_t weights) const;

    Survey survey_;
    Budget budget_;
    Sharding sharding_;
    std::vector<OpenTensor> open_;
    std::uint32_t alignment_ = 1;
    std::uint64_t cache_bytes_ = 0;
    std::uint64_t limit_ = 0;
    std::uint64_t smallest_ = 0;
};

}  // namespace quantlane
