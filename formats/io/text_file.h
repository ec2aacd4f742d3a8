#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "formats/io/output_file.h"

namespace quantlane {

// Text that replaces a file all at once. A path that cannot take it is refused here, before the text is ready.
class TextFile {
public:
    TextFile(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs,
             const FileKind& kind = {"text", "", ""})
        : file_(path, 0, inputs, kind) {}

    void commit(std::string_view text) {
        file_.write(0, std::as_bytes(std::span(text)));
        file_.commit();
    }

private:
    OutputFile file_;
};

}  // namespace quantlane
