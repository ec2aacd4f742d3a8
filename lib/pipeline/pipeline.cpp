#include "lib/pipeline/pipeline.h"

#include <algorithm>
#include <deque>
#include <list>

#include "lib/pipeline/cpu_writer.h"
#include "lib/pipeline/gpu_writer.h"
#include "lib/pipeline/read_back.h"
#include "lib/pipeline/target.h"
#include "lib/pipeline/work.h"

namespace quantlane {
namespace {

// An output that is neither finished nor given up. Destroying it removes its unfinished files.
struct Pending {
    Pending(const Output& output, PipelineResult& destination) : result(&destination) {
        for (const PlannedFile& file : output.files()) {
            targets.emplace_back(output, file, outcome);
        }
    }

    [[nodiscard]] bool has_failed() const { return outcome.failure().has_value(); }
    [[nodiscard]] bool is_complete() const { return std::ranges::all_of(targets, &Target::is_complete); }

    PipelineResult* result;
    Outcome outcome;
    std::deque<Target> targets;
};

void add_to_result(const Target& target, PipelineResult& result) {
    for (std::size_t tensor = 0; tensor < target.tensors().size(); ++tensor) {
        const Tally& tally = target.tally(tensor);
        result.relative_errors.push_back(tally.squared_source > 0 ? tally.squared_error / tally.squared_source : 0);
        result.tensor_hashes.push_back(tally.hash);
        result.data_hashes.add(target.tensors()[tensor].output.name, tally);
        result.reused_tensors += target.state(tensor) == Target::State::verified ? 1 : 0;
    }
    result.checksum += result.file_checksums.emplace_back(target.checksum());
    result.up_to_date = result.up_to_date && !target.is_staged();
    result.notices.insert(result.notices.end(), target.notices().begin(), target.notices().end());
}

class Pipeline {
public:
    Pipeline(const Source& source, std::span<const Output> outputs, std::span<PipelineResult> results,
             const PipelineOptions& options)
        : source_(&source), options_(options), inputs_(source.files()) {
        inputs_.insert(inputs_.end(), options.other_inputs.begin(), options.other_inputs.end());
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            pending_.emplace_back(outputs[i], results[i]);
        }
    }

    // There is a second pass only where earlier work turned out to be stale or damaged.
    void run() {
        if (options_.reuse == Reuse::all_files) {
            in_parallel(targets(), &Target::claim_finished_file);
        }
        for (stage_files(); !pending_.empty(); stage_files()) {
            make_pass();
            finish_complete_outputs();
        }
    }

private:
    std::vector<Target*> targets(bool only_complete_outputs = false) {
        std::vector<Target*> found;
        for (Pending& output : pending_) {
            if (!only_complete_outputs || output.is_complete()) {
                for (Target& target : output.targets) {
                    found.push_back(&target);
                }
            }
        }
        return found;
    }

    void in_parallel(std::span<Target* const> targets, void (Target::*step)()) const {
        run_in_parallel(targets.size(), options_.threads, [&](Jobs& jobs) {
            while (const auto job = jobs.take()) {
                targets[*job]->outcome().attempt(*job, [&] { (targets[*job]->*step)(); });
            }
        });
    }

    void drop_failed_outputs() {
        pending_.remove_if([](const Pending& output) {
            output.result->failure = output.outcome.failure();
            return output.has_failed();
        });
    }

    // The files start as holes, so each must be told what those before it are going to fill.
    void stage_files() {
        std::uint64_t space_promised = 0;
        for (Pending& output : pending_) {
            std::uint64_t space_needed = 0;
            for (Target& target : output.targets) {
                output.outcome.attempt([&] {
                    if (!target.is_open()) {
                        target.stage(inputs_, options_.reuse != Reuse::nothing, space_promised + space_needed);
                        require_replaceable(target.path(), *source_, options_.replaces);
                    }
                    space_needed += target.space_needed();
                });
            }
            space_promised += output.has_failed() ? 0 : space_needed;
        }
        drop_failed_outputs();
    }

    void make_pass() {
        const Work work = list_work(targets());
        if (options_.gpu == nullptr || !try_gpu(work)) {
            work_on_cpu(*source_, work, options_);
        }
        drop_failed_outputs();
        std::ranges::for_each(targets(), &Target::settle_pass);
    }

    bool try_gpu(const Work& work) {
        try {
            work_on_gpu(*source_, work, options_);
            return true;
        } catch (const gpu::DeviceError& error) {
            if (options_.gpu_required) {
                throw;
            }
            // Nothing that it wrote in this pass is trusted.
            std::ranges::for_each(targets(), &Target::forget_pass);
            for (const Pending& output : pending_) {
                output.result->gpu_failure = error.what();
            }
            options_.gpu = nullptr;
            return false;
        }
    }

    void finish_complete_outputs() {
        seal_and_read_back(targets(/*only_complete_outputs=*/true), options_);
        drop_failed_outputs();
        in_parallel(targets(/*only_complete_outputs=*/true), &Target::sync);
        pending_.remove_if([](Pending& output) {
            if (!output.is_complete()) {
                return false;
            }
            for (Target& target : output.targets) {
                output.outcome.attempt([&] { target.commit(); });
                add_to_result(target, *output.result);
            }
            return !output.has_failed();
        });
    }

    const Source* source_;
    PipelineOptions options_;
    std::vector<std::filesystem::path> inputs_;
    std::list<Pending> pending_;
};

}  // namespace

std::vector<PipelineResult> run_pipeline(const Source& source, std::span<const Output> outputs,
                                         const PipelineOptions& options) {
    allow_many_open_files();
    std::vector<PipelineResult> results(outputs.size());
    Pipeline(source, outputs, results, options).run();
    return results;
}

PipelineResult write_model(const Source& source, const Plan& plan, const std::filesystem::path& path,
                           const PipelineOptions& options) {
    const Output output(source, plan, path, options.effort);
    PipelineResult result = std::move(run_pipeline(source, {&output, 1}, options).front());
    if (result.failure) {
        throw Error(*result.failure);
    }
    return result;
}

}  // namespace quantlane
