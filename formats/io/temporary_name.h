#pragma once

#include <filesystem>

namespace quantlane {

// A fresh hidden name in a folder. Whatever has that name is removed when this object goes, or when Ctrl-C or a
// similar signal ends the program.
class TemporaryName {
public:
    explicit TemporaryName(const std::filesystem::path& folder);
    TemporaryName(const TemporaryName&) = delete;
    TemporaryName& operator=(const TemporaryName&) = delete;
    ~TemporaryName();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

}  // namespace quantlane
