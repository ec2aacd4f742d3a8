#include <tuple>

#include "lib/import/folder.h"
#include "tests/import/imported.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* index_name = "model.safetensors.index.json";
constexpr const char* second_shard = "model-00002-of-00003.safetensors";

TEST_CASE("the model does not depend on the folder's name or on how it is sharded") {
    Checkpoint checkpoint = make_llama();
    const Imported whole(checkpoint);
    checkpoint.config["_name_or_path"] = R"("/home/someone/model")";
    checkpoint.files["consolidated.safetensors"] = "a duplicate that is not read";
    const Imported sharded(checkpoint, 3);
    CHECK(same_model(*whole.source, *sharded.source));
    CHECK(sharded.source->files().size() == 6);  // With the config, the tokenizer and the index.

    fs::remove(sharded.folder / index_name);
    CHECK(same_model(*whole.source, *open_source(sharded.folder.path())));
}

TEST_CASE("a snapshot in a Hugging Face cache is read through its links") {
    const Imported blobs(make_llama(), 3);
    const TempFolder snapshot;
    for (const fs::path& file : blobs.source->files()) {
        fs::create_symlink(fs::relative(file, snapshot.path()), snapshot.path() / file.filename());
    }
    CHECK(same_model(*blobs.source, *open_source(snapshot.path())));

    fs::create_symlink("not-downloaded", snapshot / "tokenizer_config.json");
    check_refused(snapshot.path(), {"tokenizer_config.json"});
}

TEST_CASE("a chat template may link to a cache's blob or to a template, and to no other text") {
    const Imported model(make_llama());
    const TempFolder outside;
    fs::create_directory(outside / "blobs");
    const auto [target, allowed] =
        GENERATE(std::pair("blobs/0a1b", true), std::pair("mine.jinja", true), std::pair("diary", false));
    write_file(outside / target, "text");
    fs::create_symlink(fs::relative(outside / target, model.folder.path()), model.folder / "chat_template.jinja");
    if (allowed) {
        CHECK(open_source(model.folder.path())->metadata().get<std::string>("tokenizer.chat_template") == "text");
    } else {
        check_refused(model.folder.path(), {"chat_template.jinja", "is a link to", "diary"});
    }
}

TEST_CASE("a byte-order mark and CRLF in any text file change nothing") {
    Checkpoint checkpoint = make_gpt2();
    checkpoint.files["chat_template.jinja"] = "one\ntwo\n";
    checkpoint.files["tokenizer_config.json"] = "\n{\"pad_token\":\n\"he\"}\n";
    if (GENERATE(false, true)) {
        checkpoint.tokenizer.clear();
        checkpoint.files["vocab.json"] = byte_level_model()["vocab"];
        checkpoint.files["merges.txt"] = "#version: 0.2\nĠ t\nh e\n";
    }
    const Imported model(checkpoint, 2);
    for (const fs::path& file : model.source->files()) {
        if (file.extension() != ".safetensors") {
            write_file(file, "\xEF\xBB\xBF" + checkpoint::replace_all(read_file(file), "\n", "\r\n"));
        }
    }
    CHECK(same_model(*model.source, *open_source(model.folder.path())));
}

TEST_CASE("an index cannot name a file outside its folder") {
    const Imported outside(make_llama());
    const fs::path target = outside.folder / "model.safetensors";
    const std::string relative = ("../" / outside.folder.path().filename() / target.filename()).string();
    for (const std::string& name : {target.string(), relative, std::string("..\\x"), std::string(".."), std::string(),
                                    std::string("config.json\0x", 13)}) {
        Checkpoint checkpoint = make_llama();
        checkpoint.files[index_name] = json_object({{"weight_map", json_object({{"a", json_string(name)}})}});
        check_refused(checkpoint, {index_name, "not a plain file name"});
    }
}

TEST_CASE("shards that disagree with their index or with each other are refused") {
    const Imported model(make_llama(), 3);
    const std::string index = read_file(model.folder / index_name);
    SECTION("one is missing") {
        fs::remove(model.folder / second_shard);
        check_refused(model.folder.path(), {second_shard, "missing"});
        fs::remove(model.folder / index_name);
        check_refused(model.folder.path(), {"is missing", "every shard"});
    }
    SECTION("one is repeated") {
        fs::remove(model.folder / index_name);
        fs::copy_file(model.folder / second_shard, model.folder / "model.safetensors");
        check_refused(model.folder.path(), {"is also in", second_shard});
    }
    SECTION("the index lists another tensor") {
        write_file(model.folder / index_name, checkpoint::replace_all(index, "lm_head", "other_head"));
        check_refused(model.folder.path(), {"other_head.weight", "does not hold it"});
    }
    SECTION("the index leaves a tensor out") {
        write_file(model.folder / index_name, checkpoint::replace_all(index, "lm_head", "model.norm"));
        check_refused(model.folder.path(), {"lm_head.weight is not in", index_name});
    }
}

TEST_CASE("what is not a whole safetensors checkpoint is refused with a remedy") {
    const Imported model(make_llama());
    const fs::path& folder = model.folder.path();
    SECTION("a lone weights file") {
        fs::rename(folder / "model.safetensors", folder / "Model.SafeTensors");
        check_refused(folder / "Model.SafeTensors", {"name the folder", "config.json: " + folder.string()});
    }
    SECTION("no config") {
        fs::remove(folder / "config.json");
        check_refused(folder, {folder.string(), "no config.json"});
    }
    SECTION("no weights, or only pickled ones") {
        fs::remove(folder / "model.safetensors");
        check_refused(folder, {"no model*.safetensors"});
        write_file(folder / "pytorch_model.bin", "PK");
        check_refused(folder, {"pytorch_model.bin", "save_pretrained"});
    }
    SECTION("no tokenizer") {
        fs::remove(folder / "tokenizer.json");
        check_refused(folder, {"no tokenizer.json"});
    }
    SECTION("a large-file pointer") {
        const std::string name = GENERATE("model.safetensors", "tokenizer.json", "tokenizer.model");
        write_file(folder / name, "version https://git-lfs.github.com/spec/v1\noid sha256:0a1b\nsize 548105171\n");
        check_refused(folder, {name, "Git LFS pointer", "git lfs pull"});
    }
    SECTION("a huge config") {
        fs::resize_file(folder / "config.json", 1U << 30U);
        check_refused(folder, {"config.json", "1073741824 bytes", "limit"});
    }
}

TEST_CASE("settings that are missing, impossible or unsupported are refused by name") {
    using Row = std::tuple<const char*, const char*, const char*>;
    const auto check_rows = [](const Checkpoint& good, const std::vector<Row>& rows) {
        for (const auto& [key, value, phrase] : rows) {
            Checkpoint checkpoint = good;
            checkpoint.config[key] = value;
            check_refused(checkpoint, {"config.json", phrase});
        }
    };
    check_rows(make_llama(),
               {
                   {"architectures", R"(["Bert\u001b[2J"])", "is Bert\\x1b[2J, but only these can be imported: GPT2"},
                   {"architectures", "[]", "\"architectures\" is missing"},
                   {"quantization_config", R"({"quant_method": "gptq"})", "quantized already (gptq)"},
                   {"hidden_size", "null", "\"hidden_size\" is missing"},
                   {"hidden_size", R"("32")", "\"hidden_size\" must be a whole number"},
                   {"num_hidden_layers", "4000000000", "must be from 1 to 4096"},
                   {"num_attention_heads", "0", "\"num_attention_heads\" is 0"},
                   {"num_key_value_heads", "3", "does not divide num_attention_heads, 4"},
                   {"head_dim", "7", "even number"},
                   {"rms_norm_eps", "-1", "must be above 0"},
                   {"rope_theta", "1e300", "fit a 32-bit float"},
                   {"hidden_act", R"("relu")", "\"hidden_act\" is relu"},
                   {"rope_scaling", R"({"type": "longrope"})", "is longrope"},
                   {"architectures", R"(["MambaForCausalLM"])", "convert this model to GGUF first"},
                   {"rope_scaling", R"({"type": "yarn", "factor": 2, "beta_fast": 8})", "is 8 and not 32"},
                   {"rope_scaling", R"({"type": "yarn", "factor": 2, "truncate": false})", "\"truncate\" is false"},
                   {"partial_rotary_factor", "0.5", "is 0.5"},
                   {"vocab_size", "260,", "malformed"},
               });
    check_rows(make_qwen3({.experts = 2}), {
                                               {"norm_topk_prob", "null", "\"norm_topk_prob\" is false"},
                                               {"decoder_sparse_step", "2", "is 2"},
                                               {"mlp_only_layers", "[0]", "is not empty"},
                                               {"rope_scaling", R"({"rope_type": "llama3"})", "is llama3"},
                                           });
    check_rows(make_gemma3(), {
                                  {"sliding_window_pattern", "3", "is 3"},
                                  {"layer_types", R"(["sliding_attention", "full_attention"])", "five sliding blocks"},
                                  {"attn_logit_softcapping", "50", "is 50"},
                                  {"use_bidirectional_attention", "true", "is true"},
                                  {"hidden_activation", R"("silu")", "is silu"},
                                  {"rope_scaling", R"({"rope_type": "yarn", "factor": 2})", "is yarn"},
                                  {"rope_parameters", R"({"sliding_attention": {"rope_type": "linear"}})",
                                   "linear for the sliding blocks"},
                              });
    check_rows(make_phi3(), {
                                {"rope_scaling", R"({"type": "su", "long_factor": [1, 2, 3]})",
                                 "has 3 numbers, but each head turns 4 pairs"},
                                {"partial_rotary_factor", "0.4", "is 0.4"},
                                {"partial_rotary_factor", "2", "is 2"},
                            });
    check_rows(make_gpt2(), {
                                {"activation_function", R"("relu")", "is relu"},
                                {"scale_attn_weights", "false", "\"scale_attn_weights\" is false"},
                                {"scale_attn_by_inverse_layer_idx", "true", "is true"},
                            });
}

TEST_CASE("tensors that do not match the config are refused by name") {
    Checkpoint checkpoint = make_llama({.experts = 2});
    const std::string name = "model.layers.1.block_sparse_moe.experts.1.w2.weight";
    SECTION("missing") {
        checkpoint.tensors.erase(name);
        check_refused(checkpoint, {"layers.1.block_sparse_moe.experts.1.w2.weight is missing"});
    }
    SECTION("extra") {
        checkpoint.config["num_hidden_layers"] = "1";
        check_refused(checkpoint, {"model.safetensors", "tensor model.layers.1.", "no place", "13 such"});
    }
    SECTION("of the wrong shape") {
        checkpoint.add(name, {48, 32}, "F32");
        check_refused(checkpoint, {name, "shape is [48, 32]", "calls for [32, 48]"});
    }
    SECTION("of integers") {
        checkpoint.tensors[name] = {"I8", {32, 48}, std::string(std::size_t{32} * 48, '\0')};
        check_refused(checkpoint, {name, "I8", "original checkpoint"});
    }
    SECTION("experts of two types") {
        checkpoint.add(name, {32, 48}, "BF16");
        check_refused(checkpoint, {name, "first expert is F32"});
    }
}

TEST_CASE("a file is opened as GGUF") {
    const TempFolder folder;
    const Model model = make_model();
    model.write(folder / "model.gguf");
    CHECK(open_source(folder / "model.gguf")->tensors().size() == model.tensors.size());
}

}  // namespace
}  // namespace quantlane::test
