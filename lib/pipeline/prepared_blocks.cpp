#include "lib/pipeline/prepared_blocks.h"

#include "lib/pipeline/checksum.h"

namespace quantlane {

BlockStore::BlockStore(const std::filesystem::path& output, std::uint64_t bytes,
                       std::span<const std::filesystem::path> inputs)
    : files_(std::make_shared<Files>(output, bytes, inputs)) {}

void BlockStore::append(std::span<const std::byte> blocks, PreparedBlocks& tensor) {
    if (tensor.file == nullptr) {
        tensor = {{files_, &files_->reader}, used_};
    }
    files_->writer.write(used_, blocks);
    used_ += blocks.size();
    tensor.hash = hash_bytes(blocks, tensor.hash);
}

}  // namespace quantlane
