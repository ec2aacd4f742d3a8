#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/io/work_file.h"
#include "lib/pipeline/provenance.h"
#include "lib/pipeline/tally.h"

namespace quantlane {

// Which tensors of an unfinished file are finished. It is never synced, and a write to it may fail unnoticed, because
// an entry is only a claim: the tensor counts once its bytes, in the source and in the file, have the entry's hashes.
class Journal {
public:
    // The hashes are seeded with the fingerprint, so an entry that outlives its journal's heading verifies nothing.
    struct Entry {
        std::uint64_t source = 0;
        std::uint64_t output = 0;

        bool operator==(const Entry&) const = default;
    };

    // Takes up the journal of `output`, or starts one. One with another fingerprint is started again.
    Journal(const std::filesystem::path& output, const Fingerprint& fingerprint, std::size_t tensors,
            std::span<const std::filesystem::path> inputs);

    // Why an earlier journal was of no use. Otherwise empty.
    [[nodiscard]] std::string_view discarded_because() const { return discarded_because_; }

    // As they were found. An unfinished tensor has Entry{}.
    [[nodiscard]] const std::vector<Entry>& earlier_entries() const { return earlier_; }

    [[nodiscard]] Entry entry_for(const Tally& tally) const;

    // Entries wait for flush(), so that they can follow their tensors to the disk.
    void write(std::size_t tensor, const Entry& entry) { waiting_.emplace_back(tensor, entry); }
    void flush();

    // Once the file is complete.
    void remove();

private:
    std::unique_ptr<WorkFile> file_;
    std::uint64_t seed_;
    std::vector<Entry> earlier_;
    std::vector<std::pair<std::size_t, Entry>> waiting_;
    std::string_view discarded_because_;
};

}  // namespace quantlane
