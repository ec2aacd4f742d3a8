#include "tests/support/workspace.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "tests/support/catch.h"

namespace quantlane::test {

Words job(const std::string& preset, const Words& more) {
    Words arguments{"in.gguf", "-o", "out.gguf", "--type", preset};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
}

void check_contains(const std::string& text, const Words& parts) {
    for (const std::string& part : parts) {
        CAPTURE(text, part);
        CHECK(text.find(part) != std::string::npos);
    }
}

Process Workspace::start(Words arguments, ProcessOptions options) const {
    arguments.insert(arguments.begin(), program(program_name_));
    options.folder = path() / options.folder;
    return Process(std::move(arguments), options);
}

ProcessResult Workspace::succeeds(const Words& arguments, const ProcessOptions& options) const {
    ProcessResult result = start(arguments, options).wait();
    CAPTURE(arguments, result.err);
    REQUIRE(result.status == 0);
    return result;
}

void Workspace::refuses(const Words& arguments, const Words& parts, const ProcessOptions& options) const {
    fails(1, arguments, parts, options);
}

void Workspace::refuses_usage(const Words& arguments, const Words& parts) const {
    fails(2, arguments, parts, {});
}

void Workspace::fails(int status, const Words& arguments, const Words& parts, const ProcessOptions& options) const {
    const Words before = listing();
    const ProcessResult result = start(arguments, options).wait();
    CAPTURE(arguments, result.err);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    CHECK(result.err.starts_with("error: "));
    CHECK(std::ranges::count(result.err, '\n') == 2);
    check_contains(result.err, parts);
    CHECK(listing() == before);
}

Words Workspace::listing() const {
    Words lines;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path())) {
        struct stat status {};
        REQUIRE(lstat(entry.path().c_str(), &status) == 0);
        lines.push_back(fmt::format("{} {} {}.{}", entry.path().string(), status.st_size, status.st_ctim.tv_sec,
                                    status.st_ctim.tv_nsec));
    }
    std::sort(lines.begin(), lines.end());
    return lines;
}

GgufHeader Workspace::header(const std::string& file) const {
    return read_gguf(InputFile(*this / file));
}

std::string Workspace::type_of(const std::string& tensor) const {
    const GgufHeader output = header();
    const auto found = std::ranges::find(output.tensors, tensor, &TensorInfo::name);
    return found == output.tensors.end() ? "absent" : std::string(found->type->name);
}

}  // namespace quantlane::test
