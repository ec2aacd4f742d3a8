// Tensors that were encoded before the pipeline runs. They wait on disk, so that memory does not follow the model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "formats/io/input_file.h"
#include "formats/io/output_file.h"

namespace quantlane {

struct PreparedBlocks {
    std::shared_ptr<const InputFile> file;
    std::uint64_t offset = 0;
    std::uint64_t hash = 0;
};

// A file beside `output` that never gets a name. It lasts as long as any of its tensors.
class BlockStore {
public:
    BlockStore(const std::filesystem::path& output, std::uint64_t bytes, std::span<const std::filesystem::path> inputs);

    // `tensor` starts as PreparedBlocks(), and takes its parts in order, with none of another tensor between them.
    void append(std::span<const std::byte> blocks, PreparedBlocks& tensor);

private:
    struct Files {
        Files(const std::filesystem::path& output, std::uint64_t bytes, std::span<const std::filesystem::path> inputs)
            : writer(output, bytes, inputs), reader(writer.staged_path()) {}

        OutputFile writer;
        InputFile reader;
    };

    std::shared_ptr<Files> files_;
    std::uint64_t used_ = 0;
};

}  // namespace quantlane
