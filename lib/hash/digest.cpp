#include "lib/hash/digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <xxhash.h>

#include <stdexcept>

namespace quantlane {
namespace {

constexpr std::array<std::uint8_t, 16> uuid_namespace{0xef, 0x00, 0x12, 0x06, 0xda, 0xdc, 0x5f, 0x6d,
                                                      0xa1, 0x5f, 0x33, 0x59, 0xe5, 0x77, 0xd4, 0xe5};

void require_success(bool succeeded, DigestKind kind) {
    if (!succeeded) {
        throw std::runtime_error(fmt::format("the hashing library cannot compute {}", name_of(kind)));
    }
}

std::string hexadecimal(std::span<const std::uint8_t> bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// RFC 4122, section 4.3.
std::string uuid_from(std::span<std::uint8_t> sha1) {
    sha1[6] = (sha1[6] & 0x0fU) | 0x50U;
    sha1[8] = (sha1[8] & 0x3fU) | 0x80U;
    const auto group = [&](std::size_t first, std::size_t count) { return hexadecimal(sha1.subspan(first, count)); };
    return fmt::format("{}-{}-{}-{}-{}", group(0, 4), group(4, 2), group(6, 2), group(8, 2), group(10, 6));
}

}  // namespace

void Digest::Free::operator()(XXH64_state_s* state) const {
    XXH64_freeState(state);
}

void Digest::Free::operator()(evp_md_ctx_st* state) const {
    EVP_MD_CTX_free(state);
}

Digest::Digest(DigestKind kind) : kind_(kind) {
    if (kind == DigestKind::xxh64) {
        xxhash_.reset(XXH64_createState());
        require_success(xxhash_ && XXH64_reset(xxhash_.get(), 0) == XXH_OK, kind);
        return;
    }
    // The library's clean-up at exit requires its threads to have ended, and OpenMP's outlive it.
    require_success(OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, kind);
    sha_.reset(EVP_MD_CTX_new());
    require_success(sha_ && EVP_DigestInit(sha_.get(), kind == DigestKind::sha256 ? EVP_sha256() : EVP_sha1()) == 1,
                    kind);
    if (kind == DigestKind::uuid) {
        add(std::as_bytes(std::span(uuid_namespace)));
    }
}

void Digest::add(std::span<const std::byte> bytes) {
    require_success(xxhash_ ? XXH64_update(xxhash_.get(), bytes.data(), bytes.size()) == XXH_OK
                            : EVP_DigestUpdate(sha_.get(), bytes.data(), bytes.size()) == 1,
                    kind_);
}

std::string Digest::finish() {
    if (xxhash_) {
        return fmt::format("{:016x}", XXH64_digest(xxhash_.get()));
    }
    std::array<std::uint8_t, EVP_MAX_MD_SIZE> bytes{};
    unsigned length = 0;
    require_success(EVP_DigestFinal(sha_.get(), bytes.data(), &length) == 1, kind_);
    return kind_ == DigestKind::uuid ? uuid_from(bytes) : hexadecimal(std::span(bytes).first(length));
}

}  // namespace quantlane
