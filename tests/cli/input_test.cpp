// Damaged, split and unfamiliar input.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "lib/plan/presets.h"
#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {
namespace {

const std::string matrix = "blk.0.attn_q.weight";
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

Words pure_job(const Preset& preset) {
    return job(std::string(preset.name), {"--pure", "--imatrix", "imatrix.gguf"});
}

}  // namespace

TEST_CASE("a weight that is not finite is refused with its position", "[cli][hard-case][row-1]") {
    const std::string source_type = GENERATE("F32", "F16", "BF16");
    const std::string preset = GENERATE("Q4_K_M", "TQ3P", "F16");
    Model model = make_model({.type = source_type});
    std::string expected;
    SECTION("NaN") {
        model.weights(matrix)[3 * 512 + 300] = not_a_number;
        expected = matrix + ": the weight at row 3, column 300 is NaN";
    }
    SECTION("infinity, as the very last weight") {
        model.weights("blk.1.ffn_up.weight").back() = infinity;
        expected = "blk.1.ffn_up.weight: the weight at row 7, column 511 is +inf";
    }
    SECTION("in a tensor that is only copied") {
        model.weights("output_norm.weight")[5] = -infinity;
        expected = "output_norm.weight: the weight at row 0, column 5 is -inf";
    }
    Workspace(model).refuses(job(preset), {"in.gguf: tensor " + expected});
}

TEST_CASE("the first of many is the one reported, on any number of threads", "[cli][hard-case][row-1]") {
    Model model;
    std::vector<float>& weights = model.add(matrix, {768, 100, 12}).weights(matrix);
    std::fill(weights.begin() + (3 * 100 + 41) * 768L + 200, weights.end(), not_a_number);
    const Workspace workspace(model);
    for (const char* threads : {"1", "2", "7"}) {
        workspace.refuses(job("Q4_0", {"--threads", threads}), {"row 41, column 200 of matrix 3 is NaN"});
    }
}

TEST_CASE("copied blocks keep their bytes, unless a scale is not finite", "[cli][hard-case]") {
    const Workspace workspace(make_model());
    workspace.succeeds(job("Q8_0"));
    std::string bytes = read_file(workspace / "out.gguf");
    const std::string data = bytes.substr(workspace.header().tensors.front().offset);
    const TensorInfo last = workspace.header().tensors.back();
    write_file(workspace / "in.gguf", bytes);
    workspace.succeeds(job("Q8_0"));
    CHECK(read_file(workspace / "out.gguf").ends_with(data));

    bytes.replace(last.offset + last.type->bytes_for(512 + 64), 2, "\xff\x7f");
    write_file(workspace / "in.gguf", bytes);
    workspace.refuses(job("Q8_0"), {last.name, "row 1, column 64 is NaN"});
}

TEST_CASE("every preset keeps a huge weight or refuses it, and the remedy works", "[cli][hard-case][row-6][row-7]") {
    Model model = make_model({.type = "BF16"});
    model.weights(matrix)[512 + 40] = -1e10F;
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", make_importances(model));
    for (const Preset& preset : presets()) {
        if (preset.name == "F32" || preset.name == "BF16" || preset.name == "MXFP4_MOE") {
            workspace.succeeds(pure_job(preset));
        } else {
            workspace.refuses(pure_job(preset), {matrix, "row 1, column 40", "too large for", "--type BF16"});
        }
    }
    model.weights(matrix)[512 + 40] = 1e5F;
    Workspace(model).refuses(job("F16"), {matrix, "row 1, column 40", "too large for F16"});
}

TEST_CASE("every preset refuses NaN in a weight or in the imatrix", "[cli][hard-case][row-1][row-2]") {
    Model model = make_model();
    Importances importances = make_importances(model);
    const bool in_imatrix = GENERATE(false, true);
    (in_imatrix ? importances[matrix] : model.weights(matrix))[300] = not_a_number;
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", importances);
    for (const Preset& preset : presets()) {
        workspace.refuses(pure_job(preset), {matrix, in_imatrix ? "value 300 is nan" : "row 0, column 300 is NaN"});
    }
}

TEST_CASE("every preset finishes with an imatrix that lacks the last matrix, and names it", "[cli][hard-case][row-8]") {
    const std::string last = "blk.1.ffn_up.weight";
    const Model model = make_model();
    Importances importances = make_importances(model);
    importances.erase(last);
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", importances);
    for (const Preset& preset : presets()) {
        CAPTURE(preset.name);
        const std::string summary = workspace.succeeds(pure_job(preset)).out;
        check_contains(summary, {preset.base->is_quantized() ? ": " + last + "\n" : "the imatrix has no effect"});
        const bool widened = preset.name.starts_with("IQ1") || preset.name.starts_with("IQ2") ||
                             preset.name == "IQ3_XXS" || preset.name == "Q2_K_S";
        CHECK(workspace.type_of(last) == std::string(widened ? "Q4_K" : preset.base->name));
    }
}

TEST_CASE("the plan lists every tensor that the imatrix lacks, and a strict run is refused",
          "[cli][hard-case][row-8]") {
    const Model model = make_model();
    Importances lacking = make_importances(model);
    Importances kept;
    kept.insert(lacking.extract(matrix));
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.gguf", kept);
    const std::string plan =
        workspace.succeeds(job("IQ2_XXS", {"--pure", "--imatrix", "imatrix.gguf", "--dry-run"})).out;
    const std::size_t notice = plan.find("Q4_K replaces a type that needs importance in 13 tensors");
    REQUIRE(notice != std::string::npos);
    for (const auto& entry : lacking) {
        check_contains(plan.substr(notice), {entry.first});
    }
    workspace.refuses(job("IQ2_XXS", {"--pure", "--imatrix", "imatrix.gguf", "--strict"}), {"--strict", "13 tensors"});
}

TEST_CASE("an imatrix in the model's place is refused", "[cli]") {
    const Workspace workspace;
    write_imatrix(workspace / "in.gguf", make_importances(make_model()));
    workspace.refuses(job("Q4_K_M"), {"in.gguf", "is an imatrix", "--imatrix"});
}

TEST_CASE("an imatrix that is damaged or does not fit is refused", "[cli][hard-case][row-2][row-9]") {
    const ImatrixFormat format = GENERATE(ImatrixFormat::gguf, ImatrixFormat::legacy);
    const Model model = make_model();
    Importances importances = make_importances(model);
    Words expected{"imatrix.dat", matrix};
    SECTION("a bad value") {
        importances[matrix][7] = GENERATE(as<float>(), not_a_number, infinity, -1);
    }
    SECTION("a short entry") {
        importances[matrix].resize(256);
        expected.insert(expected.end(), {"256", "512"});
    }
    SECTION("no match") {
        importances = {{"other.weight", importances[matrix]}};
        expected.back() = "none of its";
    }
    const Workspace workspace(model);
    write_imatrix(workspace / "imatrix.dat", importances, format);
    workspace.refuses(job("Q4_K_M", {"--imatrix", "imatrix.dat"}), expected);
    workspace.refuses(job("Q4_K_M", {"--imatrix", "imatrix.dat", "--dry-run"}), expected);  // So before encoding.
}

TEST_CASE("rows of 896 fall back, and both plan and summary say so", "[cli][hard-case][row-10]") {
    Model model = make_model({.row_length = 896});
    model.metadata.set("tokenizer.ggml.model", "none");
    model.metadata.set("llama.vocab_size", std::uint32_t{8});
    const Workspace workspace(model);
    const std::string plan = workspace.succeeds(job("Q4_K_M", {"--dry-run"})).out;
    const std::string summary = workspace.succeeds(job("Q4_K_M")).out;
    CHECK(workspace.type_of(matrix) == "Q5_0");
    check_contains(run({program("gguf-inspect"), "check", workspace / "out.gguf"}).out, {"0 faults", "read 21 of 21"});

    double bits = 0;
    double weights = 0;
    Words expected{"Q5_0 in place of Q4_K: rows of 896 are not a multiple of 256"};
    for (const TensorInfo& tensor : workspace.header().tensors) {
        bits += 8 * static_cast<double>(tensor.bytes());
        weights += static_cast<double>(tensor.weights());
        if (tensor.type->name == "Q5_0") {
            expected.push_back(tensor.name);
        }
    }
    expected.push_back(fmt::format("{:.2f} bits per weight", bits / weights));
    check_contains(plan, expected);
    check_contains(summary, expected);
}

TEST_CASE("rows of 14 in four dimensions stay floats", "[cli][hard-case][row-11]") {
    const Workspace workspace(make_model().add("patch.weight", {14, 14, 3, 5}));
    workspace.succeeds(job("Q4_K_M"));
    CHECK(workspace.type_of("patch.weight") == "F16");
    const GgufHeader header = workspace.header();
    CHECK(std::ranges::find(header.tensors, "patch.weight", &TensorInfo::name)->bytes() == 14UL * 14 * 3 * 5 * 2);
}

TEST_CASE("a truncated file is refused", "[cli][hard-case][row-20]") {
    const Workspace workspace(make_model());
    const std::string whole = read_file(workspace / "in.gguf");
    for (const std::size_t size : {std::size_t{10}, whole.find(matrix), whole.size() / 2, whole.size() - 1}) {
        write_file(workspace / "in.gguf", whole.substr(0, size));
        workspace.refuses(job("Q4_K_M"), {"in.gguf", "truncated", std::to_string(size)});
    }
    workspace.refuses(job("Q4_K_M"), {std::to_string(whole.size())});
}

TEST_CASE("a file that is not GGUF is refused with what it looks like", "[cli][hard-case][row-21]") {
    const Workspace workspace;
    workspace.refuses(job("Q4_K_M"), {"in.gguf", "No such file"});
    const std::vector<Words> files{{"", "empty"},
                                   {"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n", "web page"},
                                   {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "pointer"}};
    for (const Words& file : files) {
        write_file(workspace / "in.gguf", file[0]);
        workspace.refuses(job("Q4_K_M"), {"in.gguf", "GGUF", file[1]});
    }
}

TEST_CASE("shards merge into one file, if all are there", "[cli][hard-case][row-22][row-23]") {
    const Model model = make_model();
    const Workspace workspace(model);
    const auto shards = model.write_shards(workspace / "model-F16", {0, 10, model.tensors.size() - 10});
    const Words arguments{shards[0].filename().string(), "--type", "Q4_K_M"};
    const std::string last = shards[2].filename().string();

    SECTION("whole") {
        workspace.succeeds(arguments);
        workspace.succeeds(job("Q4_K_M"));
        CHECK((read_file(workspace / "model-Q4_K_M.gguf") == read_file(workspace / "out.gguf")));
        CHECK_FALSE(workspace.header("model-Q4_K_M.gguf").metadata.contains("split.count"));
    }
    SECTION("missing") {
        std::filesystem::remove(shards[2]);
        workspace.refuses(arguments, {last});
    }
    SECTION("repeated") {
        std::filesystem::copy_file(shards[1], shards[2], std::filesystem::copy_options::overwrite_existing);
        workspace.refuses(arguments, {last});
    }
    SECTION("from another model") {
        const Model other = make_model({.blocks = 3});
        std::filesystem::rename(other.write_shards(workspace / "other", {0, 10, other.tensors.size() - 10})[2],
                                shards[2]);
        workspace.refuses(arguments, {last});
    }
}

TEST_CASE("a shard of another model of the same shape is told by its recorded source", "[cli][hard-case][row-23]") {
    const Workspace workspace;
    for (const std::string name : {"base", "tuned"}) {
        Model model = make_model();
        model.metadata.set("general.name", name);
        model.write(workspace / "in.gguf");
        workspace.succeeds({"in.gguf", "--type", "F16", "--split-count", "2", "-o", name + ".gguf"});
    }
    const Words arguments{"base-00001-of-00002.gguf", "--type", "Q8_0"};
    workspace.succeeds(arguments);
    std::filesystem::rename(workspace / "tuned-00002-of-00002.gguf", workspace / "base-00002-of-00002.gguf");
    workspace.refuses(arguments, {"base-00002-of-00002.gguf: ", "another model"});
}

TEST_CASE("an unknown architecture and a huge vocabulary pass through", "[cli][hard-case][row-24][row-29]") {
    Model model = make_model({.architecture = "invented"});
    Words strings;
    for (int i = 0; i < 500'000; ++i) {
        strings.push_back(std::to_string(i));
    }
    model.metadata.set_array("tokenizer.ggml.merges", strings);
    strings.resize(260'000);
    model.metadata.set_array("tokenizer.ggml.tokens", strings);
    model.metadata.set("tokenizer.chat_template", std::string(1'000'000, '{'));
    const Workspace workspace(model);

    check_contains(workspace.succeeds(job("Q4_K_M")).out, {"notice: architecture 'invented' is unknown"});
    CHECK(workspace.type_of(matrix) == "Q4_K");
    const Metadata output = workspace.header().metadata;
    for (const MetadataEntry& entry : model.metadata.entries()) {
        CAPTURE(entry.key);
        CHECK((entry.key == "general.file_type" || (output.contains(entry.key) && *output.find(entry.key) == entry)));
    }
}

TEST_CASE("attention in one layer of four, and a layer past the count", "[cli][hard-case][row-25]") {
    Model model = make_model({.blocks = 5});
    model.metadata.set("llama.block_count", std::uint32_t{4});
    std::erase_if(model.tensors, [](const TensorInfo& tensor) {
        return tensor.name.find(".attn_") != std::string::npos && !tensor.name.starts_with("blk.2.");
    });
    const Workspace workspace(model);
    const std::string plan = workspace.succeeds(job("Q4_K_M", {"--dry-run"})).out;
    workspace.succeeds(job("Q4_K_M"));
    for (const TensorInfo& tensor : model.tensors) {
        const std::size_t start = plan.find("\n" + tensor.name);
        REQUIRE(start != std::string::npos);
        check_contains(plan.substr(start, plan.find('\n', start + 1) - start), {workspace.type_of(tensor.name)});
    }
    CHECK(workspace.type_of("blk.4.ffn_up.weight") == "Q4_K");
}

TEST_CASE("a length of 2^60 is refused", "[cli][hard-case][row-30]") {
    const bool array = GENERATE(false, true);
    std::string bytes = "GGUF";
    gguf::append(bytes, std::uint32_t{3});
    gguf::append(bytes, std::uint64_t{0});
    gguf::append(bytes, std::uint64_t{1});
    gguf::append(bytes, "key");
    if (array) {
        gguf::append(bytes, static_cast<std::uint32_t>(ValueType::array));
    }
    gguf::append(bytes, static_cast<std::uint32_t>(ValueType::string));
    gguf::append(bytes, std::uint64_t{1} << 60);
    bytes.resize(200);
    const Workspace workspace;
    write_file(workspace / "in.gguf", bytes);
    workspace.refuses(job("Q4_K_M"), {"in.gguf", "has 200 bytes"});
}

}  // namespace quantlane::test
