// Recipes, rule files, --like, and the settings that an output records.
#include <algorithm>
#include <filesystem>
#include <random>

#include "formats/gguf/keys.h"
#include "lib/common/text.h"
#include "lib/plan/settings.h"
#include "lib/recipe/recipe.h"
#include "tests/recipes/plans.h"

namespace quantlane::test {
namespace {

Words with_recipe(const std::string& path, const Words& more = {}) {
    Words arguments{"in.gguf", "-o", "out.gguf", "--recipe", path};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
}

std::string with_line_ends(const std::string& text, const std::string& end) {
    std::string changed;
    for (const char each : text) {
        changed += each == '\n' ? end : std::string(1, each);
    }
    return changed;
}

// The same ASCII text as other editors and shells save it.
Words other_savings(const std::string& text) {
    const std::string windows = with_line_ends(text, "\r\n");
    std::string little_endian = "\xFF\xFE";
    std::string big_endian = "\xFE\xFF";
    for (const char each : windows) {
        little_endian += {each, '\0'};
        big_endian += {'\0', each};
    }
    return {windows,
            with_line_ends(text, "\r"),
            "\xEF\xBB\xBF" + windows,
            little_endian,
            big_endian,
            "\n\n" + with_line_ends(text, " \n\t\n"),
            upper_case(text),
            text.substr(0, text.size() - 1)};
}

TEST_CASE("a name with many stars is matched without trying every way to share the text", "[recipe]") {
    const TempFolder folder;
    write_file(folder / "recipe", "*a*a*a*a*a*a*a*a*a*a*b*c = F16");
    const Recipe recipe = read_recipe(folder / "recipe");
    const RuleIndex index(recipe.rules);
    CHECK(index.matches("b" + std::string(200, 'a') + "c").empty());
    CHECK(index.matches(std::string(200, 'a') + "bcbc").size() == 1);
    CHECK(index.matches(std::string(9, 'a') + "bac").empty());
}

TEST_CASE("a saved recipe gives the same file again, whatever made the plan", "[recipe]") {
    const Workspace workspace(make_model({.blocks = 4}).add("odd.weight", {96, 4}));
    const Words types{"q2_k", "q4_k", "q5_1", "iq4_xs", "bf16", "f32", "tq2p_g32"};
    const Words patterns{"attn_v", "blk.1", "ffn_down", "^output", "odd", "embd", "norm"};
    const Words presets{"Q4_K_M", "Q3_K_M", "TQ3P", "F16", "COPY"};
    std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    const auto any = [&](const Words& words) { return words[random() % words.size()]; };
    for (int round = 0; round < 12; ++round) {
        Words command = job(any(presets), {"--save-recipe", "saved"});
        for (int rule = 0; rule < round % 4; ++rule) {
            const std::string pattern = any(patterns);
            command.push_back("--tensor-type=" + pattern + "=" + any(types));
        }
        command.emplace_back(round % 5 == 0 ? "--pure" : "--quiet");
        CAPTURE(command);
        const std::string first = bytes_from(workspace, command);
        CHECK((bytes_from(workspace, with_recipe("saved", {"--strict"})) == first));
    }
}

TEST_CASE("a recipe's first matching line decides, after the options and before the preset", "[recipe]") {
    const Workspace workspace(make_model());
    write_file(workspace / "mine",
               "preset q4_k_m\n"
               "blk.0.attn_q.weight = Q8_0  # by name\n"
               "blk.*.attn_*=Q5_0\n"
               "output_norm.weight = F16\n"
               "blk.9.ffn_up.weight = Q8_0\n");
    const std::string plan = workspace.succeeds(with_recipe("mine", {"--dry-run", "--tensor-type=attn_k=q2_k"})).out;
    check_contains(line_of(plan, "blk.0.attn_q.weight"), {" Q8_0 ", "mine:2, ahead of mine:3"});
    check_contains(line_of(plan, "blk.1.attn_q.weight"), {" Q5_0 ", "mine:3 blk.*.attn_*"});
    check_contains(line_of(plan, "blk.1.attn_k.weight"), {" Q2_K ", "--tensor-type attn_k=q2_k"});
    check_contains(line_of(plan, "blk.1.attn_norm.weight"), {"F32   F32", "one dimension"});
    check_contains(line_of(plan, "output_norm.weight"), {" F16 ", "mine:4"});
    check_contains(line_of(plan, "blk.1.ffn_down.weight"), {" Q6_K ", "wide block"});
    check_contains(plan, {"no tensor matches: mine:5 (blk.9.ffn_up.weight)", "the preset chose for 8 tensors"});

    workspace.succeeds(with_recipe("mine", {"--type", "Q3_K_S"}));
    CHECK(workspace.type_of("blk.1.ffn_down.weight") == "Q3_K");
}

TEST_CASE("line ends, byte-order marks, blank lines and letter case change no plan", "[recipe][hard-case]") {
    const Workspace workspace(make_model());
    const std::string plain = bytes_from(workspace, job("Q4_K_M"));
    const std::string rules = "attn_q=q8_0 blk\\.1\\.ffn=q3_k\n# a comment\noutput\\.weight=f16\n";
    write_file(workspace / "rules", rules);
    const Words with_rules = job("Q4_K_M", {"--tensor-type-file", "rules"});
    const std::string expected =
        bytes_from(workspace, job("Q4_K_M", {"--tensor-type-file", "rules", "--save-recipe", "recipe"}));
    REQUIRE((expected != plain));

    for (const std::string& text : other_savings(read_file(workspace / "recipe"))) {
        CAPTURE(text);
        write_file(workspace / "recipe", text);
        CHECK((bytes_from(workspace, with_recipe("recipe")) == expected));
    }
    for (const std::string& text : other_savings(rules)) {
        CAPTURE(text);
        write_file(workspace / "rules", text);
        CHECK((bytes_from(workspace, with_rules) == expected));
    }
}

TEST_CASE("paths and tensor names may hold spaces, signs and any letters", "[recipe][hard-case]") {
    const Model model =
        make_model().add("a b#=*%\n\xc3\xa9.weight", {256, 2}).add("X.weight", {256, 2}).add("x.weight", {96, 2});
    const Workspace workspace(model);
    const std::string folder = "mes modèles 模型/";
    std::filesystem::create_directory(workspace / folder);
    model.write(workspace / (folder + "entrée 1.gguf"));
    write_imatrix(workspace / (folder + "poids é.gguf"), make_importances(model));
    write_file(workspace / (folder + "règles 1.txt"), "\xc3\xa9=q8_0\n");
    const std::string imatrix = "--imatrix=" + folder + "poids é.gguf";
    workspace.succeeds({imatrix, "--tensor-type-file", folder + "règles 1.txt", "--save-recipe", folder + "ma recette",
                        folder + "entrée 1.gguf", "Q4_K_M"});

    const std::string made = folder + "ggml-model-Q4_K_M.gguf";
    CHECK(types_in(workspace, made).at("a b#=*%\n\xc3\xa9.weight") == "Q8_0");
    CHECK(workspace.header(made).metadata.get<std::string>("quantize.imatrix.file") == "poids é.gguf");
    const std::string bytes = read_file(workspace / made);
    CHECK(bytes.find("mes mod") == std::string::npos);
    CHECK((bytes_from(workspace, with_recipe(folder + "ma recette", {imatrix})) == bytes));
    CHECK((bytes_from(workspace, {"in.gguf", "-o", "out.gguf", imatrix, "--like", made}) == bytes));
}

TEST_CASE("a faulty recipe is refused with its line", "[recipe]") {
    const Workspace workspace(make_model());
    const auto refuses_text = [&](const std::string& text, const Words& parts) {
        write_file(workspace / "bad", text);
        workspace.refuses(with_recipe("bad", {"--type", "Q4_0"}), parts);
    };
    refuses_text("\n* = Q4_K_M\n", {"bad:2", "no tensor type named 'Q4_K_M'"});
    refuses_text("output.weight Q8_0\n", {"bad:1", "neither a rule nor a preset"});
    refuses_text("= Q8_0\n", {"bad:1", "names no tensor"});
    refuses_text("a%2 = Q8_0\n", {"bad:1", "two hexadecimal digits"});
    refuses_text("preset Q4_0\npreset Q8_0\n", {"bad:2", "second preset"});
    refuses_text("quantlane-recipe 2\n", {"bad:1", "version '2'"});
    refuses_text("# nothing\n", {"bad", "no rule"});
    refuses_text("layers.0.weight = Q8_0\n", {"bad:1", "names a tensor of the model"});
    refuses_text({"a\0=\0", 4}, {"bad", "UTF-8"});
    refuses_text({"\xFF\xFE\x00\xDC\n\0", 6}, {"bad", "damaged UTF-16"});
    workspace.refuses(with_recipe("in.gguf"), {"in.gguf", "--like"});
    workspace.refuses(with_recipe("."), {"cannot be read"});
    workspace.refuses(with_recipe("/dev/zero"), {"larger than 16 MiB"});
    write_file(workspace / "bare", "* = Q8_0\n");
    workspace.refuses_usage(with_recipe("bare"), {"names no preset"});
}

TEST_CASE("--save-recipe replaces nothing but a recipe", "[recipe]") {
    const Workspace workspace(make_model());
    write_file(workspace / "notes", "my notes\n");
    workspace.refuses(job("Q4_0", {"--save-recipe", "notes"}), {"notes"});
    workspace.refuses(job("Q4_0", {"--save-recipe", "in.gguf"}), {"in.gguf"});
    workspace.refuses_usage(job("Q4_0", {"--save-recipe", "./out.gguf"}), {"name of an output"});
    workspace.refuses_usage({"in.gguf", "--type", "Q4_0,Q8_0", "--save-recipe", "two"}, {"one preset"});

    workspace.succeeds(job("Q4_0", {"--save-recipe", "saved", "--dry-run"}));
    CHECK(!std::filesystem::exists(workspace / "out.gguf"));
    workspace.refuses({"in.gguf", "-o", "saved", "--recipe", "saved"}, {"saved"});
    workspace.succeeds(job("Q8_0", {"--save-recipe", "saved", "--dry-run"}));
    check_contains(read_file(workspace / "saved"), {"preset Q8_0\n"});
}

TEST_CASE("--like copies every type of a file that another program made", "[recipe]") {
    const Workspace workspace(make_model({.type = "BF16"}));
    Model other = make_model({.type = "Q3_K"});
    other.tensor("blk.0.attn_k.weight").type = &parse_type("Q8_0", "");
    other.tensor("blk.1.ffn_down.weight").type = &parse_type("IQ4_NL", "");
    other.tensor("output_norm.weight").type = &parse_type("F16", "");
    const bool states_preset = GENERATE(false, true);
    if (states_preset) {
        other.metadata.set(keys::file_type, std::uint32_t{13});
        other.metadata.set_array(settings_key, Words{"--type=F16"});  // Inherited from the file that it was made of.
    }
    other.write(workspace / "other.gguf");
    const std::string shard = other.write_shards(workspace / "other", {10, 11}).back();

    for (const std::string& path : {std::string("other.gguf"), shard}) {
        workspace.succeeds({"in.gguf", "-o", "out.gguf", "--like", path});
        CHECK(types_in(workspace) == types_in(workspace, "other.gguf"));
        CHECK(workspace.header().metadata.get<std::uint32_t>(keys::file_type) == (states_preset ? 13U : 11U));
    }
    workspace.refuses({"in.gguf", "-o", "other.gguf", "--like", "other.gguf"}, {"other.gguf"});
}

TEST_CASE("--like says where the other file does not fit", "[recipe]") {
    const Workspace workspace(make_model());
    const Words command{"in.gguf", "-o", "out.gguf", "--like", "other.gguf"};
    make_model({.blocks = 1, .type = "Q5_0"}).write(workspace / "other.gguf");
    check_contains(workspace.succeeds(command).out, {"the preset chose for 7 tensors", "blk.1.attn_k.weight"});
    make_model({.type = "IQ2_XS"}).write(workspace / "other.gguf");
    workspace.refuses(command, {"--like other.gguf needs an imatrix"});
    Model().add("stranger.weight", {256, 2}, "Q4_0").write(workspace / "other.gguf");
    workspace.refuses(command, {"other.gguf", "same architecture"});
}

TEST_CASE("a default name has the label of the recipe or of the other file, and replaces neither", "[recipe]") {
    const Workspace workspace(make_model());
    workspace.succeeds({"in.gguf", "--type", "Q4_K_M"});
    const std::string plain = read_file(workspace / "in-Q4_K_M.gguf");
    const std::string other = bytes_from(workspace, job("Q4_K_M", {"--tensor-type", "attn=q8_0"}));
    const std::string recipe = "preset Q4_K_M\nblk.*.attn_* = Q8_0\n";
    const std::vector<Words> cases{
        {"--like", "pub-Q4_K_XL.gguf", "in-Q4_K_XL.gguf"},   {"--like", "pub.q4_k_m.gguf", "in-q4_k_m-like.gguf"},
        {"--like", "in-Q4_K_L.gguf", "in-Q4_K_L-like.gguf"}, {"--like", "Qwen3.gguf", "in-Q4_K_M-Qwen3.gguf"},
        {"--recipe", "mine.recipe", "in-Q4_K_M-mine.gguf"},  {"--recipe", "Q4_K_M.recipe", "in-Q4_K_M-recipe.gguf"},
        {"--recipe", "IQ4_XL.recipe", "in-IQ4_XL.gguf"}};
    for (const Words& each : cases) {
        CAPTURE(each);
        write_file(workspace / each[1], each[0] == "--like" ? other : recipe);
        workspace.succeeds({"in.gguf", each[0], each[1]});
        CHECK(types_in(workspace, each[2]).at("blk.0.attn_q.weight") == "Q8_0");
    }
    workspace.succeeds({"in.gguf", "--recipe", "IQ4_XL.recipe", "--type", "Q4_K_M,Q5_0"});
    CHECK(types_in(workspace, "in-Q5_0-IQ4_XL.gguf") != types_in(workspace, "in-Q4_K_M-IQ4_XL.gguf"));
    workspace.succeeds({"--like", "pub-Q4_K_XL.gguf", "in.gguf", "Q4_K_M"});
    CHECK(std::filesystem::exists(workspace / "ggml-model-Q4_K_XL.gguf"));
    CHECK((read_file(workspace / "in-Q4_K_M.gguf") == plain));
}

TEST_CASE("a preset that would decide no tensor cannot label a mix", "[recipe]") {
    const Workspace workspace(make_model());
    workspace.succeeds({"in.gguf", "-o", "other.gguf", "--type", "Q4_K_M", "--save-recipe", "full"});
    for (const std::string rules : {"--recipe=full", "--like=other.gguf"}) {
        workspace.refuses_usage({"in.gguf", rules, "--type", "q8_0,q2_k,q6_k"}, {"every tensor", "one preset"});
        workspace.refuses_usage(job("Q8_0", {rules}), {"Q8_0 would only mislabel a Q4_K_M mix"});
        workspace.refuses_usage({"in.gguf", rules, "--pure"}, {"leave out --pure"});
        workspace.succeeds(job("Q4_K_M", {rules}));
    }
    workspace.refuses_usage({"in.gguf", "--tensor-type", ".=q8_0", "--type", "q4_0,q6_k"}, {"the same mix"});
    check_contains(workspace.succeeds(job("Q4_0", {"--tensor-type", ".=q8_0", "--pure"})).err,
                   {"--pure has no effect"});
    write_file(workspace / "bare", "* = Q8_0\n");
    workspace.succeeds(job("Q8_0", {"--recipe", "bare"}));

    workspace.succeeds({"other.gguf", "-o", "copy.gguf", "--type", "COPY"});
    workspace.succeeds({"other.gguf", "-o", "out.gguf", "--type", "COPY", "--like", "copy.gguf"});
}

TEST_CASE("no two files of a run share a name, by way of a linked folder or as a shard", "[recipe]") {
    const Model model = make_model();
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    std::filesystem::create_directory_symlink(".", workspace / "link");
    const Words options{"--report", "--save-recipe", "--save-imatrix"};
    for (std::size_t i = 0; i < options.size(); ++i) {
        for (Words more : {Words{"link/out.gguf"}, Words{"out-00002-of-00002.gguf", "--split-count=2"},
                           Words{"link/both", options[(i + 1) % options.size()], "both"}}) {
            more.insert(more.begin(), {"--imatrix=imatrix.gguf", options[i]});
            workspace.refuses_usage(job("Q4_0", more), {"also the name of an output"});
        }
    }
}

TEST_CASE("an option that the run has no use for gets a warning", "[recipe]") {
    const Model model = make_model();
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    Words saving{"in.gguf", "--imatrix", "imatrix.gguf", "--save-imatrix", "saved.gguf", "--threads", "2"};
    CHECK(workspace.succeeds(saving).err.empty());
    saving.insert(saving.end(), {"--prune-layers=1", "--tensor-type=attn=q8_0", "--pure", "--effort=fast"});
    check_contains(workspace.succeeds(saving).err, {"--prune-layers has no effect", "--tensor-type has no effect",
                                                    "--pure has no effect", "--effort has no effect"});
    CHECK(workspace.succeeds(job("Q4_0", {"--device=1", "--max-memory=1G"})).err.empty());
    check_contains(workspace.succeeds(job("Q4_0", {"--device=1", "--max-memory=1G", "--backend=SCALAR"})).err,
                   {"--device has no effect with --backend scalar", "--max-memory has no effect"});
}

TEST_CASE("the recorded settings make the file again", "[recipe]") {
    const Model model = make_model({.blocks = 3});
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    const Words options = GENERATE(Words{}, Words{"--pure", "--effort", "fast", "--threads", "3"},
                                   Words{"--imatrix", "./imatrix.gguf", "--exclude-weights", "attn_k"},
                                   Words{"--prune-layers", "1", "--tensor-type", "blk.1.attn=q8_0",
                                         "--leave-output-tensor", "--override-kv", "general.name=str:a b"});
    const std::string first = bytes_from(workspace, job("q4_k", options));
    write_file(workspace / "THIS_FILE", first);

    const Metadata metadata = workspace.header("THIS_FILE").metadata;
    check_contains(workspace.succeeds({"--version"}).out,
                   {" " + metadata.get<std::string>(version_key).value() + "\n"});
    Words again = metadata.get_array<std::string>(settings_key).value();
    again.insert(again.end(), {"in.gguf", "-o", "out.gguf"});
    CAPTURE(again);
    CHECK((bytes_from(workspace, again) == first));
}

}  // namespace
}  // namespace quantlane::test
