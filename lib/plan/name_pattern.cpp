#include "lib/plan/name_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <fmt/format.h>
#include <pcre2.h>

#include <array>

#include "formats/error.h"

namespace quantlane {
namespace {

constexpr std::size_t largest_compiled_pattern = 16 << 10;  // About 8,000 characters, but a count repeats its group.

std::string pattern_fault(int code) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(code, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

// PCRE2's own limits would let one pattern take a tenth of a second and gigabytes for each tensor.
pcre2_match_context* match_limits() {
    static const auto limits = [] {
        std::shared_ptr<pcre2_match_context> context(pcre2_match_context_create(nullptr), pcre2_match_context_free);
        pcre2_set_match_limit(context.get(), 100'000);
        pcre2_set_heap_limit(context.get(), 16 << 10);  // In KiB.
        return context;
    }();
    return limits.get();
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
    std::size_t bytes = 0;
    pcre2_pattern_info(static_cast<const pcre2_code*>(code_.get()), PCRE2_INFO_SIZE, &bytes);
    if (bytes > largest_compiled_pattern) {
        throw Error(
            origin_,
            fmt::format("the pattern compiles to {} bytes, above the limit of {}", bytes, largest_compiled_pattern),
            "cut it into several rules");
    }
}

bool NamePattern::found_in(std::string_view name) const {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                               pcre2_match_data_free);
    const int result =
        pcre2_match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(name.data()), name.size(),
                    0, 0, match.get(), match_limits());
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
