#include "formats/io/terminal.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>

namespace quantlane {

void prepare_standard_streams() {
    for (std::FILE* stream : {stdin, stdout, stderr}) {
        _setmode(_fileno(stream), _O_BINARY);
    }
    for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
        if (DWORD mode = 0; GetConsoleMode(GetStdHandle(stream), &mode)) {
            SetConsoleMode(GetStdHandle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        }
    }
    // The code page is the console's, and outlives the program.
    static const UINT earlier_code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8)) {
        std::atexit([] { SetConsoleOutputCP(earlier_code_page); });
    }
}

std::optional<std::size_t> terminal_columns() {
    CONSOLE_SCREEN_BUFFER_INFO console{};
    if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &console)) {
        return std::nullopt;
    }
    return console.srWindow.Right - console.srWindow.Left + 1;
}

bool output_is_terminal() {
    DWORD mode = 0;
    return GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode);
}

}  // namespace quantlane
