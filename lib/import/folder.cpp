#include "lib/import/folder.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/error.h"
#include "formats/wrong_format.h"
#include "lib/common/saved_text.h"
#include "lib/common/text.h"

namespace quantlane::checkpoint {

namespace fs = std::filesystem;

bool Folder::has(const fs::path& name) const {
    std::error_code left_to_the_reader;
    return fs::symlink_status(path_ / name, left_to_the_reader).type() != fs::file_type::not_found;
}

std::vector<fs::path> Folder::list(const fs::path& subfolder) const {
    std::vector<fs::path> names;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_ / subfolder, error)) {
        names.push_back(subfolder / entry.path().filename());
    }
    if (error) {
        throw Error((path_ / subfolder).string(), "cannot list the folder: " + error.message(),
                    "check that it is a folder and that you may read it");
    }
    std::sort(names.begin(), names.end());
    return names;
}

InputFile Folder::open(const fs::path& name) {
    return InputFile(opened_.emplace_back(path_ / name));
}

std::string Folder::read_bytes(const fs::path& name, std::uint64_t largest) {
    const InputFile file = open(name);
    if (file.size() > largest) {
        throw Error(file.path().string(),
                    fmt::format("the file has {} bytes, and the limit is {}", file.size(), largest),
                    "check that this is the checkpoint's own file");
    }
    return file.read_start(file.size());
}

std::string Folder::read_text(const fs::path& name, std::uint64_t largest) {
    return replace_all(without_byte_order_mark(read_bytes(name, largest)), "\r\n", "\n");
}

Json Folder::read_json(const fs::path& name) {
    if (!has(name)) {
        return {};
    }
    const std::string bytes = read_bytes(name);
    const std::string_view text = without_byte_order_mark(bytes);
    if (const std::size_t first = text.find_first_not_of(" \t\r\n"); first == std::string::npos || text[first] != '{') {
        refuse_format(name, "a JSON object");
    }
    return Json::parse(text, path_ / name);
}

void Folder::refuse_format(const fs::path& name, std::string_view expected) const {
    fail_wrong_format(InputFile(path_ / name), expected);
}

void Folder::refuse(std::string_view cause, std::string_view remedy) const {
    throw Error(path_.string(), cause, remedy);
}

bool has_extension(const fs::path& path, std::string_view extension) {
    return lower_case(path.extension().string()) == extension;
}

}  // namespace quantlane::checkpoint
