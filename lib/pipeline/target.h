#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/io/input_file.h"
#include "formats/io/joined_writes.h"
#include "formats/io/output_file.h"
#include "formats/io/read_ahead.h"
#include "lib/pipeline/journal.h"
#include "lib/pipeline/outcome.h"
#include "lib/pipeline/output.h"

namespace quantlane {

// One file while it is being made: where its bytes are, and what is known of each tensor.
//
// Earlier work is a finished file under the final name, or the tensors that a journal lists. Either is only claimed
// until a pass over the source has verified it. What does not verify is missing again, and needs one more pass.
class Target {
public:
    enum class State : std::uint8_t { missing, claimed, verified, written };

    Target(const Output& output, const PlannedFile& file, Outcome& outcome);

    [[nodiscard]] const std::filesystem::path& path() const { return file_->path; }
    [[nodiscard]] std::span<const PlannedTensor> tensors() const { return output_->tensors_of(*file_); }
    [[nodiscard]] State state(std::size_t tensor) const { return states_[tensor]; }
    [[nodiscard]] const Tally& tally(std::size_t tensor) const { return tallies_[tensor]; }
    [[nodiscard]] Outcome& outcome() const { return *outcome_; }
    [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

    // Before a pass, one of these two. The first claims the file under the final name, if its header is the plan's.
    void claim_finished_file();
    void stage(std::span<const std::filesystem::path> inputs, bool resume, std::uint64_t space_promised);
    [[nodiscard]] bool is_open() const { return reader_.has_value(); }
    [[nodiscard]] bool is_staged() const { return staged_.has_value(); }
    [[nodiscard]] std::uint64_t space_needed() const { return staged_ ? staged_->space_needed() : 0; }

    // During a pass, on any thread. Slabs may come in any order. The last three need the turn, and a turn
    // that wrote ends with flush_writes().
    std::mutex& turn() { return turn_; }
    void read(std::size_t tensor, std::uint64_t first_weight, std::span<std::byte> bytes, ReadAhead& ahead) const;
    void write(std::size_t tensor, std::uint64_t first_weight, std::span<const std::byte> bytes);
    void count(std::size_t tensor, std::uint64_t first_weight, const Tally& tally);
    void flush_writes();

    // After a pass, one of these two.
    void settle_pass();
    void forget_pass();
    [[nodiscard]] bool is_complete() const;

    // Once it is complete, in this order. They leave a finished file as it is.
    void write_header();
    [[nodiscard]] bool has_planned_header() const;
    void sync();
    void commit();

    [[nodiscard]] DataHashes data_hashes() const;
    [[nodiscard]] std::uint64_t checksum() const;  // After write_header().

private:
    void settle_finished_file();
    void settle_journal();
    void make_missing(std::size_t tensor);
    void notice(std::string_view what, std::string_view why);

    const Output* output_;
    const PlannedFile* file_;
    Outcome* outcome_;
    std::uint32_t alignment_;

    std::optional<OutputFile> staged_;
    JoinedWrites writes_{[this](std::uint64_t offset, auto bytes) { staged_->write(offset, bytes); }};
    std::optional<Journal> journal_;
    std::optional<InputFile> reader_;  // Of the staged file, or else of the finished one.
    DataHashes finished_hashes_;
    std::uint64_t header_hash_ = 0;
    std::vector<std::string> notices_;

    std::mutex turn_;
    std::vector<State> states_;
    std::vector<Tally> tallies_;
    std::map<std::pair<std::size_t, std::uint64_t>, Tally> early_;  // By tensor and first weight.
};

}  // namespace quantlane
