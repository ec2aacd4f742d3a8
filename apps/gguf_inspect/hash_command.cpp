#include "apps/gguf_inspect/hash_command.h"

#include <fmt/format.h>

#include "apps/common/json_writer.h"
#include "apps/common/units.h"
#include "lib/hash/manifest.h"

namespace quantlane {
namespace {

struct MatchWords {
    std::string_view in_text;
    std::string_view in_json;
};

// By DigestMatch.
constexpr auto match_words = std::to_array<MatchWords>({{"Ok", "ok"},
                                                        {"Mismatch", "mismatch"},
                                                        {"Not in the file", "not_in_file"},
                                                        {"Not in the manifest", "not_in_manifest"}});

std::set<DigestKind> chosen_kinds(const HashOptions& options) {
    std::set<DigestKind> kinds;
    for (std::size_t i = 0; i < options.chosen.size(); ++i) {
        const auto kind = static_cast<DigestKind>(i);
        if (options.chosen[i] || (options.all && kind != DigestKind::uuid)) {
            kinds.insert(kind);
        }
    }
    return kinds;
}

DigestRequest digest_request(const HashOptions& options) {
    DigestRequest request{.of_each_tensor = {}, .of_all_tensors = chosen_kinds(options)};
    if (request.of_all_tensors.empty()) {
        request.of_all_tensors = {DigestKind::xxh64};
    }
    if (!options.no_tensors) {
        request.of_each_tensor = request.of_all_tensors;
        request.of_each_tensor.erase(DigestKind::uuid);
    }
    return request;
}

// Text appears file by file. JSON appears at the end, so that an error leaves no half of it.
class HashReport {
public:
    explicit HashReport(bool as_json) : as_json_(as_json) { json_.begin_object().key("digests").begin_array(); }

    void add(const std::string& file, const DigestLine& line, std::optional<DigestMatch> match = std::nullopt) {
        const MatchWords* words = match ? &match_words.at(static_cast<std::size_t>(*match)) : nullptr;
        checked_ += match ? 1 : 0;
        failed_ += match.value_or(DigestMatch::same) == DigestMatch::same ? 0 : 1;
        if (!as_json_) {
            print_text(manifest_line(line, file) +
                       (words == nullptr ? "\n" : fmt::format("  -  {}\n", words->in_text)));
            return;
        }
        json_.begin_object(JsonWriter::Layout::one_line).field("file", file).field("tensor", line.tensor);
        json_.field("kind", name_of(line.kind)).field("digest", line.digest);
        if (words != nullptr) {
            json_.field("result", words->in_json);
        }
        json_.end();
    }

    Verdict finish() {
        if (as_json_) {
            json_.end().field("checked", checked_).field("failed", failed_).end().print();
        } else if (checked_ > 0) {
            print_text(fmt::format("\n{} checked, {} failed\n", format_plural(checked_, "digest"), failed_));
        }
        return failed_ == 0 ? Verdict::fine : Verdict::fault;
    }

private:
    bool as_json_;
    JsonWriter json_;
    std::uint64_t checked_ = 0;
    std::uint64_t failed_ = 0;
};

}  // namespace

Verdict run_hash(const HashOptions& options) {
    const std::optional<Manifest> manifest(options.manifest);
    HashReport report(options.json);
    for (const std::string& file : options.files) {
        if (manifest) {
            for (const CheckedLine& checked : manifest->check(file, chosen_kinds(options), !options.no_tensors)) {
                report.add(file, checked.line, checked.match);
            }
        } else {
            for (const DigestLine& line : digest_tensors(file, digest_request(options))) {
                report.add(file, line);
            }
        }
    }
    return report.finish();
}

}  // namespace quantlane
