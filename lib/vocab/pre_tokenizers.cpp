#include "lib/vocab/pre_tokenizers.h"

#include <algorithm>

namespace quantlane::vocab {
namespace {

constexpr const char* deepseek_cased_letters =
    R"(\s?[A-Za-z\x{B5}\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{1BA}\x{1BC}-\x{1BF}\x{1C4}-\x{293}\x{295}-\x{2AF})"
    R"(\x{370}-\x{373}\x{376}\x{377}\x{37B}-\x{37D}\x{37F}\x{386}\x{388}-\x{38A}\x{38C}\x{38E}-\x{3A1})"
    R"(\x{3A3}-\x{3F5}\x{3F7}-\x{481}\x{48A}-\x{52F}\x{531}-\x{556}\x{10A0}-\x{10C5}\x{13A0}-\x{13F5})"
    R"(\x{13F8}-\x{13FD}\x{1C90}-\x{1CBA}\x{1CBD}-\x{1CBF}\x{1D00}-\x{1D2B}\x{1D6B}-\x{1D77}\x{1D79}-\x{1D9A})"
    R"(\x{1E00}-\x{1F15}\x{1F18}-\x{1F1D}\x{1F20}-\x{1F45}\x{1F48}-\x{1F4D}\x{1F50}-\x{1F57}\x{1F59}\x{1F5B})"
    R"(\x{1F5D}\x{1F5F}-\x{1F7D}\x{1F80}-\x{1FB4}\x{1FB6}-\x{1FBC}\x{1FBE}\x{1FC2}-\x{1FC4}\x{1FC6}-\x{1FCC})"
    R"(\x{1FD0}-\x{1FD3}\x{1FD6}-\x{1FDB}\x{1FE0}-\x{1FEC}\x{1FF2}-\x{1FF4}\x{1FF6}-\x{1FFC}\x{2102}\x{2107})"
    R"(\x{210A}-\x{2113}\x{2115}\x{2119}-\x{211D}\x{2124}\x{2126}\x{2128}\x{212A}-\x{212D}\x{212F}-\x{2134}\x{2139})"
    R"(\x{213C}-\x{213F}\x{2145}-\x{2149}\x{214E}\x{2183}\x{2184}\x{2C00}-\x{2C7B}\x{2C7E}-\x{2CE4})"
    R"(\x{2CEB}-\x{2CEE}\x{2CF2}\x{2CF3}\x{A640}-\x{A66D}\x{A680}-\x{A69B}\x{A722}-\x{A76F}\x{A771}-\x{A787})"
    R"(\x{A78B}-\x{A78E}\x{AB70}-\x{ABBF}\x{FB00}-\x{FB06}\x{FB13}-\x{FB17}\x{FF21}-\x{FF3A}\x{FF41}-\x{FF5A})"
    R"(\x{10400}-\x{1044F}\x{104B0}-\x{104D3}\x{104D8}-\x{104FB}\x{10C80}-\x{10CB2}\x{10CC0}-\x{10CF2})"
    R"(\x{118A0}-\x{118DF}\x{1E900}-\x{1E943}]+)";

constexpr const char* youtu_asian_scripts =
    R"([\x{AC00}-\x{D7A3}\x{3131}-\x{318E}]+|[\x{FF01}\x{2026}\x{201C}\x{201D}\x{2018}\x{2019}\x{2014}\x{FF1A})"
    R"(\x{FF1B}\x{FF0C}\x{3001}-\x{303F}\x{FE30}-\x{FE4F}]+|[\x{3105}-\x{312F}]+|[\x{4E00}-\x{9FA5})"
    R"(\x{3040}-\x{309F}\x{30A0}-\x{30FF}]+)";

constexpr const char* afmoe_asian_scripts =
    R"([\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{8C48}-\x{FAFF}\x{3040}-\x{309F}\x{30A0}-\x{30FF}\x{FF65}-\x{FF9F})"
    R"(\x{2F00}-\x{2FDF}\x{E40}-\x{E7F}\x{E80}-\x{EFF}\x{1780}-\x{17FF}\x{1000}-\x{109F}\x{AA60}-\x{AA7F})"
    R"(\x{A9E0}-\x{A9FF}\x{AC00}-\x{D7AF}\x{1100}-\x{11FF}]+)";

constexpr const char* han_ranges =
    R"(\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2EBEF}\x{2F800}-\x{2FA1F})";

SplitPattern any_of(std::initializer_list<std::string> alternatives) {
    SplitPattern pattern;
    for (const std::string& alternative : alternatives) {
        pattern.expression += (pattern.expression.empty() ? "" : "|") + alternative;
    }
    return pattern;
}

SplitPattern words_of(std::initializer_list<std::string> alternatives,
                      std::initializer_list<std::string> published = {}) {
    return {any_of(alternatives).expression, any_of(published).expression};
}

// Where a model's own pattern would read a long run again for each match, or keep a stack frame for each character,
// the expression here makes the same cuts without that.
std::vector<PreTokenizer> make_pre_tokenizers() {
    const std::string contraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
    const std::string suffix = contraction + "?";
    const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
    const std::string letters = lead + R"(\p{L}+)";
    const std::string marked_letters = lead + R"([\p{L}\p{M}]+)";
    const std::string lower_word = lead + R"([^\P{L}a-z]*[^\P{L}A-Z]+)";
    const std::string upper_word = lead + R"([^\P{L}a-z]+[^\P{L}A-Z]*)";
    const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
    const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
    const std::string published_lower = lead + upper + "*" + lower + "+";
    const std::string published_upper = lead + upper + "+" + lower + "*";
    const std::string one(digit_pattern);
    const std::string three = R"(\p{N}{1,3})";
    const std::string other = R"( ?[^\s\p{L}\p{N}]+)";
    const std::string other_lines = other + R"([\r\n]*)";
    const std::string other_slashes = other + R"([\r\n/]*)";
    const std::string spaces = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
    const std::string han = han_ranges;
    const std::string whole_thousands = "(?=(?:[0-9]{3})*+(?![0-9]))";

    const SplitPattern digit{one};
    const SplitPattern number{R"(\p{N}+)"};
    const SplitPattern three_ascii_digits{"[0-9]{3}"};
    const SplitPattern line_end{R"([\r\n])"};
    const SplitPattern lines{R"([^\n]+|\n+)"};
    const SplitPattern bloom{R"( ?[^(\s|.,!?\x{2026}\x{3002}\x{FF0C}\x{3001}\x{964}\x{6D4}\x{60C})]+)"};
    const SplitPattern deepseek_cjk{R"([^\s\x00-\x{7FF}\x{9FA6}-\x{ABFF}\x{E000}-\x{10FFFF}]+)"};
    const SplitPattern deepseek_punctuation{
        R"(\s?[!-/:-~\x{FF01}-\x{FF0F}\x{FF1A}-\x{FF5E}\x{2018}-\x{201F}\x{3001}\x{3002}]+)"};
    // After a number's first group, the rest is known to be whole groups.
    const SplitPattern digit_groups =
        any_of({R"((?<=\p{N})\p{N}{3})", R"(\P{N}*+\p{N}{1,3}(?=(?:\p{N}{3})*+(?!\p{N})))", R"(\P{N}+)"});
    const SplitPattern thousands{R"((?:\G(?!\A)|)" + whole_thousands + ")[0-9]{3}(?:[^0-9]++[0-9]{0,2}" +
                                 whole_thousands + ")*+"};

    const SplitPattern gpt2 = words_of({std::string(byte_level_pattern)});
    const SplitPattern llama3 = words_of({contraction, letters, three, other_lines, spaces});
    const SplitPattern qwen2 = words_of({contraction, letters, one, other_lines, spaces});
    const SplitPattern qwen35 =
        words_of({contraction, marked_letters, one, R"( ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)", spaces});
    const SplitPattern seed = words_of({contraction, letters, one, other, spaces});
    const SplitPattern gpt4o =
        words_of({lower_word + suffix, upper_word + suffix, three, other_slashes, spaces},
                 {published_lower + suffix, published_upper + suffix, three, other_slashes, spaces});
    const SplitPattern tekken = words_of({lower_word, upper_word, one, other_slashes, spaces},
                                         {published_lower, published_upper, one, other_slashes, spaces});
    const SplitPattern aya = words_of({marked_letters + suffix, three, other_slashes, spaces});
    const SplitPattern youtu = words_of({marked_letters + suffix, one, other_slashes, spaces});
    const SplitPattern kimi =
        words_of({"[" + han + "]+", lead + R"([^\P{L})" + han + "]+" + suffix, three, other_lines, spaces});
    const SplitPattern deepseek3 =
        words_of({R"([!-/:-@\[-`{-~][A-Za-z]+)", R"((?:~|[^\r\n\p{L}\p{P}\p{S}])?[\p{L}\p{M}]+)",
                  R"( ?[^~\p{L}\p{M}\p{N}\p{Z}\p{C}]+[\r\n]*)", spaces});
    // A match that starts within a run of spaces has no line end left to find.
    const SplitPattern jais2 =
        words_of({contraction, letters, three, other_lines, R"((?<![^\S\r\n])\s*[\r\n]+)",
                  R"((?:\s{512}|\s{256}|\s{128}|\s{64}|\s{32}|\s{16}|\s{8}|\s{4}|\s{1,2})(?!\S)|\s)"});
    const SplitPattern exaone = any_of(
        {contraction, lead + R"(\p{L}[\p{L}\p{M} ]*?(?![\p{L}\p{M}]| \p{L}))", one, other + R"([\r\n/]?)", spaces});

    constexpr unsigned deepseek_seams =
        letter_then_space | letter_then_mark | before_line_feed | after_line_feed | before_spaced_letter;

    using enum PreTokenizer::Flag;
    return {
        {{"default"}, {{R"([\p{P}$+<=>^~|]+)"}, gpt2, number, three_ascii_digits}, cleans_spaces},
        {{"gpt-2", "phi-2", "mpt", "olmo", "jais", "jina-es", "jina-de", "jina-v1-en", "jina-v2-es", "jina-v2-de",
          "jina-v2-code", "roberta-bpe", "gigachat", "a.x-4.0", "mellum", "modern-bert", "exaone4"},
         {gpt2},
         cleans_spaces | names_imports},
        {{"trillion", "granite-docling"}, {gpt2}},
        {{"starcoder", "refact", "codeshell", "exaone", "minerva-7b"}, {digit, gpt2}, cleans_spaces},
        {{"smollm", "command-r"}, {digit, gpt2}, names_imports},
        {{"falcon"}, {{R"([\p{P}$+<=>^~|`]+)"}, gpt2, three_ascii_digits}, cleans_spaces},
        {{"llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "pixtral", "midm-2.0", "lfm2", "jina-v5-nano"},
         {llama3},
         cleans_spaces | ignores_merges | adds_bos | names_imports},
        {{"dbrx", "smaug-bpe"}, {llama3}, cleans_spaces | names_imports},
        {{"glm4", "chatglm-bpe"}, {llama3}, cleans_spaces | no_default_bos},
        {{"jais-2"}, {jais2}, cleans_spaces},
        {{"qwen2", "deepseek-r1-qwen", "kormo", "f2llmv2", "hunyuan", "grok-2", "solar-open"}, {qwen2}, names_imports},
        {{"bailingmoe", "bailingmoe2", "llada-moe"}, {qwen2}},
        {{"stablelm2", "megrez"}, {qwen2}, cleans_spaces},
        {{"qwen35"}, {qwen35}},
        {{"seed-coder"}, {seed}},
        {{"exaone-moe"}, {exaone}, cleans_spaces, 0},
        {{"deepseek-coder"}, {line_end, {R"(\s?\p{L}+)"}, {R"(\s?\p{P}+)"}, deepseek_cjk, digit}, 0, deepseek_seams},
        {{"deepseek-llm"},
         {line_end, {deepseek_cased_letters}, deepseek_punctuation, {R"(\s++(*SKIP)\z)"}, deepseek_cjk, number}},
        {{"deepseek-v3", "hunyuan-dense", "joyai-llm"},
         {{three}, {R"([\x{4E00}-\x{9FA5}\x{3040}-\x{30FF}]+)"}, deepseek3}},
        {{"afmoe"}, {digit_groups, {afmoe_asian_scripts}, deepseek3}},
        {{"gpt-4o", "llama4", "kanana2", "minimax-m2"}, {gpt4o}, names_imports},
        {{"tekken"}, {tekken}, ignores_merges | adds_bos | names_imports},
        {{"tiny_aya"}, {digit_groups, aya}},
        {{"youtu"}, {{youtu_asian_scripts}, youtu}, ignores_merges},
        {{"kimi-k2"}, {kimi}},
        {{"bloom", "gpt3-finnish"}, {bloom}, cleans_spaces, letter_then_space},
        {{"poro-chat"}, {bloom}, 0, letter_then_space},
        {{"viking"}, {bloom, digit}, 0, letter_then_space},
        {{"superbpe"}, {number, thousands}, 0, 0},
        {{"chameleon"},
         {{"<sentinel:[0-9]+>"},
          {"IMGIMG[A-I]{1,4}Z"},
          {R"([\t\n]| {4}| {2})"},
          digit,
          {R"([\p{P}!-/:-@\[-`{-~])"},
          gpt2},
         adds_bos,
         prose_seams & ~before_spaced_letter},
        {{"gemma4"}, {lines}, cleans_spaces | adds_bos | raw_characters, 0},
        {{"sarvam-moe"}, {lines}, raw_characters, 0},
    };
}

}  // namespace

const std::vector<PreTokenizer>& pre_tokenizers() {
    static const std::vector<PreTokenizer> table = make_pre_tokenizers();
    return table;
}

const PreTokenizer* find_pre_tokenizer(std::string_view name) {
    for (const PreTokenizer& pre : pre_tokenizers()) {
        if (std::find(pre.names.begin(), pre.names.end(), name) != pre.names.end()) {
            return &pre;
        }
    }
    return nullptr;
}

}  // namespace quantlane::vocab
