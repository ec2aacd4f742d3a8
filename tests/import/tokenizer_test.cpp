#include "tests/import/imported.h"

namespace quantlane::test {
namespace {

using Strings = std::vector<std::string>;

template <class T>
std::vector<T> list(const Metadata& metadata, const std::string& name) {
    return metadata.get_array<T>("tokenizer.ggml." + name).value();
}

template <class T>
std::optional<T> value(const Metadata& metadata, const std::string& name) {
    return metadata.get<T>("tokenizer.ggml." + name);
}

Checkpoint with_model_member(const std::string& key, const std::string& json) {
    Checkpoint checkpoint = make_llama();
    Members model = byte_level_model();
    model[key] = json;
    checkpoint.tokenizer["model"] = json_object(model);
    return checkpoint;
}

Checkpoint with_pieces() {
    Checkpoint checkpoint = make_llama({.vocabulary = 9});
    checkpoint.tokenizer.clear();
    checkpoint.config["bos_token_id"] = "1";
    checkpoint.files["tokenizer.model"] = sentencepiece_model(
        {{"<unk>", 0, 2}, {"<s>", 0, 3}, {"<0x0A>", 0, 6}, {"▁a", -1.5F}, {std::string(200, 'b'), -2, 4}});
    return checkpoint;
}

TEST_CASE("byte-level tokens are typed, and padded to the embedding's rows") {
    Checkpoint checkpoint = make_llama({.vocabulary = 262});
    checkpoint.tokenizer["added_tokens"] = R"([{"id": 258, "content": "END", "special": true},
        {"id": 259, "content": "<|tool|>"}, {"id": 261, "content": "▁▁x"}, {"id": 900, "content": "beyond"}])";
    const Metadata metadata = Imported(checkpoint).metadata();

    const Strings tokens = list<std::string>(metadata, "tokens");
    const std::vector<std::int32_t> types = list<std::int32_t>(metadata, "token_type");
    CHECK(Strings(tokens.begin() + 256, tokens.end()) == Strings{"Ġt", "he", "END", "<|tool|>", "[PAD260]", "  x"});
    CHECK(std::vector(types.begin() + 256, types.end()) == std::vector<std::int32_t>{1, 1, 3, 3, 5, 4});
    CHECK(list<std::string>(metadata, "merges") == Strings{"Ġ t", "h e"});
    CHECK(value<std::string>(metadata, "model") == "gpt2");
    CHECK(value<bool>(metadata, "add_bos_token") == false);
}

TEST_CASE("merges as pairs, and vocab.json with merges.txt, give the same tokenizer") {
    const Metadata expected = Imported(make_llama()).metadata();
    CHECK(Imported(with_model_member("merges", R"([[" ", "t"], ["h", "e"]])")).metadata() == expected);

    Checkpoint checkpoint = make_llama();
    checkpoint.tokenizer.clear();
    checkpoint.files["vocab.json"] = R"({"<|endoftext|>": 258, )" + byte_level_model()["vocab"].substr(1);
    checkpoint.files["merges.txt"] = "#version: 0.2\nĠ t\nh e";
    CHECK(Imported(checkpoint).metadata() == expected);

    checkpoint.files["tokenizer_config.json"] = R"({"tokenizer_class": "Qwen2Tokenizer"})";
    CHECK(value<std::string>(Imported(checkpoint).metadata(), "pre") == "qwen2");

    checkpoint.files["merges.txt"] = "version https://git-lfs.github.com/spec/v1\n";
    check_refused(checkpoint, {"merges.txt", "line 1"});
}

TEST_CASE("the splitter is matched, and an unknown one is refused") {
    const auto with_first_step = [](const std::string& step, bool use_regex, bool ignore_merges = false) {
        Checkpoint checkpoint = with_model_member("ignore_merges", ignore_merges ? "true" : "false");
        const Members bytes{{"type", R"("ByteLevel")"}, {"use_regex", use_regex ? "true" : "false"}};
        checkpoint.tokenizer["pre_tokenizer"] =
            json_object({{"type", R"("Sequence")"}, {"pretokenizers", json_list({step, json_object(bytes)})}});
        return checkpoint;
    };
    const auto split = [](const std::string& digits) {
        const std::string pattern = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|)" + digits +
                                    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
        return R"({"type": "Split", "behavior": "Isolated", "pattern": {"Regex": )" + json_string(pattern) + "}}";
    };
    const auto pre = [](const Checkpoint& model) { return value<std::string>(Imported(model).metadata(), "pre"); };

    CHECK(pre(make_llama()) == "gpt-2");
    CHECK(pre(with_first_step(R"({"type": "Digits", "individual_digits": true})", true)) == "smollm");
    CHECK(pre(with_first_step(split(R"(\p{N}{1,3})"), false, true)) == "llama-bpe");
    CHECK(pre(with_first_step(split(R"(\p{N}{1,3})"), false)) == "dbrx");
    CHECK(pre(with_first_step(split(R"(\p{N})"), false)) == "qwen2");
    check_refused(with_first_step(split(R"(\p{N}{1,2})"), false), {"tokenizer.json", "pre_tokenizer"});
    check_refused(with_first_step(R"({"type": "Whitespace"})", true), {"tokenizer.json", "pre_tokenizer"});

    Checkpoint lowered = make_llama();
    lowered.tokenizer["normalizer"] = R"({"type": "Lowercase"})";
    check_refused(lowered, {"normalizer", "Lowercase"});
}

TEST_CASE("a vocabulary that a runtime could not use is refused") {
    check_refused(with_model_member("vocab", R"({"a": 0, "b": 260})"), {"\"b\" has id 260", "only 260 tokens"});
    check_refused(with_model_member("vocab", R"({"a": 0, "b": 0})"), {R"("b" has id 0, and so has "a")"});
    check_refused(with_model_member("vocab", R"({"a": 0, "a": 1})"), {"\"a\" twice, as tokens 0 and 1"});
    check_refused(with_model_member("vocab", "[]"), {"\"vocab\" must be an object"});
    check_refused(with_model_member("merges", R"(["a b c"])"), {"\"a b c\"", "not two tokens"});
    check_refused(with_model_member("merges", R"([["a", "b", "c"]])"), {"not a pair"});
    check_refused(with_model_member("type", R"("Unigram")"), {"tokenizer.json", "Unigram"});

    Checkpoint endless = make_llama();
    endless.config.erase("eos_token_id");
    check_refused(endless, {"eos_token_id"});
}

TEST_CASE("special ids come from the tokenizer's settings, then from the config") {
    Checkpoint checkpoint = make_llama();
    checkpoint.config["bos_token_id"] = "null";
    checkpoint.config["eos_token_id"] = "[258, 3]";
    checkpoint.config["pad_token_id"] = "-1";
    checkpoint.config["unk_token_id"] = "5";
    checkpoint.files["tokenizer_config.json"] = R"({"unk_token": "he", "sep_token": {"content": "A"}})";
    const Metadata metadata = Imported(checkpoint).metadata();
    CHECK(value<std::uint32_t>(metadata, "eos_token_id") == 258U);
    CHECK(value<std::uint32_t>(metadata, "bos_token_id") == 258U);
    CHECK(value<std::uint32_t>(metadata, "unknown_token_id") == 257U);
    CHECK(value<std::uint32_t>(metadata, "seperator_token_id") == 65U);
    CHECK_FALSE(metadata.contains("tokenizer.ggml.padding_token_id"));
}

TEST_CASE("a start token is added if the settings say so, or else if the post-processor does") {
    Checkpoint checkpoint = make_llama();
    checkpoint.tokenizer["post_processor"] = R"({"type": "Sequence", "processors": [{"type": "ByteLevel"},
        {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<|endoftext|>"}}, {"Sequence": {}}]}]})";
    CHECK(value<bool>(Imported(checkpoint).metadata(), "add_bos_token") == true);
    CHECK(value<bool>(Imported(checkpoint).metadata(), "add_eos_token") == false);
    checkpoint.files["tokenizer_config.json"] = R"({"add_bos_token": false})";
    CHECK(value<bool>(Imported(checkpoint).metadata(), "add_bos_token") == false);
}

TEST_CASE("SentencePiece pieces keep their scores and types, and added tokens follow") {
    Checkpoint checkpoint = with_pieces();
    checkpoint.files["added_tokens.json"] = R"({"word": 5, "stale": 6})";
    checkpoint.files["tokenizer_config.json"] = R"({"add_prefix_space": false, "eos_token": "[END]",
        "added_tokens_decoder": {"6": {"content": "[END]", "special": true}, "8": {"content": "<unused1>"}}})";
    const Metadata metadata = Imported(checkpoint).metadata();

    CHECK(list<std::string>(metadata, "tokens") ==
          Strings{"<unk>", "<s>", "<0x0A>", "▁a", std::string(200, 'b'), "word", "[END]", "[PAD7]", "<unused1>"});
    CHECK(list<std::int32_t>(metadata, "token_type") == std::vector<std::int32_t>{2, 3, 6, 1, 1, 4, 3, 5, 3});
    CHECK(list<float>(metadata, "scores") == std::vector<float>{0, 0, 0, -1.5F, -2, -1000, -1000, -10000, -1000});
    CHECK(value<std::string>(metadata, "model") == "llama");
    CHECK(value<std::uint32_t>(metadata, "eos_token_id") == 6U);
    CHECK(value<bool>(metadata, "add_space_prefix") == false);
    CHECK_FALSE(metadata.contains("tokenizer.ggml.merges"));
}

TEST_CASE("a space comes before the text if tokenizer.json says so, or else if tokenizer.model does") {
    Checkpoint checkpoint = with_pieces();
    const auto has_prefix = [&] { return value<bool>(Imported(checkpoint).metadata(), "add_space_prefix"); };
    CHECK(has_prefix() == true);
    checkpoint.files["tokenizer.model"] += std::string("\x1a\x02\x18\x00", 4);
    CHECK(has_prefix() == false);
    checkpoint.tokenizer = {{"normalizer", R"({"type": "Sequence", "normalizers": [{"type": "Prepend"}]})"}};
    CHECK(has_prefix() == true);
    checkpoint.tokenizer = {{"pre_tokenizer", R"({"type": "Metaspace", "prepend_scheme": "first"})"}};
    CHECK(has_prefix() == true);
    checkpoint.tokenizer = {{"pre_tokenizer", R"({"type": "Metaspace", "prepend_scheme": "never"})"}};
    CHECK(has_prefix() == false);
}

TEST_CASE("Phi-3 is named only if its tokens strip spaces, and the runtime would accept the name") {
    Checkpoint checkpoint = make_phi3({.vocabulary = 262});
    const auto name_with = [&](const std::string& last_token) {
        checkpoint.tokenizer["added_tokens"] = R"([{"id": 258, "content": "<|endoftext|>"},
            {"id": 259, "content": "<unk>"}, {"id": 260, "content": "<s>"}, {"id": 261, )" +
                                               last_token + "}]";
        return Imported(checkpoint).metadata().get<std::string>("general.name");
    };
    CHECK(name_with(R"("content": "</s>", "rstrip": true)") == "Phi3");
    CHECK_FALSE(name_with(R"("content": "</s>")"));
    CHECK_FALSE(name_with(R"("content": "<|im_end|>", "rstrip": true)"));
}

TEST_CASE("a damaged SentencePiece model is refused") {
    Checkpoint checkpoint = with_pieces();
    const std::string whole = checkpoint.files["tokenizer.model"];
    const std::vector<std::pair<std::string, std::string>> cases{
        {whole.substr(0, 5), "but 3 are left"},
        {whole.substr(0, whole.size() - 1), "but 1 are left"},
        {whole + "\x0b", "wire type"},
        {whole + std::string(11, '\xff'), "longer than 10 bytes"},
        {sentencepiece_model({{"a", 0, 9}}), "type 9"},
        {"", "empty"},
    };
    for (const auto& [bytes, phrase] : cases) {
        checkpoint.files["tokenizer.model"] = bytes;
        check_refused(checkpoint, {"tokenizer.model", phrase});
    }
}

TEST_CASE("chat templates come from the first place that has them") {
    Checkpoint checkpoint = make_llama();
    const auto chat = [&](const std::string& suffix) {
        return Imported(checkpoint).metadata().get<std::string>("tokenizer.chat_template" + suffix);
    };
    CHECK_FALSE(chat(""));
    checkpoint.files["chat_template.json"] = R"({"chat_template": "third"})";
    CHECK(chat("") == "third");
    checkpoint.files["chat_template.jinja"] = "{{ second }}\n";
    checkpoint.files["additional_chat_templates/rag.jinja"] = "sources";
    CHECK(chat("") == "{{ second }}\n");
    CHECK(chat(".rag") == "sources");
    checkpoint.files["tokenizer_config.json"] =
        R"({"chat_template": [{"name": "tool-use", "template": "tools"}, {"name": "default", "template": "first"}]})";
    CHECK(chat("") == "first");
    CHECK(chat(".tool_use") == "tools");
    CHECK(Imported(checkpoint).metadata().get_array<std::string>("tokenizer.chat_templates") == Strings{"tool_use"});
}

}  // namespace
}  // namespace quantlane::test
