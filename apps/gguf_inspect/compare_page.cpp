// Text from a file enters the page only through markup_safe, and the script reads nothing but the table.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "apps/gguf_inspect/compare_report.h"
#include "lib/inspect/tensor_place.h"

namespace quantlane {
namespace {

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>GGUF comparison</title>
<style>
body { font: 14px/1.4 system-ui, sans-serif; color: #1c1c1c; background: #fff; margin: 2rem; }
h2 { margin: 2rem 0 .5rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1rem; }
th, td { padding: .2rem .7rem; text-align: left; }
thead th { position: sticky; top: 0; background: #fff; box-shadow: inset 0 -1px #888; }
#keys td + td { overflow-wrap: anywhere; }
#tensors tbody tr:hover { background: #f0f0f0; }
#tensors tr > :is(:nth-child(5), :nth-child(6)) { text-align: right; }
button { font: inherit; color: inherit; background: none; border: 0; padding: 0; cursor: pointer; }
[aria-sort=ascending] button::after { content: " \25B2"; }
[aria-sort=descending] button::after { content: " \25BC"; }
.heat th, .heat td { text-align: center; font-size: 12px; }
.heat td { border: 1px solid #fff; }
.hot { background: hsl(calc(50 - 50 * var(--heat)) 90% calc(92% - 32% * var(--heat))); }
</style>
<h1>GGUF comparison</h1>
)";

constexpr std::string_view page_end = R"(<script>
const table = document.getElementById("tensors");
const headings = [...table.tHead.rows[0].cells];
const names = new Intl.Collator("en", {numeric: true});
function order(a, b) {
  if (a.dataset.number === undefined) return names.compare(a.textContent, b.textContent);
  return Number(a.dataset.number) - Number(b.dataset.number);
}
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const rows = [...table.tBodies[0].rows];
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : rows[0]?.cells[column].dataset.number !== undefined;
  rows.sort((a, b) => (descending ? -1 : 1) * order(a.cells[column], b.cells[column]));
  headings.forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  table.tBodies[0].replaceChildren();
  rows.forEach(row => table.tBodies[0].append(row));
}));
</script>
</html>
)";

constexpr std::size_t most_heat_columns = 64;

// For text and for quoted attributes.
std::string markup_safe(std::string_view text) {
    std::string safe;
    for (const char c : printable(text)) {
        const bool is_markup = std::string_view("<>&\"'").find(c) != std::string_view::npos;
        safe += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return safe;
}

// The errors by layer and role. Colour follows the logarithm, from the least error that is not zero to the greatest.
class HeatMap {
public:
    explicit HeatMap(const Comparison& comparison) {
        for (const TensorComparison& tensor : comparison.tensors) {
            if (tensor.error && tensor.error->relative() > 0) {
                add(tensor.name(), tensor.error->relative());
            }
        }
    }

    [[nodiscard]] std::string html() const {
        if (layered_.rows.empty() && others_.rows.empty()) {
            return "<p>No tensor that was compared has any error.</p>\n";
        }
        return fmt::format(
            "<p>Squared error over the squared weights of A. Darker is worse; an empty cell has no error or no "
            "tensor.</p>\n{}{}",
            grid_html(layered_, true), grid_html(others_, false));
    }

private:
    struct Cell {
        std::string_view tensor;
        double error = 0;
    };

    struct Grid {
        std::vector<std::string> roles;
        std::map<std::uint64_t, std::map<std::size_t, Cell>> rows;  // By layer, then by place in `roles`.
        std::size_t left_out = 0;
    };

    void add(std::string_view tensor, double error) {
        const TensorPlace place(tensor);
        Grid& grid = place.layer ? layered_ : others_;
        const auto column = static_cast<std::size_t>(std::ranges::find(grid.roles, place.role) - grid.roles.begin());
        if (column == most_heat_columns) {
            ++grid.left_out;
            return;
        }
        if (column == grid.roles.size()) {
            grid.roles.push_back(place.role);
        }
        Cell& cell = grid.rows[place.layer.value_or(0)][column];
        cell = error > cell.error ? Cell{tensor, error} : cell;
        if (std::isfinite(error)) {
            lowest_ = std::min(lowest_, std::log(error));
            highest_ = std::max(highest_, std::log(error));
        }
    }

    [[nodiscard]] std::string cell_html(const Cell& cell) const {
        const double heat =
            std::log(cell.error) < highest_ ? (std::log(cell.error) - lowest_) / (highest_ - lowest_) : 1;
        return fmt::format(R"(<td class="hot" style="--heat: {:.2f}" title="{}">{}</td>)", heat,
                           markup_safe(cell.tensor), error_text(cell.error));
    }

    [[nodiscard]] std::string grid_html(const Grid& grid, bool has_layers) const {
        if (grid.rows.empty()) {
            return {};
        }
        std::string html = fmt::format(R"(<table class="heat"><thead><tr>{})", has_layers ? "<th>layer</th>" : "");
        for (const std::string& role : grid.roles) {
            html += fmt::format("<th>{}</th>", markup_safe(role));
        }
        html += "</tr></thead><tbody>\n";
        for (const auto& [layer, cells] : grid.rows) {
            html += has_layers ? fmt::format("<tr><th>{}</th>", layer) : "<tr>";
            for (std::size_t column = 0; column < grid.roles.size(); ++column) {
                html += cells.contains(column) ? cell_html(cells.at(column)) : "<td></td>";
            }
            html += "</tr>\n";
        }
        html += "</tbody></table>\n";
        return grid.left_out == 0 ? html
                                  : fmt::format("{}<p>{} more are only in the table below.</p>\n", html, grid.left_out);
    }

    Grid layered_;
    Grid others_;
    double lowest_ = std::numeric_limits<double>::infinity();
    double highest_ = -std::numeric_limits<double>::infinity();
};

std::string overview_html(const CompareReport& report) {
    std::vector<std::array<std::string, 2>> lines = report.overview();
    for (const InspectedModel* model : {&report.a, &report.b}) {
        for (const Error& fault : model->damage()) {
            lines.push_back({"damage", fault.what()});
        }
    }
    std::string html = "<table id=\"overview\">\n";
    for (const auto& [label, text] : lines) {
        html += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", label, markup_safe(text));
    }
    return html + "</table>\n";
}

std::string keys_html(const Comparison& comparison) {
    if (comparison.keys.empty()) {
        return "<p>No differences.</p>\n";
    }
    std::string html = "<table id=\"keys\"><thead><tr><th>key</th><th>A</th><th>B</th></tr></thead><tbody>\n";
    for (const KeyDifference& difference : comparison.keys) {
        html += "<tr>";
        for (const std::string& cell : key_cells(difference)) {
            html += fmt::format("<td>{}</td>", markup_safe(cell));
        }
        html += "</tr>\n";
    }
    return html + "</tbody></table>\n";
}

std::string tensors_html(const CompareReport& report) {
    std::string html = R"(<table id="tensors"><thead><tr>)";
    for (const char* heading : {"tensor", "A", "B", "shape", "error", "largest miss", "note"}) {
        html += fmt::format("<th><button>{}</button></th>", heading);
    }
    html += "</tr></thead><tbody>\n";
    const auto for_script = [](double number) { return std::min(number, std::numeric_limits<double>::max()); };
    for (const TensorComparison& tensor : report.comparison.tensors) {
        std::vector<std::string> cells = tensor_cells(report, tensor);
        std::ranges::transform(cells, cells.begin(), markup_safe);
        html += fmt::format(R"(<tr><td>{}</td><td>{}</td><td>{}</td><td data-number="{}">{}</td>)"
                            R"(<td data-number="{}">{}</td><td data-number="{}">{}</td><td>{}</td></tr>)"
                            "\n",
                            cells[0], cells[1], cells[2], (tensor.a != nullptr ? tensor.a : tensor.b)->weights(),
                            cells[3], tensor.error ? for_script(tensor.error->relative()) : -1, cells[4],
                            tensor.error ? for_script(tensor.error->largest_miss) : -1, cells[5], cells[6]);
    }
    return html + "</tbody></table>\n";
}

}  // namespace

std::string comparison_page(const CompareReport& report) {
    return fmt::format("{}{}<h2>Error by layer and role</h2>\n{}<h2>Metadata</h2>\n{}<h2>Tensors</h2>\n{}{}",
                       page_start, overview_html(report), HeatMap(report.comparison).html(),
                       keys_html(report.comparison), tensors_html(report), page_end);
}

}  // namespace quantlane
