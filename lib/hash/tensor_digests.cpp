// A digest is serial, so threads form an assembly line. Each reads a chunk into its own cache, and takes it through
// every digest in turn, behind the thread that has the chunk before. The file is read once, and in order.
#include "lib/hash/tensor_digests.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <span>

#include "formats/gguf/listing.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

constexpr int threads_for_reading = 3;  // Beside one for each digest. More would only wait.

// A type needs no decoder here, only a known size.
std::vector<ListedTensor> sized_tensors(const InputFile& file) {
    GgufListing listing = list_gguf(file);
    if (!listing.damage.empty()) {
        throw Error(listing.damage.front());
    }
    if (std::ranges::any_of(listing.tensors, [](const ListedTensor& tensor) { return !tensor.size; })) {
        throw Error(listing.unsupported.at(0));
    }
    return std::move(listing.tensors);
}

// The tensors' bytes end to end, without padding.
class JoinedTensors {
public:
    explicit JoinedTensors(const std::filesystem::path& path) : file_(path), tensors_(sized_tensors(file_)) {
        for (const ListedTensor& tensor : tensors_) {
            ends_.push_back(size_ += tensor.size.value_or(0));
        }
    }

    [[nodiscard]] const std::vector<ListedTensor>& tensors() const { return tensors_; }
    [[nodiscard]] const std::vector<std::uint64_t>& ends() const { return ends_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }

    void read(std::uint64_t start, std::span<std::byte> bytes) const {
        while (!bytes.empty()) {
            const auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, start) - ends_.begin());
            const std::uint64_t count = std::min<std::uint64_t>(bytes.size(), ends_[i] - start);
            file_.read(tensors_[i].offset + start - (i == 0 ? 0 : ends_[i - 1]), bytes.first(count));
            bytes = bytes.subspan(count);
            start += count;
        }
    }

private:
    InputFile file_;
    std::vector<ListedTensor> tensors_;
    std::vector<std::uint64_t> ends_;
    std::uint64_t size_ = 0;
};

// One place on the line. It makes a digest of each stretch of the bytes, up to the next of `ends`.
class alignas(64) Station {
public:
    Station(DigestKind kind, std::vector<std::uint64_t> ends) : kind_(kind), ends_(std::move(ends)), digest_(kind) {}

    [[nodiscard]] DigestLine line(std::size_t stretch, std::optional<std::string> tensor) const {
        return {kind_, std::move(tensor), finished_[stretch]};
    }

    void await_turn(std::size_t chunk) const {
        for (std::uint32_t turn = turn_; turn != static_cast<std::uint32_t>(chunk); turn = turn_) {
            turn_.wait(turn);
        }
    }

    void end_turn() {
        ++turn_;
        turn_.notify_all();
    }

    void add(std::span<const std::byte> bytes) {
        while (finished_.size() < ends_.size() && ends_[finished_.size()] - position_ <= bytes.size()) {
            const std::uint64_t count = ends_[finished_.size()] - position_;
            digest_.add(bytes.first(count));
            finished_.push_back(std::exchange(digest_, Digest(kind_)).finish());
            bytes = bytes.subspan(count);
            position_ += count;
        }
        digest_.add(bytes);
        position_ += bytes.size();
    }

private:
    DigestKind kind_;
    std::vector<std::uint64_t> ends_;
    Digest digest_;
    std::uint64_t position_ = 0;
    std::vector<std::string> finished_;
    std::atomic<std::uint32_t> turn_ = 0;  // The width of a futex. It may wrap.
};

// A chunk that fails still takes its turns, or later ones would wait for ever.
void pass_chunk(const JoinedTensors& joined, std::size_t chunk, std::uint64_t chunk_bytes, Buffer& buffer,
                std::deque<Station>& stations) {
    std::exception_ptr failure;
    const auto attempt = [&](auto step) {
        try {
            if (!failure) {
                step();
            }
        } catch (...) {
            failure = std::current_exception();
        }
    };
    const std::uint64_t start = chunk * chunk_bytes;
    attempt([&] { joined.read(start, buffer.resize(std::min(chunk_bytes, joined.size() - start))); });
    for (Station& station : stations) {
        station.await_turn(chunk);
        attempt([&] { station.add(buffer.bytes()); });
        station.end_turn();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

}  // namespace

std::vector<DigestLine> digest_tensors(const std::filesystem::path& path, const DigestRequest& request) {
    const JoinedTensors joined(path);
    std::deque<Station> stations;
    for (const DigestKind kind : request.of_each_tensor) {
        stations.emplace_back(kind, joined.ends());
    }
    for (const DigestKind kind : request.of_all_tensors) {
        stations.emplace_back(kind, std::vector{joined.size()});
    }

    const int threads = std::min(default_threads(), static_cast<int>(stations.size()) + threads_for_reading);
    run_in_parallel(joined.size() / request.chunk_bytes + 1, threads, [&](Jobs& jobs) {
        Buffer buffer;
        while (const auto chunk = jobs.take()) {
            pass_chunk(joined, *chunk, request.chunk_bytes, buffer, stations);
        }
    });

    std::vector<DigestLine> lines;
    for (std::size_t tensor = 0; tensor < joined.tensors().size(); ++tensor) {
        for (std::size_t i = 0; i < request.of_each_tensor.size(); ++i) {
            lines.push_back(stations[i].line(tensor, joined.tensors()[tensor].name));
        }
    }
    for (std::size_t i = request.of_each_tensor.size(); i < stations.size(); ++i) {
        lines.push_back(stations[i].line(0, std::nullopt));
    }
    return lines;
}

}  // namespace quantlane
