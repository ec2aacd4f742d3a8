#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "apps/common/interface.h"

namespace quantlane {
namespace {

// A bare hyphen would be set as one that no shell accepts, and a line that starts with a dot is a request.
std::string as_roff(std::string_view text) {
    constexpr std::string_view specials = "\\-`\n";
    constexpr std::array escapes{"\\e", "\\-", "\\(ga", "\n\\&"};
    std::string roff = "\\&";
    for (const char letter : text) {
        const std::size_t special = specials.find(letter);
        roff += special < escapes.size() ? escapes[special] : std::string(1, letter);
    }
    return roff;
}

std::string roff_synopsis(const std::string& name, const CommandSpec& command) {
    std::string arguments;
    for (const OptionSpec& option : command.options) {
        const std::string words = option.names.back() + (option.value.empty() ? "" : " " + option.value);
        if (option.required || option.is_positional()) {
            arguments += option.required ? words + " " : "[" + words + "] ";
        }
    }
    return fmt::format(".SY \"{}\"\n{}[options]\n.YS\n", as_roff(name), as_roff(arguments));
}

std::string roff_entry(const OptionSpec& option) {
    const std::string value = option.value.empty() ? "" : fmt::format(" \\fI{}\\fR", as_roff(option.value));
    return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", as_roff(fmt::to_string(fmt::join(option.names, ", "))), value,
                       as_roff(option.help));
}

// In the order in which the groups first appear. The first needs no heading.
std::string roff_options(const CommandSpec& command) {
    std::vector<std::string_view> groups;
    for (const OptionSpec& option : command.options) {
        if (std::ranges::count(groups, option.group) == 0) {
            groups.emplace_back(option.group);
        }
    }
    std::string roff;
    for (const std::string_view group : groups) {
        roff += group == groups.front() ? "" : fmt::format(".SS \"{}\"\n", as_roff(group));
        for (const OptionSpec& option : command.options) {
            roff += option.group == group ? roff_entry(option) : "";
        }
    }
    return roff;
}

}  // namespace

std::string manual_page(const CommandSpec& program) {
    std::string page = fmt::format(
        ".TH {0} 1 \"\" \"quantlane {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n{3}", program.name,
        QUANTLANE_VERSION, as_roff(program.description), roff_synopsis(program.name, program));
    for (const CommandSpec& command : program.subcommands) {
        page += roff_synopsis(program.name + " " + command.name, command);
    }
    page += ".SH OPTIONS\n" + roff_options(program);
    page += program.subcommands.empty() ? "" : ".SH COMMANDS\n";
    for (const CommandSpec& command : program.subcommands) {
        page += fmt::format(".SS {}\n{}\n{}", command.name, as_roff(command.description), roff_options(command));
    }
    page += program.footer.empty() ? "" : fmt::format(".SH NOTES\n.nf\n{}\n.fi\n", as_roff(program.footer));
    return page +
           ".SH \"EXIT STATUS\"\n0 on success, 1 after a fault, and 2 if the command line is wrong.\n"
           ".SH \"SEE ALSO\"\nThe full manual, in share/doc/quantlane under the prefix of this installation.\n";
}

}  // namespace quantlane
