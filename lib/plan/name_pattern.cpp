#include "lib/plan/name_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <fmt/format.h>
#include <pcre2.h>

#include <array>

#include "formats/error.h"

namespace quantlane {
namespace {

std::string pattern_fault(int code) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(code, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

}  // namespace

NamePattern::NamePattern(std::string_view expression, std::string origin) : origin_(std::move(origin)) {
    int fault = 0;
    PCRE2_SIZE position = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                              PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &fault, &position, nullptr),
                pcre2_code_free);
    if (code_ == nullptr) {
        throw Error(origin_, fmt::format("the pattern is not a regular expression: {}", pattern_fault(fault)),
                    R"(write it as in attn_v or blk\.(0|1)\.ffn_.*)");
    }
}

bool NamePattern::found_in(std::string_view name) const {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                               pcre2_match_data_free);
    const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(name.data()), name.size(), 0, 0, match.get(), nullptr);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        throw Error(origin_, fmt::format("the pattern cannot be tried on tensor {}: {}", name, pattern_fault(result)),
                    "write a simpler pattern");
    }
    return result >= 0;
}

std::string literal_pattern(std::string_view text) {
    std::string expression;
    for (const unsigned char byte : text) {
        expression += fmt::format("\\x{:02x}", byte);
    }
    return expression;
}

}  // namespace quantlane
