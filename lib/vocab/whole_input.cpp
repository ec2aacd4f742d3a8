#include "lib/vocab/whole_input.h"

#include <fmt/format.h>

#include <array>

#include "formats/error.h"
#include "formats/io/input_file.h"
#include "formats/io/input_stream.h"
#include "lib/vocab/encoder.h"

namespace quantlane::vocab {

std::string read_whole_input(const std::filesystem::path& path) {
    if (std::error_code absent; path != "-" && (!exists(path, absent) || is_directory(path, absent))) {
        const InputFile refused(path);  // Its message speaks of a file, not of a pipe.
    }
    const InputStream input(path);
    const auto require_room = [&](std::uintmax_t size) {
        if (size > longest_text) {
            throw Error(input.name(), fmt::format("is longer than {} MiB", longest_text >> 20), "give it in parts");
        }
    };
    std::string text;
    if (std::error_code unknown; path != "-" && std::filesystem::is_regular_file(path, unknown)) {
        require_room(std::filesystem::file_size(path));
        text.reserve(std::filesystem::file_size(path));
    }
    std::array<char, 1 << 16> buffer;
    while (const std::size_t count = input.read_some(buffer)) {
        require_room(text.size() + count);
        text.append(buffer.data(), count);
    }
    return text;
}

}  // namespace quantlane::vocab
