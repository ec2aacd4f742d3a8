#include <windows.h>

#include <atomic>

#include "formats/io/os.h"

namespace quantlane::os {
namespace {

std::atomic<void (*)()> before_dying;

BOOL WINAPI on_console_event(DWORD /*event*/) {
    before_dying.load()();
    ExitProcess(STATUS_CONTROL_C_EXIT);
}

}  // namespace

std::optional<std::uint64_t> file_size_limit() {
    return std::nullopt;
}

// Large pages need a privilege that users do not have.
void prefer_huge_pages(std::span<std::byte> /*memory*/) {}

// Handles have no such limit.
void raise_open_file_limit() {}

void on_interruption(void (*last_words)()) {
    if (before_dying.exchange(last_words) == nullptr) {
        SetConsoleCtrlHandler(on_console_event, TRUE);
    }
}

void write_to_standard_error(std::string_view text) {
    DWORD count = 0;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text.data(), static_cast<DWORD>(text.size()), &count, nullptr);
}

bool standard_error_is_terminal() {
    DWORD mode = 0;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode);
}

}  // namespace quantlane::os
