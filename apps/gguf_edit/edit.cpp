#include "apps/gguf_edit/edit.h"

#include "apps/gguf_edit/report.h"
#include "formats/io/work_file.h"
#include "lib/edit/key_editor.h"
#include "lib/source/gguf_source.h"

namespace quantlane {
namespace {

KeyEditor edit_keys(const Source& source, const EditOptions& options) {
    KeyEditor editor(source.metadata(), source.path().string());
    for (const std::string& pattern : options.removals) {
        editor.remove(pattern);
    }
    for (const auto& [from, to] : options.renames) {
        editor.rename(from, to);
    }
    for (const auto& [key, value] : options.values) {
        editor.set(key, value);
    }
    for (const auto& [key, file] : options.value_files) {
        editor.set_from_file(key, file);
    }
    if (options.chat_template) {
        editor.set_chat_template(*options.chat_template);
    }
    if (recuts(source, options.arrangement)) {
        editor.remove_all_under("quantlane.hash.");  // They describe one file's share of the tensors.
    }
    editor.check_values();
    return editor;
}

Protection protected_files(const Source& source, const EditOptions& options) {
    std::vector<std::filesystem::path> paths;
    if (options.arrangement.output) {
        paths = source.files();
    }
    for (const auto& [key, file] : options.value_files) {
        paths.emplace_back(file);
    }
    if (options.chat_template) {
        paths.push_back(*options.chat_template);
    }
    return {std::move(paths), !options.in_place && !options.force};
}

}  // namespace

void run_edit(const EditOptions& options) {
    allow_many_open_files();
    const GgufSource source(options.input);
    const KeyEditor editor = edit_keys(source, options);
    std::vector<RewrittenFile> files;
    if (options.arrangement.output || !editor.changes().empty()) {
        files = arrange_files(source, editor.metadata(), options.arrangement);
    }
    if (!options.dry_run) {
        rewrite(source, files, protected_files(source, options));
    } else if (options.in_place || options.arrangement.output) {
        rehearse_rewrite(files, protected_files(source, options));
    }
    const EditReport report{editor.changes(), files, options.dry_run};
    if (options.json) {
        print_json(report);
    } else {
        print_summary(report);
    }
}

}  // namespace quantlane
