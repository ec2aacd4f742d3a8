#include "formats/io/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace quantlane {

void prepare_standard_streams() {}

std::optional<std::size_t> terminal_columns() {
    constexpr std::size_t usual_columns = 80;
    winsize size{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) {
        return std::nullopt;
    }
    return size.ws_col > 0 ? size.ws_col : usual_columns;
}

bool output_is_terminal() {
    return isatty(STDOUT_FILENO) != 0;
}

}  // namespace quantlane
