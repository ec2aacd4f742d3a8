#include "lib/batch/sha256.h"

#include <algorithm>

#include "formats/io/input_file.h"
#include "lib/hash/digest.h"
#include "lib/pipeline/buffer.h"

namespace quantlane {

std::string sha256_of(const std::filesystem::path& path) {
    const InputFile file(path);
    Digest digest(DigestKind::sha256);
    Buffer buffer;
    for (std::uint64_t done = 0; done < file.size(); done += buffer.bytes().size()) {
        file.read(done, buffer.resize(std::min<std::uint64_t>(file.size() - done, 1 << 18)));
        digest.add(buffer.bytes());
    }
    return digest.finish();
}

}  // namespace quantlane
