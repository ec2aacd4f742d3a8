// gguf-edit's edits of keys.
#include <fmt/format.h>

#include <algorithm>

#include "formats/json.h"
#include "tests/support/catch.h"
#include "tests/support/contents.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

Model model_with_keys() {
    Model model = make_model({.blocks = 1});
    model.metadata.set("general.name", "Acorn");
    model.metadata.set("test.small", std::int8_t{-3});
    model.metadata.set("test.large", std::uint64_t{1});
    model.metadata.set("test.flag", false);
    model.metadata.set_array("test.list", std::vector<std::int16_t>{1});
    model.metadata.set_array("tokenizer.ggml.tokens", std::vector<std::string>{"a", "b", "c"});
    model.metadata.set("tokenizer.ggml.eos_token_id", std::uint32_t{1});
    return model;
}

Words edit_with(const Words& edits) {
    Words arguments{"in.gguf", "-o", "out.gguf"};
    arguments.insert(arguments.end(), edits.begin(), edits.end());
    return arguments;
}

TEST_CASE("a key keeps its type and place, and nothing else changes", "[edit]") {
    Model model = model_with_keys();
    const Workspace folder("gguf-edit", model);
    folder.succeeds(edit_with({"--set", "general.name=12 = [a,b]", "--set", "test.small=-128", "--set",
                               "test.large=18446744073709551615", "--set", "test.flag=TRUE", "--set",
                               "test.list=[4, -5]", "--set", "llama.attention.layer_norm_epsilon=2"}));
    model.metadata.set("general.name", "12 = [a,b]");
    model.metadata.set("test.small", std::int8_t{-128});
    model.metadata.set("test.large", UINT64_MAX);
    model.metadata.set("test.flag", true);
    model.metadata.set_array("test.list", std::vector<std::int16_t>{4, -5});
    model.metadata.set("llama.attention.layer_norm_epsilon", 2.0F);
    model.write(folder / "expected.gguf");
    CHECK((read_file(folder / "out.gguf") == read_file(folder / "expected.gguf")));
}

TEST_CASE("a stated type makes a new key, or changes an old one", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    folder.succeeds(edit_with({"--set", "new.text=plain", "--set", "new.count:U16=7", "--set",
                               R"(new.tags:string[]=["a,b", "\u00e9"])", "--set", "new.none:f32[]=[]", "--set",
                               "test.small:f64=0.5"}));
    const Metadata metadata = folder.header().metadata;
    CHECK(metadata.get<std::string>("new.text") == "plain");
    CHECK(metadata.get<std::uint16_t>("new.count") == 7);
    CHECK(metadata.get_array<std::string>("new.tags") == Words{"a,b", "é"});
    CHECK(metadata.get_array<float>("new.none") == std::vector<float>{});
    CHECK(metadata.get<double>("test.small") == 0.5);
}

TEST_CASE("keys are removed, then renamed, then set", "[edit]") {
    Model model = model_with_keys();
    const Workspace folder("gguf-edit", model);
    const ProcessResult result =
        folder.succeeds(edit_with({"--json", "--set", "general.name=5", "--rename", "test.small=general.name",
                                   "--remove", "general.name", "--remove", "tokenizer.*"}));
    const Metadata metadata = folder.header().metadata;
    CHECK(metadata.get<std::int8_t>("general.name") == 5);
    CHECK(metadata.entries().size() == model.metadata.entries().size() - 3);
    CHECK(!metadata.contains("tokenizer.ggml.tokens"));

    const Json report = Json::parse(result.out, "report");
    Words actions;
    for (const Json& change : report["changes"]) {
        actions.emplace_back(change["action"].text());
    }
    CHECK(actions == Words{"remove", "remove", "remove", "rename", "set"});
    CHECK((*report["files"].begin())["bytes"].count() == std::filesystem::file_size(folder / "out.gguf"));
}

TEST_CASE("an edit that would break the file is refused, and nothing is written", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    const auto refuses_setting = [&](const std::string& setting, const Words& parts) {
        folder.refuses(edit_with({"--set", setting}), parts);
    };
    refuses_setting("test.small=128", {"test.small", "-128 to 127"});
    refuses_setting("llama.block_count=-1", {"u32"});
    refuses_setting("llama.block_count=1.5", {"whole number"});
    refuses_setting("llama.attention.layer_norm_epsilon=nan", {"f32"});
    refuses_setting("test.flag=1", {"true or false"});
    refuses_setting("tokenizer.ggml.tokens=[a, b]", {"not a list", "JSON"});
    refuses_setting("test.list=1", {"not a list"});
    refuses_setting("general.name=\xff", {"UTF-8"});
    refuses_setting("llama.context_lenght=4096", {"has no key llama.context_lenght", ":u32="});
    refuses_setting("new.key:word=1", {"no type named word"});
    refuses_setting("two words=a", {"cannot be a key"});
    refuses_setting("split.count:u16=2", {"--merge"});
    refuses_setting("general.alignment:u32=48", {"power of two"});
    refuses_setting("general.alignment:u64=64", {"u32"});
    refuses_setting("tokenizer.ggml.eos_token_id=3", {"3 tokens"});
    refuses_setting("tokenizer.ggml.eos_token_id:i32=-1", {"3 tokens"});
    folder.refuses(edit_with({"--remove", "absent"}), {"has no key absent"});
    folder.refuses(edit_with({"--remove", "absent.*"}), {"has no key absent.*"});
    folder.refuses(edit_with({"--rename", "test.small=test.large"}), {"already has"});
    folder.refuses({"in.gguf", "-o", "./in.gguf", "--set", "general.name=B"}, {"same file"});
    folder.refuses(edit_with({"--set", "general.name=B"}), {"ulimit"}, {.file_size_limit = 1000});

    folder.refuses_usage(edit_with({}), {"nothing to do"});
    folder.refuses_usage(edit_with({"--set", "general.name"}), {"KEY[:TYPE]=VALUE"});
    folder.refuses_usage({"in.gguf", "--set", "general.name=B"}, {"--in-place"});
    folder.refuses_usage({"in.gguf", "--in-place", "--merge"}, {"-o"});
}

TEST_CASE("a chat template comes from a Jinja file or a tokenizer's settings", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    const auto [file, text] = GENERATE(table<std::string, std::string>({
        {"clean.jinja", "{{ a }}\n{{ b }}\n"},
        {"windows.jinja", "\xef\xbb\xbf{{ a }}\r\n{{ b }}\r\n"},
        {"one.JSON", R"({"chat_template": "{{ a }}\n{{ b }}\n"})"},
        {"config.txt", R"( {"chat_template": "{{ a }}\n{{ b }}\n"})"},
        {"two.json", R"({"chat_template": [{"name": "default", "template": "{{ a }}\n{{ b }}\n"},
                                           {"name": "tool_use", "template": "T"}]})"},
    }));
    CAPTURE(file);
    write_file(folder / file, text);
    folder.succeeds(edit_with({"--chat-template", file}));
    const Metadata metadata = folder.header().metadata;
    CHECK(metadata.get<std::string>("tokenizer.chat_template") == "{{ a }}\n{{ b }}\n");
    CHECK(metadata.contains("tokenizer.chat_template.tool_use") == (file == "two.json"));

    write_file(folder / file, file.ends_with(".jinja") ? "\n" : "{}");
    folder.refuses(edit_with({"--chat-template", file}), {file, "no chat template"});
}

TEST_CASE("a remedy names the type that the value seems to have", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    for (const Words& row : std::vector<Words>{
             {"tokenizer.ggml.add_bos_token=true", "add_bos_token:bool="},
             {"tokenizer.ggml.add_bos_token=yes", "add_bos_token:TYPE="},
             {"llama.context_lenght=4k", "context_lenght:TYPE="},
             {"new=-1", "new:i32="},
             {"new=5000000000", "new:u64="},
             {"new=1e-5", "new:f32="},
             {"new=[1, 2.5]", "new:f32[]="},
             {R"(new=["a"])", "new:string[]="},
             {"test.large=true", "test.large:bool="},
             {"test.list=[1, 0.5]", "test.list:f32[]="},
             {"llama.block_count=4k", "to 4294967295\n"},
             {"test.flag=1", "true or false\n"},
         }) {
        folder.refuses(edit_with({"--set", row[0]}), {row[1]});
    }
    folder.succeeds(edit_with({"--set", "llama.rope.scaling.type:string=yarn", "--set", "tokenizer.ggml.pre=gpt-2"}));
}

TEST_CASE("a file of one line gives a value without line ends, unless it is a template", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    write_file(folder / "line", GENERATE("gpt-2\n", "\r\ngpt-2\r\n\r\n"));
    write_file(folder / "lines", "a\nb\n");
    write_file(folder / "chat", "{{ a }}\n");
    folder.succeeds(edit_with({"--set-file", "tokenizer.ggml.pre=line", "--set-file", "general.license=lines",
                               "--set-file", "tokenizer.chat_template.rag:string=chat"}));
    const Metadata metadata = folder.header().metadata;
    CHECK(metadata.get<std::string>("tokenizer.ggml.pre") == "gpt-2");
    CHECK(metadata.get<std::string>("general.license") == "a\nb\n");
    CHECK(metadata.get<std::string>("tokenizer.chat_template.rag") == "{{ a }}\n");
}

TEST_CASE("settings replace every template, and a Jinja file only the default", "[edit]") {
    Model model = model_with_keys();
    model.metadata.set("tokenizer.chat_template.rag", "R");
    model.metadata.set_array("tokenizer.chat_templates", Words{"rag"});
    const Workspace folder("gguf-edit", model);
    const bool is_jinja = GENERATE(false, true);
    const std::string jinja = R"({"role": {{ role }} })";
    write_file(folder / "chat", is_jinja ? jinja : R"({"chat_template": "T"})");
    folder.succeeds(edit_with({"--chat-template", "chat"}));
    const Metadata metadata = folder.header().metadata;
    CHECK(metadata.get<std::string>("tokenizer.chat_template") == (is_jinja ? jinja : "T"));
    CHECK(metadata.contains("tokenizer.chat_template.rag") == is_jinja);
    CHECK(metadata.contains("tokenizer.chat_templates") == is_jinja);
}

TEST_CASE("a file that is not UTF-8, or broken settings, are refused by the file's name", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    for (const std::string& text : Words{std::string("\xff\xfe{\0", 4), std::string("a\0b\0", 4), "caf\xe9"}) {
        write_file(folder / "chat.txt", text);
        folder.refuses(edit_with({"--chat-template", "chat.txt"}), {"chat.txt", "UTF-8"});
        folder.refuses(edit_with({"--set-file", "general.name=chat.txt"}), {"chat.txt", "UTF-8"});
    }
    write_file(folder / "chat.txt", R"({"chat_template": "T",)");
    folder.refuses(edit_with({"--chat-template", "chat.txt"}), {"chat.txt", "JSON"});
}

TEST_CASE("an existing model is replaced only with --force, and a dry run refuses what a real one does", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    const std::string mode = GENERATE("--json", "--dry-run");
    write_file(folder / "out.gguf", "GGUF of another");
    write_file(folder / "part-00002-of-00002.gguf", "GGUF of another");
    folder.refuses(edit_with({mode, "--set", "general.name=B"}), {"out.gguf", "--force"});
    folder.refuses(edit_with({mode, "--merge"}), {"out.gguf", "--force"});
    const std::string most = std::to_string(folder.header("in.gguf").tensors.size() - 1);
    folder.refuses({"in.gguf", mode, "-o", "part", "--split-max-tensors", most}, {"part-00002", "--force"});
    folder.refuses({"in.gguf", mode, "-o", "in.gguf", "--merge", "--force"}, {"same file"});
    folder.refuses({"in.gguf", mode, "-o", "absent/out.gguf", "--merge"}, {"create the folder"});
    std::filesystem::create_symlink("in.gguf", folder / "link.gguf");
    folder.refuses({"link.gguf", mode, "-i", "--set", "general.name=B"}, {"symbolic link"});
    folder.refuses_usage(edit_with({mode, "--remove", ""}), {"--remove", "empty"});

    folder.succeeds(edit_with({mode, "--merge", "--force"}));
    CHECK((read_file(folder / "out.gguf") == read_file(folder / "in.gguf")) == (mode != "--dry-run"));
}

TEST_CASE("a dry run, or an edit that changes nothing, leaves the folder alone", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys());
    const Words before = folder.listing();
    check_contains(folder.succeeds(edit_with({"--dry-run", "--set", "general.name=B"})).out,
                   {"would write", "out.gguf"});
    check_contains(folder.succeeds({"in.gguf", "--in-place", "--set", "general.name=Acorn"}).out, {"nothing changes"});
    CHECK(folder.listing() == before);
}

TEST_CASE("an edit in place keeps the tensors, also when they move", "[edit]") {
    const Workspace folder("gguf-edit", model_with_keys().add("odd", {3}, "I8").add("last", {256}, "TQ2_0"));
    const auto tensors = tensors_of(folder / "in.gguf");
    folder.succeeds({"in.gguf", "--in-place", "--set", "general.alignment:u32=4096"});
    CHECK(folder.header("in.gguf").tensors.back().offset % 4096 == 0);
    CHECK((tensors_of(folder / "in.gguf") == tensors));
    CHECK(folder.listing().size() == 1);
}

TEST_CASE("control bytes in keys and values do not reach the terminal", "[edit]") {
    Model model = model_with_keys();
    model.metadata.set("evil.\x1b[2J", "\x1b]0;title\a\r\xc2\x9b");
    const Workspace folder("gguf-edit", model);
    for (const Words& more : {Words{"--remove", "evil.*"}, Words{"--remove", "evil.*", "--json", "--force"}}) {
        const std::string text = folder.succeeds(edit_with(more)).out;
        check_contains(text, {"evil.", "title"});
        CHECK(text.find_first_of("\x1b\a\r\x9b") == std::string::npos);
    }
}

TEST_CASE("a huge vocabulary and template pass through an edit exactly", "[edit][hard-case]") {
    Model model = model_with_keys();
    model.metadata.set_array("tokenizer.ggml.tokens", std::vector<std::string_view>(260'000, "token"));
    model.metadata.set_array("tokenizer.ggml.merges", std::vector<std::string_view>(500'000, "to ken"));
    model.metadata.set("tokenizer.chat_template", std::string(1 << 20, '{'));
    const Workspace folder("gguf-edit", model);
    const std::string report = folder.succeeds(edit_with({"--rename", "tokenizer.chat_template=old"})).out;
    CHECK(report.size() < 200);
    folder.succeeds({"out.gguf", "-i", "--rename", "old=tokenizer.chat_template"});
    CHECK((read_file(folder / "out.gguf") == read_file(folder / "in.gguf")));
}

}  // namespace
}  // namespace quantlane::test
