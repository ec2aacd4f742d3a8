// Turns an input into the files that parsers read.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace quantlane::fuzz {

inline void expect(bool holds, const char* promise) {
    if (!holds) {
        throw std::logic_error(std::string("it is not so that ") + promise);
    }
}

// One input can hold several files, each after a line "@NAME". With no lengths to keep right, most mutations get far.
using Parts = std::map<std::string, std::string, std::less<>>;
Parts parts_of(std::string_view input);
std::string input_of(const Parts& parts);

// The scratch folder, holding just these files. Names that are not plain are left out.
const std::filesystem::path& as_folder(const Parts& files);

// The only file of the scratch folder.
std::filesystem::path as_file(std::string_view bytes);

}  // namespace quantlane::fuzz
