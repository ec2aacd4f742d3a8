#include "lib/pipeline/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "formats/error.h"
#include "formats/gguf/alignment.h"
#include "formats/gguf/reader.h"
#include "lib/pipeline/checksum.h"
#include "lib/pipeline/slabs.h"

namespace quantlane {
namespace {

constexpr std::string_view made_again = "was made again";
constexpr std::string_view started_again = "was not resumed";

}  // namespace

Target::Target(const Output& output, const PlannedFile& file, Outcome& outcome)
    : output_(&output),
      file_(&file),
      outcome_(&outcome),
      alignment_(alignment_of(file.metadata)),
      states_(file.tensor_count),
      tallies_(file.tensor_count) {}

void Target::claim_finished_file() {
    if (std::error_code absent; !std::filesystem::is_regular_file(std::filesystem::symlink_status(path(), absent))) {
        return;
    }
    try {
        InputFile finished(path());
        const GgufHeader header = read_gguf(finished);
        const std::optional<Provenance> recorded = recorded_in(header.metadata);
        if (!recorded) {
            notice(made_again, "it did not record what it was made from");
        } else if (recorded->fingerprint != output_->fingerprint()) {
            notice(made_again, describe_change(recorded->fingerprint, output_->fingerprint()));
        } else if (finished.size() != file_->bytes || !output_->is_header_of(*file_, recorded->data, header)) {
            notice(made_again, "its header or its size was not the planned one");
        } else {
            finished_hashes_ = recorded->data;
            reader_ = std::move(finished);
            std::ranges::fill(states_, State::claimed);
        }
    } catch (const Error&) {
        notice(made_again, "it could not be read");
    }
}

void Target::stage(std::span<const std::filesystem::path> inputs, bool resume, std::uint64_t space_promised) {
    OutputFile& staged = staged_.emplace(path(), file_->bytes, inputs, OutputFile::Staging::resumable, space_promised);
    reader_.emplace(staged.staged_path());
    if (!staged.is_resumable()) {
        return;
    }
    staged.write(0, std::array<std::byte, 4>{});  // An earlier run may have got as far as the header.
    const Journal& journal = journal_.emplace(path(), output_->fingerprint(), states_.size(), inputs);
    if (resume && !journal.discarded_because().empty()) {
        notice(started_again, journal.discarded_because());
    }
    for (std::size_t tensor = 0; tensor < states_.size(); ++tensor) {
        if (journal.earlier_entries()[tensor] != Journal::Entry{}) {
            states_[tensor] = State::claimed;
            if (!resume) {
                make_missing(tensor);
            }
        }
    }
}

void Target::read(std::size_t tensor, std::uint64_t first_weight, std::span<std::byte> bytes, ReadAhead& ahead) const {
    ahead.read(*reader_, tensors()[tensor].output.offset_of(first_weight), bytes);
}

void Target::write(std::size_t tensor, std::uint64_t first_weight, std::span<const std::byte> bytes) {
    write_slab(writes_, tensors()[tensor].output, first_weight, bytes, alignment_);
}

void Target::flush_writes() {
    writes_.flush();
    if (journal_) {
        journal_->flush();
    }
}

// Errors are added in the tensor's order, so that they round the same way on any number of threads.
void Target::count(std::size_t tensor, std::uint64_t first_weight, const Tally& tally) {
    Tally& sum = tallies_[tensor];
    if (first_weight != sum.weights) {
        early_.emplace(std::pair(tensor, first_weight), tally);
        return;
    }
    sum.add(tally);
    while (const auto next = early_.extract({tensor, sum.weights})) {
        sum.add(next.mapped());
    }
    if (journal_ && states_[tensor] == State::missing && sum.weights == tensors()[tensor].output.weights()) {
        journal_->write(tensor, journal_->entry_for(sum));
    }
}

void Target::settle_pass() {
    std::ranges::replace(states_, State::missing, State::written);
    if (is_staged()) {
        settle_journal();
    } else {
        settle_finished_file();
    }
    std::ranges::replace(states_, State::claimed, State::verified);
}

void Target::settle_finished_file() {
    if (const DataHashes found = data_hashes(); found != finished_hashes_) {
        notice(made_again, found.source != finished_hashes_.source ? weights_changed : "its data was damaged");
        reader_.reset();
        for (std::size_t tensor = 0; tensor < states_.size(); ++tensor) {
            make_missing(tensor);
        }
    }
}

void Target::settle_journal() {
    std::vector<std::size_t> refuted;
    std::vector<std::size_t> claimed;
    bool same_source = true;
    for (std::size_t tensor = 0; tensor < states_.size(); ++tensor) {
        if (states_[tensor] == State::claimed) {
            const Journal::Entry& claim = journal_->earlier_entries()[tensor];
            const Journal::Entry found = journal_->entry_for(tallies_[tensor]);
            same_source = same_source && found.source == claim.source;
            claimed.push_back(tensor);
            if (found != claim) {
                refuted.push_back(tensor);
            }
        }
    }
    if (!same_source) {
        notice(started_again, weights_changed);
        refuted = claimed;
    } else if (!refuted.empty()) {
        notice("was resumed in part",
               fmt::format("{} of its {} finished tensors had not reached the disk", refuted.size(), claimed.size()));
    }
    for (const std::size_t tensor : refuted) {
        make_missing(tensor);
    }
}

void Target::forget_pass() {
    early_.clear();
    for (std::size_t tensor = 0; tensor < states_.size(); ++tensor) {
        if (states_[tensor] == State::missing) {
            make_missing(tensor);
        } else if (states_[tensor] == State::claimed) {
            tallies_[tensor] = {};
        }
    }
}

void Target::make_missing(std::size_t tensor) {
    states_[tensor] = State::missing;
    tallies_[tensor] = {};
    if (journal_) {
        journal_->write(tensor, {});
        journal_->flush();
    }
}

bool Target::is_complete() const {
    return is_open() && std::ranges::count(states_, State::missing) == 0;
}

// It comes last, so that what a kill leaves behind does not pass for a model.
void Target::write_header() {
    const std::vector<std::byte> header = output_->header_of(*file_, data_hashes());
    header_hash_ = hash_bytes(header);
    if (!staged_) {
        return;
    }
    // The gaps may hold what an earlier run wrote.
    for (std::size_t tensor = 0; tensor < states_.size() && staged_->has_earlier_bytes(); ++tensor) {
        const TensorInfo& info = tensors()[tensor].output;
        staged_->write(info.offset + info.bytes(), std::vector<std::byte>(padding_after(info.bytes(), alignment_)));
    }
    staged_->write(0, header);
}

bool Target::has_planned_header() const {
    try {
        if (!staged_) {
            return true;
        }
        const InputFile file(staged_->staged_path());
        return file.size() == file_->bytes && output_->is_header_of(*file_, data_hashes(), read_gguf(file));
    } catch (const Error&) {
        return false;  // The reader's message would name the staged file, and advise a new download.
    }
}

void Target::sync() {
    if (staged_) {
        staged_->sync();
    }
}

void Target::commit() {
    if (journal_) {
        journal_->remove();
    }
    reader_.reset();
    if (staged_) {
        staged_->commit();
    }
}

DataHashes Target::data_hashes() const {
    DataHashes hashes;
    for (std::size_t tensor = 0; tensor < tallies_.size(); ++tensor) {
        hashes.add(tensors()[tensor].output.name, tallies_[tensor]);
    }
    return hashes;
}

std::uint64_t Target::checksum() const {
    std::vector<std::uint64_t> hashes(tallies_.size());
    std::ranges::transform(tallies_, hashes.begin(), &Tally::hash);
    return hash_values(hashes, header_hash_);
}

void Target::notice(std::string_view what, std::string_view why) {
    notices_.push_back(fmt::format("{} {}: {}", printable(path().filename().string()), what, why));
}

}  // namespace quantlane
