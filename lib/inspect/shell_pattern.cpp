#include "lib/inspect/shell_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace quantlane {

ShellPattern::ShellPattern(std::string_view pattern) {
    const std::shared_ptr<pcre2_convert_context> syntax(pcre2_convert_context_create(nullptr),
                                                        pcre2_convert_context_free);
    pcre2_set_glob_escape(syntax.get(), '\\');  // The default differs on Windows.
    PCRE2_UCHAR* expression = nullptr;
    PCRE2_SIZE length = 0;
    if (pcre2_pattern_convert(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                              PCRE2_CONVERT_GLOB_NO_WILD_SEPARATOR | PCRE2_CONVERT_GLOB_NO_STARSTAR, &expression,
                              &length, syntax.get()) == 0) {
        const std::shared_ptr<PCRE2_UCHAR> owner(expression, pcre2_converted_pattern_free);
        int fault = 0;
        PCRE2_SIZE position = 0;
        code_.reset(pcre2_compile(expression, length, 0, &fault, &position, nullptr), pcre2_code_free);
    }
}

bool ShellPattern::matches(std::string_view name) const {
    const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    return pcre2_match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(name.data()),
                       name.size(), 0, 0, match.get(), nullptr) >= 0;
}

}  // namespace quantlane
