#include "tests/limits/past_limits.h"

#include <fmt/format.h>

#include <fstream>

#include "formats/gguf/keys.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"
#include "tests/support/raw_file.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;
using Writer = std::function<void(const fs::path& file)>;

constexpr std::uint64_t mebibyte = 1 << 20;

// The files are never held whole, since a program's peak memory includes that of the process that starts it.
Writer then_zeros(const std::string& start, std::uint64_t size = 1024 * mebibyte) {
    return [=](const fs::path& file) {
        write_file(file, start);
        fs::resize_file(file, size);
    };
}

Writer then_many(const std::string& start, std::size_t count, const std::function<std::string(std::size_t)>& piece) {
    return [=](const fs::path& file) {
        std::ofstream stream(file, std::ios::binary);
        stream << start;
        for (std::size_t i = 0; i < count; ++i) {
            stream << piece(i);
        }
    };
}

std::string repeated(std::string_view piece, std::size_t count) {
    std::string text;
    while (count-- > 0) {
        text += piece;
    }
    return text;
}

Writer then_copies(const std::string& start, std::size_t count, const std::string& piece) {
    return then_many(start, count, [piece](std::size_t) { return piece; });
}

// Bytes that follow the counts of a GGUF file.
RawFile fields() {
    RawFile file(0, 0);
    file.bytes.clear();
    return file;
}

std::string word_pieces(const std::string& model, const std::string& token, int more_keys = 0) {
    RawFile file(0, 2 + more_keys);
    file.text("tokenizer.ggml.model").u32(8).text(model);
    return file.text("tokenizer.ggml.tokens").u32(9).u32(8).size(3).text("x").text("y").text(token).bytes;
}

// A table whose node for "a" leads back to itself.
std::string looping_charsmap() {
    RawFile file = fields();
    file.text("tokenizer.ggml.precompiled_charsmap").u32(9).u32(0).size(4 + 1024 + 1).u32(1024);
    for (std::uint32_t unit = 0; unit < 256; ++unit) {
        file.u32(unit == 'a' ? unit << 10 | unit : 0);
    }
    return file.number(0, 1).bytes;
}

class Cases {
public:
    std::vector<PastLimit> all() && {
        add_gguf();
        add_safetensors();
        add_checkpoint();
        add_imatrix();
        add_rules();
        add_vocabulary();
        return std::move(cases_);
    }

private:
    // The next cases write the file `name`, in a folder that also has the model in.gguf and a checkpoint.
    void use(std::string name, std::vector<std::string> command) {
        name_ = std::move(name);
        command_ = std::move(command);
    }

    PastLimit& add(const std::string& what, std::string message, const Writer& writer) {
        return cases_.emplace_back(
            PastLimit{what, std::move(message), command_, [writer, name = name_](const fs::path& folder) {
                          make_model({.blocks = 1, .row_length = 32}).write(folder / "in.gguf");
                          make_llama({.blocks = 1}).write(folder / "checkpoint");
                          writer(folder / name);
                      }});
    }

    static std::vector<std::string> quantize(const std::string& input, std::vector<std::string> options = {}) {
        options.insert(options.begin(), {"quantize", input, "-o", "out.gguf", "--type", "Q8_0"});
        return options;
    }

    void add_gguf() {
        // The inspector reads on past damage, and lists what it has found.
        for (const std::vector<std::string>& command : {quantize("bad.gguf"), {"gguf-inspect", "bad.gguf"}}) {
            use("bad.gguf", command);
            // In version 1 a length has four bytes, and it is kept as eight.
            add("GGUF header of empty strings", "limit of 64 MiB",
                then_zeros(RawFile(1 << 17, 1, 1).text("key").u32(9).u32(8).size(16 * mebibyte - 10).bytes))
                .reads_far = true;
            add("GGUF tensor names in all", "limit of 16777216",
                then_many(RawFile(1 << 17, 0).bytes, 1 << 17,
                          [](std::size_t i) {
                              return fields().tensor(fmt::format("{:0>129}", i), {32}, static_cast<int>(i), 1).bytes;
                          }))
                .reads_far = true;
        }
        use("bad.gguf", quantize("bad.gguf"));
        add("GGUF string", "limit of 64 MiB", then_zeros(RawFile(0, 1).text("key").u32(8).size(64 * mebibyte).bytes));
        add("GGUF keys", "limit of 16384", then_zeros(RawFile(0, (1 << 14) + 1).bytes));
        add("GGUF tensors", "limit of 131072", then_zeros(RawFile((1 << 17) + 1, 0).bytes));
        add("GGUF name", "limit of 65535", then_zeros(RawFile(0, 1).size(1 << 16).bytes));
        add("GGUF dimensions", "limit of 8", then_zeros(RawFile(1, 0).text("a").u32(9).bytes));
        add("GGUF weights", "limit of 2^56",
            then_zeros(RawFile(1, 0).tensor("a", {1 << 28, (1 << 28) + 1}, 0, 0).bytes));
        add("GGUF nesting", "limit of 16",
            then_copies(RawFile(0, 1).text("key").u32(9).bytes, 1000, fields().u32(9).size(1).bytes));
        add("GGUF alignment", "not 1 to 16777216",
            then_zeros(RawFile(0, 1).text(keys::alignment).u32(4).u32(32 * mebibyte).bytes));
        add("GGUF shards", "limit of 65535",
            then_zeros(RawFile(0, 1).text(keys::split_count).u32(4).u32(1 << 16).bytes));
        use("value", {"gguf-edit", "in.gguf", "-o", "out.gguf", "--set-file", "tokenizer.chat_template=value"});
        add("value from a file", "limit is 67108864", then_zeros("a", 64 * mebibyte + 1));
    }

    void add_safetensors() {
        use("bad.safetensors", quantize("bad.safetensors"));
        add("safetensors header", "at most 100000000", then_zeros(fields().size(100'000'001).bytes + "{\""));
        add("safetensors JSON values", "limit of 8388608",
            then_copies(fields().size(100'000'000).bytes, 1000, repeated("[0,\n ", 20'000)))
            .reads_far = true;
        add("safetensors dimensions", "limit of 64",
            then_zeros(safetensors_file(R"({"a": {"dtype": "F32", "shape": [)" + repeated("1,", 64) + "1]}}", "")));
        add("safetensors weights", "limit of 2^56",
            then_zeros(safetensors_file(R"({"a": {"dtype": "F32", "shape": [0, 268435456, 268435457]}})", "")));
    }

    void add_checkpoint() {
        use("checkpoint/tokenizer.json", quantize("checkpoint"));
        add("checkpoint file", "limit is 134217728", then_zeros("{", 128 * mebibyte + 1));
        add("checkpoint JSON nesting", "limit of 256", then_copies("{\"a\":", 1, std::string(256, '[')));
        add("checkpoint JSON string", "limit of 16777216", then_copies(R"({"a":")", 2047, std::string(1 << 16, 'x')))
            .reads_far = true;
        add("checkpoint JSON values", "limit of 8388608", then_copies("{\"a\":", 2047, std::string(1 << 16, '[')))
            .reads_far = true;
        add("checkpoint JSON of line breaks, malformed", "malformed",
            then_copies("{", 2047, std::string(1 << 16, '\n')))
            .reads_far = true;
        use("checkpoint/config.json", quantize("checkpoint"));
        for (const auto& [key, limit] : std::map<std::string, int>{{"num_hidden_layers", 1 << 12},
                                                                   {"num_local_experts", 1 << 12},
                                                                   {"hidden_size", 1 << 20},
                                                                   {"vocab_size", 1 << 22}}) {
            Members config = make_llama({.blocks = 1}).config;
            config[key] = std::to_string(limit + 1);
            add("checkpoint " + key, fmt::format("to {}", limit), then_copies(json_object(config), 0, ""));
        }
        use("checkpoint/chat_template.jinja", quantize("checkpoint"));
        add("chat template", "limit is 16777216", then_zeros("", 16 * mebibyte + 1));
        use("checkpoint/chat_template.json", quantize("checkpoint"));
        add("chat templates", "limit of 256", then_many(R"({"chat_template": [)", 257, [](std::size_t i) {
                return fmt::format(R"({{"name": "{}", "template": ""}}{})", i, i == 256 ? "]}" : ",");
            }));
    }

    void add_imatrix() {
        use("imatrix", quantize("in.gguf", {"--imatrix", "imatrix"}));
        add("legacy imatrix entries", "limit of 65536", then_zeros(fields().u32((1 << 16) + 1).bytes));
        add("legacy imatrix name", "limit of 65535", then_zeros(fields().u32(1).u32(1000 * mebibyte).bytes));
    }

    void add_rules() {
        use("rules", quantize("in.gguf", {"--recipe", "rules"}));
        add("recipe size", "larger than 16 MiB", then_zeros("#"));
        add("recipe lines", "limit of 524288", then_copies("", 255, repeated("a\n", 1 << 15))).reads_far = true;
        add("recipe line", "limit of 256 KiB", then_copies("", 255, std::string(1 << 16, '*'))).reads_far = true;
        add("recipe patterns", "limit of 8192", then_copies("", 8193, "*=F16\n"));
        use("rules", quantize("in.gguf", {"--tensor-type-file", "rules"}));
        add("rule file patterns", "limit of 8192", then_copies("", 8193, "a=F16 "));
        add("pattern size", "limit of 16384", then_copies("", 8192, "(ab){4000}=F16\n"));
        add("pattern backtracking", "match limit", then_copies("", 8192, "(.*)*(.*)*\\d{9}=F16\n"));
    }

    void add_vocabulary() {
        use("bad.gguf", {"vocab_probe", "bad.gguf", "--encode", std::string(1000, 'a')});
        for (const std::string key : {"tokens", "merges"}) {
            add("vocabulary " + key, "limit of 4194304",
                then_zeros(RawFile(0, 1).text("tokenizer.ggml." + key).u32(9).u32(8).size((1 << 22) + 1).bytes))
                .reads_far = true;
        }
        add("token length", "4096 bytes a token", then_zeros(word_pieces("rwkv", std::string(4097, 'a'))));
        add("token bytes in all", "16 MiB in all",
            then_many(RawFile(0, 2)
                          .text("tokenizer.ggml.model")
                          .u32(8)
                          .text("rwkv")
                          .text("tokenizer.ggml.tokens")
                          .u32(9)
                          .u32(8)
                          .size(1 << 20)
                          .bytes,
                      1 << 20, [](std::size_t i) { return fields().text(fmt::format("{:0>17}", i)).bytes; }))
            .reads_far = true;
        add("normalising rule", "limit of 64", then_zeros(word_pieces("t5", "a", 1) + looping_charsmap()));
        use("text", quantize("checkpoint", {"--calibrate", "text"}));
        add("text", "longer than 512 MiB", then_zeros("a", 512 * mebibyte + 1));
    }

    std::vector<PastLimit> cases_;
    std::string name_;
    std::vector<std::string> command_;
};

}  // namespace

std::vector<PastLimit> files_past_limits() {
    return Cases().all();
}

}  // namespace quantlane::test
