// A journal is a Heading and then an Entry for each tensor, as they lie in memory.
#include "lib/pipeline/journal.h"

#include <array>

#include "formats/io/input_file.h"
#include "formats/io/joined_writes.h"
#include "lib/pipeline/checksum.h"

namespace quantlane {
namespace {

struct Heading {
    static constexpr std::array<char, 16> this_version{"quantlane log 1"};

    std::array<char, 16> version{};
    Fingerprint fingerprint;
};

std::uint64_t offset_of_entry(std::size_t tensor) {
    return sizeof(Heading) + tensor * sizeof(Journal::Entry);
}

}  // namespace

Journal::Journal(const std::filesystem::path& output, const Fingerprint& fingerprint, std::size_t tensors,
                 std::span<const std::filesystem::path> inputs)
    : file_(WorkFile::hold(output, "journal", inputs)), seed_(hash_values(std::array{fingerprint})), earlier_(tensors) {
    if (file_ == nullptr) {
        return;
    }
    std::array<Heading, 1> heading{};
    if (const InputFile old(file_->path()); old.size() >= sizeof heading) {
        old.read(0, std::as_writable_bytes(std::span(heading)));
        discarded_because_ = heading[0].version == Heading::this_version
                                 ? describe_change(heading[0].fingerprint, fingerprint)
                                 : "its journal is damaged, or from another version";
        if (discarded_because_.empty() && old.size() >= offset_of_entry(tensors)) {
            old.read(offset_of_entry(0), std::as_writable_bytes(std::span(earlier_)));
            return;
        }
    }
    heading[0] = {Heading::this_version, fingerprint};
    write_at(file_->descriptor(), offset_of_entry(0), std::as_bytes(std::span(earlier_)));
    write_at(file_->descriptor(), 0, std::as_bytes(std::span(heading)));
}

Journal::Entry Journal::entry_for(const Tally& tally) const {
    return {hash_values(std::array{tally.source_hash}, seed_),
            hash_values(std::array{tally.source_hash, tally.hash}, seed_)};
}

void Journal::flush() {
    JoinedWrites writes([&](std::uint64_t offset, auto bytes) {
        if (file_ != nullptr) {
            write_at(file_->descriptor(), offset, bytes);
        }
    });
    for (const auto& [tensor, entry] : std::exchange(waiting_, {})) {
        writes.write(offset_of_entry(tensor), std::as_bytes(std::span(&entry, 1)));
    }
    writes.flush();
}

void Journal::remove() {
    if (file_ != nullptr) {
        file_->mark_as_served();
        file_.reset();
    }
}

}  // namespace quantlane
