#pragma once

#include <atomic>
#include <filesystem>

namespace quantlane {

// Whatever has this name is removed when the object goes, or when Ctrl-C or a similar signal ends the program.
class TemporaryName {
public:
    // A fresh hidden name in a folder.
    explicit TemporaryName(const std::filesystem::path& folder) : TemporaryName(fresh_name_in(folder), false) {}

    // A file that is `worth_resuming` stays after a signal, and a line on standard error names it.
    TemporaryName(std::filesystem::path path, bool worth_resuming);
    TemporaryName(const TemporaryName&) = delete;
    TemporaryName& operator=(const TemporaryName&) = delete;
    ~TemporaryName();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    // From now on, nothing is removed.
    void release() { *live_name_ = nullptr; }

private:
    static std::filesystem::path fresh_name_in(const std::filesystem::path& folder);

    std::filesystem::path path_;
    std::atomic<const std::filesystem::path::value_type*>* live_name_;
};

}  // namespace quantlane
