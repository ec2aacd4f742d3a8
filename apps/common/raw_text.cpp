#include "apps/common/raw_text.h"

#include <algorithm>

#include "apps/common/program.h"
#include "formats/io/terminal.h"

namespace quantlane {

void print_raw(std::string_view bytes) {
    if (!output_is_terminal()) {
        print_text(bytes);
        return;
    }
    while (!bytes.empty()) {
        const std::string_view line = bytes.substr(0, bytes.find('\n'));
        print_text(printable(line) + '\n');
        bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    }
}

}  // namespace quantlane
