// A folder in which tests run the real programs, and the files that they give them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/json.h"
#include "tests/support/workspace.h"

namespace quantlane::test {

// A tensor with any type id and any bytes.
struct StoredTensor {
    std::string name;
    std::vector<std::uint64_t> shape;
    int id;
    std::string bytes;
};

// A file's bytes, without the writer.
std::string gguf_of(const std::vector<StoredTensor>& tensors, const Metadata& metadata = {});

template <class Number>
std::string bytes_of(const std::vector<Number>& numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

// make_model(), with all that `check` asks of a model for llama.cpp.
Model sound_model(const ModelShape& shape = {});

// The file TYPE.blocks or TYPE.f32 of llama.cpp's test vectors, twice over. Once, Q2_0 has the size of another type.
std::string golden(const std::string& name);

std::vector<double> reals_of(const Json& array);

class Inspector : public TempFolder {
public:
    Inspector() = default;

    // Both write m.gguf.
    explicit Inspector(const Model& model) { model.write(*this / "m.gguf"); }
    explicit Inspector(std::string_view bytes) { write_file(*this / "m.gguf", bytes); }

    // Requires the status. Returns standard output followed by standard error.
    // NOLINTNEXTLINE(modernize-use-nodiscard): some callers want only the check.
    std::string run_program(const std::string& name, Words arguments, int status = 0) const;

    [[nodiscard]] std::string text(const Words& arguments, int status = 0) const {
        return run_program("gguf-inspect", arguments, status);
    }

    // Adds --json.
    [[nodiscard]] Json json(Words arguments, int status = 0) const;

    // In `script`, $0 is gguf-inspect.
    [[nodiscard]] ProcessResult shell(const std::string& script, ProcessOptions options = {}) const;

    // What `check` finds in m.gguf, each as "severity code tensor block" without the parts that are null.
    [[nodiscard]] Words findings(int status) const;

    // By runtime, "yes", "no" or "perhaps" for m.gguf.
    [[nodiscard]] std::map<std::string, std::string> verdicts(int status = 0) const;

    // The data of a tensor of m.gguf, as `tensor --npy` exports it.
    [[nodiscard]] std::string exported(const std::string& tensor) const;
};

}  // namespace quantlane::test
