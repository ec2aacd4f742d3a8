#include "apps/common/table.h"

#include <utf8proc.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "formats/error.h"

namespace quantlane {
namespace {

constexpr std::size_t column_gap = 2;

// `text` is valid UTF-8, without control characters.
std::size_t terminal_width(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        if (static_cast<unsigned char>(text.front()) < 0x80) {
            text.remove_prefix(1);
            ++width;
            continue;
        }
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t length =
            utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
        text.remove_prefix(static_cast<std::size_t>(std::max<utf8proc_ssize_t>(length, 1)));
        width += static_cast<std::size_t>(utf8proc_charwidth(character));
    }
    return width;
}

}  // namespace

Table::Table(const std::vector<Column>& columns) : columns_(columns), widths_(columns.size()) {
    std::vector<std::string> headings;
    headings.reserve(columns.size());
    for (const Column& column : columns) {
        headings.push_back(column.heading);
    }
    if (!std::ranges::all_of(headings, &std::string::empty)) {
        add(std::move(headings));
    }
}

void Table::add(std::vector<std::string> cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = printable(cells[i]);
        if (const std::size_t width = terminal_width(cells[i]); width <= columns_.at(i).widest) {
            widths_.at(i) = std::max(widths_.at(i), width);
        }
    }
    rows_.push_back(std::move(cells));
}

std::string Table::text() const {
    std::string text;
    for (const std::vector<std::string>& row : rows_) {
        std::size_t spaces = 0;  // Held back until a cell follows, so that no line ends in padding.
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::size_t padding = widths_.at(i) - std::min(widths_.at(i), terminal_width(row[i]));
            spaces += columns_[i].align == Align::right ? padding : 0;
            if (!row[i].empty()) {
                text.append(std::exchange(spaces, 0), ' ').append(row[i]);
            }
            spaces += column_gap + (columns_[i].align == Align::left ? padding : 0);
        }
        text += '\n';
    }
    return text;
}

}  // namespace quantlane
