#pragma once

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "formats/error.h"
#include "lib/import/open_source.h"
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"

namespace quantlane::test {

inline std::string read_tensor(const Source& source, std::size_t index) {
    std::string bytes(source.tensors()[index].bytes(), '\0');
    source.read(index, 0, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

// Reads `size` bytes in steps that three threads take in turn, as the pipeline's do.
template <class Read>
std::string read_in_steps(std::size_t size, std::size_t step, const Read& read) {
    std::string bytes(size, '\0');
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t start = next.fetch_add(step); start < size; start = next.fetch_add(step)) {
            read(start, std::as_writable_bytes(std::span(bytes)).subspan(start, std::min(step, size - start)));
        }
    };
    {
        const std::jthread second(work);
        const std::jthread third(work);
        work();
    }
    return bytes;
}

// A checkpoint that is written to a folder and opened from there.
struct Imported {
    explicit Imported(const Checkpoint& checkpoint, int shards = 1) {
        checkpoint.write(folder.path(), shards);
        source = open_source(folder.path());
    }

    [[nodiscard]] std::size_t index(std::string_view name) const {
        for (std::size_t i = 0; i < source->tensors().size(); ++i) {
            if (source->tensors()[i].name == name) {
                return i;
            }
        }
        throw std::runtime_error("no tensor " + std::string(name));
    }
    [[nodiscard]] const TensorInfo& tensor(std::string_view name) const { return source->tensors()[index(name)]; }
    [[nodiscard]] std::string bytes(std::string_view name) const { return read_tensor(*source, index(name)); }
    [[nodiscard]] const Metadata& metadata() const { return source->metadata(); }

    TempFolder folder;
    std::unique_ptr<Source> source;
};

inline bool same_model(const Source& a, const Source& b) {
    bool same = a.metadata() == b.metadata() && a.tensors() == b.tensors();
    for (std::size_t i = 0; same && i < a.tensors().size(); ++i) {
        same = read_tensor(a, i) == read_tensor(b, i);
    }
    return same;
}

// `action` throws an Error that has a remedy and holds each phrase.
template <class Action>
void check_error(const Action& action, const std::vector<std::string>& phrases) {
    std::string message = "(nothing was thrown)";
    try {
        action();
    } catch (const Error& error) {
        CHECK_FALSE(error.remedy().empty());
        message = error.what() + (" / " + error.remedy());
    }
    for (const std::string& phrase : phrases) {
        CAPTURE(message, phrase);
        CHECK(message.find(phrase) != std::string::npos);
    }
}

inline void check_refused(const std::filesystem::path& path, const std::vector<std::string>& phrases) {
    check_error([&] { open_source(path); }, phrases);
}

inline void check_refused(const Checkpoint& checkpoint, const std::vector<std::string>& phrases, int shards = 1) {
    check_error([&] { const Imported imported(checkpoint, shards); }, phrases);
}

}  // namespace quantlane::test
