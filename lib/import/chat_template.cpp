#include "lib/import/chat_template.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "formats/error.h"

namespace quantlane::checkpoint {
namespace {

constexpr std::size_t most_templates = 256;
constexpr std::size_t most_template_bytes = 16 << 20;

// By name. The limits are tested as each comes, since each may be a file.
class Templates {
public:
    explicit Templates(const Folder& folder) : folder_(folder) {}

    void add(std::string_view name, std::string_view text) {
        bytes_ += name.size() + text.size();
        if (by_name_.size() == most_templates || bytes_ > most_template_bytes) {
            folder_.refuse(fmt::format("the chat templates pass the limit of {} in number or {} MiB in all",
                                       most_templates, most_template_bytes >> 20),
                           "remove those that you do not need");
        }
        by_name_.emplace(name, text);
    }

    [[nodiscard]] const std::map<std::string, std::string>& by_name() const { return by_name_; }

private:
    const Folder& folder_;
    std::map<std::string, std::string> by_name_;
    std::size_t bytes_ = 0;
};

// One template, or a list of named ones.
void add_from_json(const Json& value, Templates& templates) {
    if (value.is_string()) {
        templates.add("default", value.text());
        return;
    }
    for (const Json& entry : value) {
        templates.add(entry["name"].text(), entry["template"].text());
    }
}

// Any text passes for a template, so a link in a stranger's repository could put a private file into the model.
std::string read_template_file(Folder& folder, const std::filesystem::path& name) {
    std::string text = folder.read_text(name, most_template_bytes);
    if (!std::filesystem::is_symlink(folder.path() / name)) {
        return text;
    }
    const std::filesystem::path target = std::filesystem::canonical(folder.path() / name);
    if (!has_extension(target, ".jinja") && target.parent_path().filename() != "blobs") {
        throw Error(
            (folder.path() / name).string(),
            fmt::format("is a link to {}, which is neither a .jinja file nor in a Hugging Face cache", target.string()),
            "if that is the model's chat template, put a copy in place of the link");
    }
    return text;
}

void add_from_files(Folder& folder, Templates& templates) {
    templates.add("default", read_template_file(folder, "chat_template.jinja"));
    if (folder.has("additional_chat_templates")) {
        for (const std::filesystem::path& name : folder.list("additional_chat_templates")) {
            if (has_extension(name, ".jinja")) {
                templates.add(name.stem().string(), read_template_file(folder, name));
            }
        }
    }
}

Templates read_templates(Folder& folder, const Json& settings) {
    Templates templates(folder);
    if (const Json stated = settings["chat_template"]) {
        add_from_json(stated, templates);
    } else if (folder.has("chat_template.jinja")) {
        add_from_files(folder, templates);
    } else {
        add_from_json(folder.read_json("chat_template.json")["chat_template"], templates);
    }
    return templates;
}

}  // namespace

void add_chat_templates(Folder& folder, const Json& settings, Metadata& metadata) {
    const Templates templates = read_templates(folder, settings);
    std::vector<std::string> other_names;
    for (const auto& [name, text] : templates.by_name()) {
        if (name == "default") {
            metadata.set("tokenizer.chat_template", text);
            continue;
        }
        std::string& key = other_names.emplace_back(name);
        std::replace_if(
            key.begin(), key.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
        metadata.set("tokenizer.chat_template." + key, text);
    }
    if (!other_names.empty()) {
        metadata.set_array("tokenizer.chat_templates", other_names);
    }
}

}  // namespace quantlane::checkpoint
