#include "lib/vocab/word_splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "lib/vocab/text.h"

namespace quantlane::vocab {
namespace {

[[noreturn]] void fail_in_pcre2(int code) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(code, message.data(), message.size());
    throw std::runtime_error(std::string("PCRE2: ") + reinterpret_cast<const char*>(message.data()));
}

// A character of the same length and class, for those that PCRE2 reads otherwise than the runtime.
char32_t stand_in_for(char32_t code) {
    if (code >= 0xD800 && code <= 0xDFFF) {
        return 0xE000;  // Surrogates are refused.
    }
    if (code == 0x180E) {
        return 0x200B;  // The Mongolian vowel separator counts as white space.
    }
    return code == 0x17F ? 0x180 : code;  // The long s counts as a case of s.
}

}  // namespace

struct WordSplitter::Stage {
    template <class T>
    using Owner = std::unique_ptr<T, void (*)(T*)>;

    Owner<pcre2_code> code{nullptr, pcre2_code_free};
    Owner<pcre2_match_data> match{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
    Owner<pcre2_match_context> limits{pcre2_match_context_create(nullptr), pcre2_match_context_free};
    const PCRE2_SIZE* span = pcre2_get_ovector_pointer(match.get());
};

WordSplitter::WordSplitter(const std::vector<SplitPattern>& patterns) {
    for (const SplitPattern& pattern : patterns) {
        Stage& stage = stages_.emplace_back();
        int error = 0;
        PCRE2_SIZE offset = 0;
        stage.code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.expression.data()),
                                       pattern.expression.size(), PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr));
        if (!stage.code) {
            fail_in_pcre2(error);
        }
        if (const int result = pcre2_jit_compile(stage.code.get(), PCRE2_JIT_COMPLETE); result != 0) {
            fail_in_pcre2(result);
        }
        // The default would stop in a word of some megabytes.
        pcre2_set_match_limit(stage.limits.get(), std::numeric_limits<std::uint32_t>::max());
    }
}

WordSplitter::~WordSplitter() = default;

void WordSplitter::split(std::string_view text, const Visit& visit) {
    std::string whole;
    std::string subject;
    text_ = subject_ = text;
    if (!std::all_of(text.begin(), text.end(), [](char byte) { return static_cast<std::uint8_t>(byte) < 0x80; })) {
        while (!text.empty()) {
            const Character character = first_character(text);
            append_character(whole, character.code);
            append_character(subject, stand_in_for(character.code));
            text.remove_prefix(character.length);
        }
        text_ = whole;
        subject_ = subject;
    }
    cut(0, 0, text_.size(), visit);
}

void WordSplitter::cut(std::size_t stage, std::size_t begin, std::size_t end, const Visit& visit) {
    if (begin == end) {
        return;
    }
    if (stage == stages_.size()) {
        visit(text_.substr(begin, end - begin));
        return;
    }
    const Stage& pattern = stages_[stage];
    std::size_t done = begin;
    while (done < end) {
        const int result = pcre2_jit_match(pattern.code.get(), reinterpret_cast<PCRE2_SPTR>(&subject_[begin]),
                                           end - begin, done - begin, 0, pattern.match.get(), pattern.limits.get());
        if (result == PCRE2_ERROR_NOMATCH) {
            break;
        }
        if (result < 0) {
            fail_in_pcre2(result);
        }
        cut(stage + 1, done, begin + pattern.span[0], visit);
        done = begin + pattern.span[1];
        cut(stage + 1, begin + pattern.span[0], done, visit);
    }
    cut(stage + 1, done, end, visit);
}

std::string pattern_unicode_version() {
    std::array<char, 32> version{};
    pcre2_config(PCRE2_CONFIG_UNICODE_VERSION, version.data());
    return version.data();
}

}  // namespace quantlane::vocab
