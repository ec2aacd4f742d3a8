#include "lib/hash/tensor_digests.h"

#include <algorithm>
#include <span>

#include "formats/gguf/listing.h"
#include "lib/pipeline/buffer.h"
#include "lib/pipeline/parallel.h"

namespace quantlane {
namespace {

constexpr std::uint64_t bytes_per_read = 1U << 17U;  // They stay in a core's L2 cache until they are hashed.

// The part of a tensor that lies in one window.
struct Piece {
    std::size_t tensor;
    std::uint64_t offset;
    std::uint64_t bytes;
    bool ends_tensor;
};

using Window = std::vector<Piece>;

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

std::vector<Window> cut_into_windows(std::span<const ListedTensor> tensors, std::uint64_t window_bytes) {
    std::vector<Window> windows(1);
    std::uint64_t room = window_bytes;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        std::uint64_t offset = tensors[i].offset;
        std::uint64_t left = tensors[i].size.value_or(0);
        while (left > room) {
            windows.back().push_back({i, offset, room, false});
            windows.emplace_back();
            offset += room;
            left -= std::exchange(room, window_bytes);
        }
        windows.back().push_back({i, offset, left, true});
        room -= left;
    }
    return windows;
}

// Each digest is a serial stream, so the work is divided by line of the manifest.
class Hasher {
public:
    Hasher(const InputFile& file, std::span<const ListedTensor> tensors, const DigestRequest& request)
        : file_(&file), lines_per_tensor_(request.of_each_tensor.size()) {
        for (const ListedTensor& tensor : tensors) {
            for (const DigestKind kind : request.of_each_tensor) {
                lines_.push_back({kind, tensor.name});
            }
        }
        first_joined_line_ = lines_.size();
        for (const DigestKind kind : request.of_all_tensors) {
            lines_.push_back({kind, std::nullopt});
        }
        unfinished_.resize(lines_.size());
    }

    // The joined digests take longest, so they are dealt first.
    void add(std::span<const Piece> window, bool is_last) {
        const std::size_t joined = lines_.size() - first_joined_line_;
        run_in_parallel(joined + window.size() * lines_per_tensor_, default_threads(), [&](Jobs& jobs) {
            Buffer buffer;
            while (const auto job = jobs.take()) {
                if (*job < joined) {
                    advance(first_joined_line_ + *job, window, is_last, buffer);
                    continue;
                }
                const Piece& piece = window[(*job - joined) / lines_per_tensor_];
                advance(piece.tensor * lines_per_tensor_ + (*job - joined) % lines_per_tensor_, {&piece, 1},
                        piece.ends_tensor, buffer);
            }
        });
    }

    std::vector<DigestLine> lines() && { return std::move(lines_); }

private:
    void advance(std::size_t line, std::span<const Piece> pieces, bool finishes, Buffer& buffer) {
        std::optional<Digest>& slot = unfinished_[line];
        Digest& digest = slot ? *slot : slot.emplace(lines_[line].kind);
        for (const Piece& piece : pieces) {
            for (std::uint64_t done = 0; done < piece.bytes; done += bytes_per_read) {
                file_->read(piece.offset + done, buffer.resize(std::min(piece.bytes - done, bytes_per_read)));
                digest.add(buffer.bytes());
            }
        }
        if (finishes) {
            lines_[line].digest = digest.finish();
            slot.reset();
        }
    }

    const InputFile* file_;
    std::size_t lines_per_tensor_;
    std::size_t first_joined_line_ = 0;
    std::vector<DigestLine> lines_;
    std::vector<std::optional<Digest>> unfinished_;
};

}  // namespace

std::vector<DigestLine> digest_tensors(const std::filesystem::path& path, const DigestRequest& request) {
    const InputFile file(path);
    const std::vector<ListedTensor> tensors = sized_tensors(file);
    const std::vector<Window> windows = cut_into_windows(tensors, request.window_bytes);
    Hasher hasher(file, tensors, request);
    for (const Window& window : windows) {
        hasher.add(window, &window == &windows.back());
    }
    return std::move(hasher).lines();
}

}  // namespace quantlane
