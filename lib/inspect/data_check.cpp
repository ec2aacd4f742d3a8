#include "lib/inspect/data_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "formats/gguf/position.h"
#include "formats/scan/flaws.h"
#include "lib/inspect/block_fields.h"
#include "lib/inspect/tensor_reader.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

struct Health {
    FlawCounts flaws{};
    FlawCount blank{};   // The blocks of whole pieces in which every byte is zero.
    bool alive = false;  // Some weight is not zero.

    void add(const Health& later) {
        for (std::size_t i = 0; i < flaws.size(); ++i) {
            flaws[i].add(later.flaws[i]);
        }
        blank.add(later.blank);
        alive = alive || later.alive;
    }
};

bool is_blank(std::span<const std::byte> bytes) {
    return bytes.front() == std::byte{0} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

// The first block nearly always settles it.
bool has_life(TensorReader& reader, const TensorType& type, std::span<const std::byte> blocks) {
    const auto lives = [](auto weights) { return std::ranges::any_of(weights, [](auto each) { return each != 0; }); };
    return lives(reader.floats(type, blocks.first(type.block_bytes))) || lives(reader.doubles(type, blocks));
}

Health examine(TensorReader& reader, const InspectedTensor& tensor, const Stretch& stretch) {
    const TensorType& type = *tensor.type;
    Health health;
    stretch.for_each_piece([&](std::uint64_t first, std::uint64_t weights) {
        const std::span blocks = reader.blocks(tensor, first, weights);
        if (!is_blank(blocks)) {
            count_flaws(type, blocks, first / type.block_weights, health.flaws);
            health.alive = health.alive || has_life(reader, type, blocks);
        } else if (weights == piece_weights) {
            health.blank.add({weights / type.block_weights, first / type.block_weights});
        }
    });
    return health;
}

// Puts one tensor's health into words.
class Diagnosis {
public:
    Diagnosis(const InspectedModel& model, const InspectedTensor& tensor, std::vector<Finding>& findings)
        : model_(&model), tensor_(&tensor), findings_(&findings) {}

    void report(const Health& health) {
        const auto& [not_finite, illegal, unsafe] = health.flaws;
        if (not_finite.blocks > 0) {
            add(Severity::fault, "not_finite", not_finite, describe_not_finite(not_finite.first_block));
        }
        if (illegal.blocks > 0) {
            add(Severity::fault, "illegal_code", illegal,
                fmt::format("holds a code that {} forbids", tensor_->type->name));
        }
        add(Severity::warning, "unsafe_code", unsafe, "holds the code -128, which some runtimes misread");
        if (health.alive) {
            add(Severity::warning, "blank", health.blank, "starts a run of zero bytes, as an unfinished copy leaves");
        } else if (tensor_->weights() > 0) {
            // A bias or a mask may well be zero.
            const bool is_matrix = !tensor_->is_vector() && tensor_->name.ends_with("weight");
            findings_->push_back({is_matrix ? Severity::fault : Severity::warning, "dead",
                                  subject() + " is dead: every weight is zero", tensor_->name});
        }
    }

private:
    [[nodiscard]] std::string subject() const {
        return fmt::format("{}: tensor {}", model_->parts()[tensor_->part].listing.name, tensor_->name);
    }

    void add(Severity severity, std::string_view code, const FlawCount& count, std::string_view what) {
        if (count.blocks == 0) {
            return;
        }
        const std::string_view unit = tensor_->type->is_quantized() ? "block" : "weight";
        const std::uint64_t weight = count.first_block * tensor_->type->block_weights;
        findings_->push_back(
            {severity, code,
             fmt::format("{}: {} {} ({}) {}{}", subject(), unit, count.first_block, position_in(*tensor_, weight), what,
                         count.blocks == 1 ? "" : fmt::format("; {} {}s in all", count.blocks, unit)),
             tensor_->name, count.first_block});
    }

    [[nodiscard]] std::string describe_not_finite(std::uint64_t block) const {
        const TensorType& type = *tensor_->type;
        TensorReader reader(*model_);
        const std::span bytes = reader.blocks(*tensor_, block * type.block_weights, type.block_weights);
        for (const BlockField& field : fields_of(type, bytes)) {
            if (!std::ranges::all_of(field.values, [](float value) { return std::isfinite(value); })) {
                return fmt::format("has {} {}", field.name, fmt::join(field.values, ", "));
            }
        }
        return type.is_quantized() ? "has a scale that makes its weights overflow"
                                   : fmt::format("is {}", reader.doubles(type, bytes).front());
    }

    const InspectedModel* model_;
    const InspectedTensor* tensor_;
    std::vector<Finding>* findings_;
};

}  // namespace

void check_data(const InspectedModel& model, int threads, const std::function<void()>& meanwhile, CheckReport& report) {
    const std::vector<InspectedTensor>& tensors = model.tensors();
    std::vector<Stretch> stretches;
    stretches.reserve(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        add_stretches(i, tensors[i].decodable ? tensors[i].weights() : 0, stretches);
    }
    std::vector<Health> results(stretches.size());
    std::atomic_flag started;
    run_in_parallel(as_jobs(stretches), threads, [&](Jobs& jobs) {
        if (!started.test_and_set()) {
            meanwhile();
        }
        TensorReader reader(model);
        while (const auto job = jobs.take()) {
            results[*job] = examine(reader, tensors[stretches[*job].tensor], stretches[*job]);
        }
    });

    std::vector<Health> health(tensors.size());
    for (std::size_t job = 0; job < stretches.size(); ++job) {
        health[stretches[job].tensor].add(results[job]);
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (tensors[i].decodable) {
            Diagnosis(model, tensors[i], report.findings).report(health[i]);
            ++report.tensors_read;
            report.bytes_read += tensors[i].bytes();
        }
    }
}

}  // namespace quantlane
