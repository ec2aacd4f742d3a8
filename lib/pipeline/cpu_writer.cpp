#include "lib/pipeline/cpu_writer.h"

#include <algorithm>
#include <mutex>
#include <optional>

namespace quantlane {

bool CpuWorker::load(const SlabRange& range, std::span<std::byte> room) {
    range_ = range;
    const Task& task = work_->tasks[range.tensor];
    if (std::ranges::none_of(task.encodings, [&](const Encoding& encoding) {
            return is_wanted(encoding.missing, position()) || is_wanted(encoding.claimed, position());
        })) {
        return false;
    }
    try {
        converter_.load({task.source_index, range.first_weight, range.weights}, room);
        return true;
    } catch (const Error& error) {
        for (const Encoding& encoding : task.encodings) {
            fail(encoding.missing, position(), error);
            fail(encoding.claimed, position(), error);
        }
        return false;
    }
}

void CpuWorker::write_missing(const Encoding& encoding) {
    if (!is_wanted(encoding.missing, position())) {
        return;
    }
    try {
        const Tally tally = converter_.convert(*encoding.tensor, queue_.prepare(bytes_in(encoding)));
        queue_.push({encoding.missing, range_.first_weight, position(), tally});
    } catch (const Error& error) {
        fail(encoding.missing, position(), error);
    }
}

void CpuWorker::verify_claimed(const Encoding& encoding) {
    std::optional<Tally> last;
    for (const Place& place : encoding.claimed) {
        Target& target = *place.target;
        target.outcome().attempt(position(), [&] {
            const std::span<std::byte> bytes = queue_.prepare(bytes_in(encoding));
            target.read(place.tensor, range_.first_weight, bytes, claimed_reads_);
            // Equal bytes have an equal error.
            if (const Tally tally = converter_.tally_of(*encoding.tensor, bytes); !last || last->hash != tally.hash) {
                last = tally.with_error(converter_.measure(*encoding.tensor, bytes));
            }
            const std::scoped_lock turn(target.turn());
            target.count(place.tensor, range_.first_weight, *last);
        });
    }
}

void work_on_cpu(const Source& source, const Work& work, const PipelineOptions& options) {
    ProgressCounter progress(Stage::encoding, work.slabs.weights(), options.listener);
    run_in_parallel(work.slabs.as_jobs(), options.threads, [&](Jobs& jobs) {
        CpuWorker worker(source, work, options);
        while (const auto job = jobs.take()) {
            const SlabRange range = work.slabs[*job];
            if (worker.load(range)) {
                for (const Encoding& encoding : work.tasks[range.tensor].encodings) {
                    worker.write_missing(encoding);
                    worker.verify_claimed(encoding);
                }
                progress.add(range.weights);
            }
        }
        worker.flush();
    });
}

}  // namespace quantlane
