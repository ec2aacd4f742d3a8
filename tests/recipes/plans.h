// What a command of `quantize` would do, and what it did.
#pragma once

#include <map>
#include <string>

#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace quantlane::test {

using TypesByName = std::map<std::string, std::string>;

inline TypesByName types_in(const Workspace& workspace, const std::string& file = "out.gguf") {
    TypesByName types;
    for (const TensorInfo& tensor : workspace.header(file).tensors) {
        types[tensor.name] = tensor.type->name;
    }
    return types;
}

// Runs a command that writes out.gguf, and gives that file's bytes.
inline std::string bytes_from(const Workspace& workspace, const Words& arguments) {
    workspace.succeeds(arguments);
    std::string bytes = read_file(workspace / "out.gguf");
    std::filesystem::remove(workspace / "out.gguf");
    return bytes;
}

// A tensor's line in the output of --dry-run.
inline std::string line_of(const std::string& plan, const std::string& tensor) {
    const std::size_t start = plan.find("\n" + tensor + " ");
    REQUIRE(start != std::string::npos);
    return plan.substr(start + 1, plan.find('\n', start + 1) - start - 1);
}

}  // namespace quantlane::test
