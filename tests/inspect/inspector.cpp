#include "tests/inspect/inspector.h"

#include <fmt/format.h>

#include "formats/gguf/alignment.h"
#include "formats/gguf/keys.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"
#include "tests/support/raw_file.h"

namespace quantlane::test {

std::string gguf_of(const std::vector<StoredTensor>& tensors, const Metadata& metadata) {
    RawFile file(tensors.size(), metadata.entries().size());
    for (const MetadataEntry& entry : metadata.entries()) {
        file.text(entry.key).u32(static_cast<int>(entry.type)).bytes += entry.bytes;
    }
    std::string data;
    for (const StoredTensor& tensor : tensors) {
        file.tensor(tensor.name, tensor.shape, tensor.id, data.size());
        data += tensor.bytes;
        data.resize(align_up(data.size(), 32));
    }
    return file.data(0).bytes + data;
}

Model sound_model(const ModelShape& shape) {
    Model model = make_model(shape);
    model.metadata.set("tokenizer.ggml.model", "none");
    model.metadata.set(keys::quantization_version, std::uint32_t{2});
    return model;
}

std::string golden(const std::string& name) {
    const std::string bytes = read_file(shared_path("data/golden/" + name));
    return bytes + bytes;
}

std::vector<double> reals_of(const Json& array) {
    std::vector<double> reals;
    for (const Json& element : array) {
        reals.push_back(element.real());
    }
    return reals;
}

std::string Inspector::run_program(const std::string& name, Words arguments, int status) const {
    arguments.insert(arguments.begin(), program(name));
    const ProcessResult result = run(arguments, {.folder = path()});
    CAPTURE(arguments, result.out, result.err);
    REQUIRE(result.status == status);
    return result.out + result.err;
}

Json Inspector::json(Words arguments, int status) const {
    arguments.emplace_back("--json");
    const std::string output = text(arguments, status);
    return Json::parse(output.substr(0, output.rfind("}\n") + 1), "the report");
}

ProcessResult Inspector::shell(const std::string& script, ProcessOptions options) const {
    options.folder = path();
    return run({"timeout", "60", "sh", "-c", script, program("gguf-inspect")}, options);
}

Words Inspector::findings(int status) const {
    Words lines;
    for (const Json report = json({"check", "m.gguf"}, status); const Json& finding : report["findings"]) {
        lines.push_back(fmt::format("{} {}", finding["severity"].text(), finding["code"].text()));
        lines.back() += finding["tensor"] ? fmt::format(" {}", finding["tensor"].text()) : "";
        lines.back() += finding["block"] ? fmt::format(" {}", finding["block"].count()) : "";
    }
    return lines;
}

std::map<std::string, std::string> Inspector::verdicts(int status) const {
    std::map<std::string, std::string> loads;
    for (const Json report = json({"check", "m.gguf"}, status); const Json& verdict : report["runtimes"]) {
        loads.emplace(verdict["runtime"].text(), verdict["loads"].text());
    }
    return loads;
}

std::string Inspector::exported(const std::string& tensor) const {
    run_program("gguf-inspect", {"tensor", "m.gguf", tensor, "--npy", "exported.npy"});
    const std::string file = read_file(*this / "exported.npy");
    return file.substr(file.find('\n', 10) + 1);
}

}  // namespace quantlane::test
