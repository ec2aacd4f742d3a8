#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH64_state_s;
struct evp_md_ctx_st;

namespace quantlane {

// In the order of a manifest. A UUID is of version 5, in llama.cpp's namespace.
enum class DigestKind : std::uint8_t { xxh64, sha1, sha256, uuid };

inline constexpr std::array<std::string_view, 4> digest_names{"xxh64", "sha1", "sha256", "uuid"};

constexpr std::string_view name_of(DigestKind kind) {
    return digest_names[static_cast<std::size_t>(kind)];
}

// Of bytes that come in pieces.
class Digest {
public:
    explicit Digest(DigestKind kind);

    void add(std::span<const std::byte> bytes);

    // In lower-case hexadecimal. Nothing may be added afterwards.
    std::string finish();

private:
    struct Free {
        void operator()(XXH64_state_s* state) const;
        void operator()(evp_md_ctx_st* state) const;
    };

    DigestKind kind_;
    std::unique_ptr<XXH64_state_s, Free> xxhash_;
    std::unique_ptr<evp_md_ctx_st, Free> sha_;
};

}  // namespace quantlane
