#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace quantlane {

// Columns of text, aligned by their width on a terminal. Cells may hold any bytes: they pass through printable().
class Table {
public:
    enum class Align : std::uint8_t { left, right };

    struct Column {
        std::string heading;
        Align align = Align::left;
        std::size_t widest = 80;
    };

    // If every heading is empty, there is no line of headings.
    explicit Table(const std::vector<Column>& columns);

    // At most one cell for each column.
    void add(std::vector<std::string> cells);

    // A cell wider than `widest` overflows its own line and does not widen the column.
    [[nodiscard]] std::string text() const;

private:
    std::vector<Column> columns_;
    std::vector<std::size_t> widths_;
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace quantlane
