#include "lib/batch/sha256.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "formats/io/input_file.h"
#include "lib/pipeline/buffer.h"

namespace quantlane {

std::string sha256_of(const std::filesystem::path& path) {
    const auto require = [](bool succeeded) {
        if (!succeeded) {
            throw std::runtime_error("OpenSSL cannot compute SHA-256");
        }
    };
    const InputFile file(path);
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    require(context && EVP_DigestInit(context.get(), EVP_sha256()) == 1);
    Buffer buffer;
    for (std::uint64_t done = 0; done < file.size(); done += buffer.bytes().size()) {
        file.read(done, buffer.resize(std::min<std::uint64_t>(file.size() - done, 1 << 18)));
        require(EVP_DigestUpdate(context.get(), buffer.bytes().data(), buffer.bytes().size()) == 1);
    }
    std::array<unsigned char, 32> digest{};
    require(EVP_DigestFinal(context.get(), digest.data(), nullptr) == 1);
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace quantlane
