#include "lib/hash/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/error.h"
#include "lib/common/saved_text.h"
#include "lib/common/text.h"
#include "lib/import/folder.h"

namespace quantlane {
namespace {

std::string take_lower_case_word(std::string_view& line) {
    std::string word = lower_case(line.substr(0, line.find_first_of(blanks)));
    line = trimmed(line.substr(word.size()));
    return word;
}

// Whether `subject` is PATH or PATH:TENSOR, given where PATH ends.
bool path_ends_at(std::string_view subject, std::size_t end) {
    return end == subject.size() || subject[end] == ':';
}

bool is_about(std::string_view subject, std::string_view path) {
    return subject.starts_with(path) && path_ends_at(subject, path.size());
}

// A tensor's name as it comes back from a manifest.
std::optional<std::string> as_listed(const std::optional<std::string>& tensor) {
    return tensor ? std::optional(std::string(trimmed(printable(*tensor)))) : std::nullopt;
}

DigestRequest request_for(const std::vector<DigestLine>& expected) {
    DigestRequest request;
    for (const DigestLine& line : expected) {
        (line.tensor ? request.of_each_tensor : request.of_all_tensors).insert(line.kind);
    }
    return request;
}

std::vector<CheckedLine> compare_lines(const std::vector<DigestLine>& found, const std::vector<DigestLine>& expected) {
    using Subject = std::optional<std::string>;
    std::map<std::pair<DigestKind, Subject>, std::vector<const DigestLine*>> waiting;
    std::set<Subject> covered;
    for (const DigestLine& line : expected) {
        waiting[{line.kind, as_listed(line.tensor)}].push_back(&line);
        covered.insert(as_listed(line.tensor));
    }
    std::vector<CheckedLine> checked;
    for (const DigestLine& line : found) {
        const Subject subject = as_listed(line.tensor);
        if (const auto listed = waiting.extract({line.kind, subject})) {
            const bool same =
                std::ranges::all_of(listed.mapped(), [&](const auto* e) { return e->digest == line.digest; });
            checked.push_back({line, same ? DigestMatch::same : DigestMatch::different});
        } else if (!covered.contains(std::nullopt) && covered.insert(subject).second) {
            checked.push_back({line, DigestMatch::not_in_manifest});
        }
    }
    for (const auto& [key, lines] : waiting) {
        checked.push_back({*lines.front(), DigestMatch::not_in_file});
    }
    return checked;
}

}  // namespace

std::string manifest_line(const DigestLine& line, const std::filesystem::path& file) {
    return printable(fmt::format("{:<8}  {}  {}{}{}", name_of(line.kind), line.digest, file.string(),
                                 line.tensor ? ":" : "", line.tensor.value_or("")));
}

Manifest::Manifest(const std::filesystem::path& path) : path_(path) {
    const std::string text = as_utf8(checkpoint::Folder({}).read_bytes(path), path);
    std::size_t number = 0;
    for (std::string_view line : split(text, line_end_of(text))) {
        ++number;
        if (line.empty() || line.starts_with('#')) {
            continue;
        }
        const auto* const name = std::ranges::find(digest_names, take_lower_case_word(line));
        std::string digest = take_lower_case_word(line);
        if (name == digest_names.end() || line.empty()) {
            throw Error(path.string(), fmt::format("line {} is not of the form KIND DIGEST FILE[:TENSOR]", number),
                        "give the output of gguf-inspect hash or llama-gguf-hash; KIND is xxh64, sha1, sha256 or uuid");
        }
        entries_.push_back({static_cast<DigestKind>(name - digest_names.begin()), std::move(digest), printable(line)});
    }
}

std::string Manifest::listed_path_of(const std::filesystem::path& file) const {
    std::string typed = printable(file.string());
    if (std::ranges::any_of(entries_, [&](const Entry& entry) { return is_about(entry.subject, typed); })) {
        return typed;
    }
    const std::string name = printable(file.filename().string());
    std::set<std::string_view> paths;
    for (const Entry& entry : entries_) {
        const std::string_view subject = entry.subject;
        for (auto at = subject.find(name); at != std::string_view::npos; at = subject.find(name, at + 1)) {
            if ((at == 0 || subject[at - 1] == '/' || subject[at - 1] == '\\') &&
                path_ends_at(subject, at + name.size())) {
                paths.insert(subject.substr(0, at + name.size()));
                break;
            }
        }
    }
    if (paths.size() > 1) {
        throw Error(path_.string(), fmt::format("lists {} files named {}", paths.size(), name),
                    fmt::format("type the path as the manifest has it, such as {}", *paths.begin()));
    }
    return paths.empty() ? typed : std::string(*paths.begin());
}

std::vector<DigestLine> Manifest::lines_about(const std::filesystem::path& file) const {
    const std::string listed = listed_path_of(file);
    std::vector<DigestLine> lines;
    for (const Entry& entry : entries_) {
        if (is_about(entry.subject, listed)) {
            const bool names_tensor = entry.subject.size() > listed.size();
            lines.push_back({entry.kind,
                             names_tensor ? std::optional(entry.subject.substr(listed.size() + 1)) : std::nullopt,
                             entry.digest});
        }
    }
    return lines;
}

std::vector<CheckedLine> Manifest::check(const std::filesystem::path& file, const std::set<DigestKind>& kinds,
                                         bool with_tensors) const {
    std::vector<DigestLine> expected = lines_about(file);
    const bool is_listed = !expected.empty();
    std::erase_if(expected, [&](const DigestLine& line) {
        return (!kinds.empty() && !kinds.contains(line.kind)) || (line.tensor && !with_tensors);
    });
    if (expected.empty()) {
        throw Error(
            path_.string(), fmt::format("has no line {}for {}", is_listed ? "of the chosen kinds " : "", file.string()),
            is_listed ? "leave out the options that choose digests" : "give the file the name that it has there");
    }
    return compare_lines(digest_tensors(file, request_for(expected)), expected);
}

}  // namespace quantlane
