#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/vocab/pre_tokenizers.h"

namespace quantlane::vocab {

// Cuts text into the words that BPE merges one by one.
class WordSplitter {
public:
    using Visit = std::function<void(std::string_view word)>;

    explicit WordSplitter(const std::vector<SplitPattern>& patterns);
    WordSplitter(const WordSplitter&) = delete;
    WordSplitter& operator=(const WordSplitter&) = delete;
    ~WordSplitter();

    // The words join to repaired(text).
    void split(std::string_view text, const Visit& visit);

private:
    struct Stage;

    void cut(std::size_t stage, std::size_t begin, std::size_t end, const Visit& visit);

    std::vector<Stage> stages_;
    std::string_view text_;
    std::string_view subject_;  // What the patterns see: as long as text_, with stand-ins for a few characters.
};

// The version of Unicode behind the patterns' classes.
std::string pattern_unicode_version();

}  // namespace quantlane::vocab
