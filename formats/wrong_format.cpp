#include "formats/wrong_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "formats/error.h"

namespace quantlane {
namespace {

struct Lookalike {
    std::string_view description;
    std::string_view remedy;
};

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    Lookalike kind;
};

constexpr std::string_view fetch_again = "download or copy the file again";
constexpr std::string_view check_path = "check that the path names the right file";
constexpr Lookalike before_gguf{"a model in a format older than GGUF", "convert the original checkpoint instead"};
constexpr Lookalike compressed{"a compressed file", "unpack it first"};

constexpr std::array signatures{
    Signature{0, "version https://git-lfs", {"a Git LFS pointer", "fetch the file itself with `git lfs pull`"}},
    Signature{0, "lmgg", before_gguf},
    Signature{0, "fmgg", before_gguf},
    Signature{0, "tjgg", before_gguf},
    Signature{0, "PK\x03\x04", {"a zip archive or PyTorch checkpoint", "unpack it, or use the model's safetensors"}},
    Signature{0, "\x1f\x8b", compressed},
    Signature{0, "\x28\xb5\x2f\xfd", compressed},
    Signature{0, "\xfd\x37zXZ", compressed},
    Signature{8, "{\"", {"a safetensors file", "for a checkpoint, give the folder that holds it and its config.json"}},
};

Lookalike identify_text(std::string_view text) {
    const std::size_t start = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");  // Also a byte-order mark.
    const char first = start == std::string_view::npos ? ' ' : text[start];
    if (first == '<') {
        return {"a web page", "download the file itself, not the page that links to it"};
    }
    return {first == '{' ? "JSON text" : "text", check_path};
}

Lookalike identify(std::string_view start) {
    if (start.empty()) {
        return {"an empty file", fetch_again};
    }
    for (const Signature& signature : signatures) {
        if (start.size() > signature.offset && start.substr(signature.offset).starts_with(signature.bytes) &&
            (signature.offset == 0 || start[signature.offset - 1] == '\0')) {
            return signature.kind;
        }
    }
    if (start.find_first_not_of('\0') == std::string_view::npos) {
        return {"an unfinished file that starts with zeros", fetch_again};
    }
    if (std::all_of(start.begin(), start.end(), [](unsigned char c) { return c >= ' ' || std::isspace(c) != 0; })) {
        return identify_text(start);
    }
    return {"binary data of an unknown kind", check_path};
}

}  // namespace

void fail_wrong_format(const InputFile& file, std::string_view expected) {
    fail_wrong_format(file.path().string(), file.read_start(bytes_that_tell_format), expected);
}

void fail_wrong_format(std::string_view file, std::string_view start, std::string_view expected) {
    const Lookalike kind = identify(start.substr(0, bytes_that_tell_format));
    throw Error(file, fmt::format("not {}: it looks like {}", expected, kind.description), kind.remedy);
}

}  // namespace quantlane
