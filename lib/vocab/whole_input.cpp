#include "lib/vocab/whole_input.h"

#include <fmt/format.h>

#include <array>

#include "formats/error.h"
#include "formats/io/input_file.h"
#include "formats/io/input_stream.h"
#include "lib/vocab/encoder.h"

namespace quantlane::vocab {
namespace {

void require_room(const std::string& name, std::uint64_t size) {
    if (size > longest_text) {
        throw Error(name, fmt::format("is longer than {} MiB", longest_text >> 20), "give it in parts");
    }
}

}  // namespace

std::string read_whole_input(const std::filesystem::path& path) {
    if (std::error_code absent; path != "-" && !is_other(status(path, absent))) {
        const InputFile file(path);
        require_room(path.string(), file.size());
        if (file.size() > 0) {  // The system's own files claim to be empty.
            return file.read_start(file.size());
        }
    }
    const InputStream input(path);
    std::string text;
    std::array<char, 1 << 16> buffer;
    while (const std::size_t count = input.read_some(buffer)) {
        require_room(input.name(), text.size() + count);
        text.append(buffer.data(), count);
    }
    return text;
}

}  // namespace quantlane::vocab
