#include "lib/import/chat_template.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

namespace quantlane::checkpoint {
namespace {

using Templates = std::map<std::string, std::string>;  // By name.

constexpr std::size_t most_templates = 256;

// One template, or a list of named ones.
Templates from_json(const Json& value) {
    if (value.is_string()) {
        return {{"default", std::string(value.text())}};
    }
    Templates templates;
    for (const Json& entry : value) {
        templates.emplace(entry["name"].text(), entry["template"].text());
    }
    return templates;
}

Templates from_files(Folder& folder) {
    Templates templates{{"default", folder.read_text("chat_template.jinja")}};
    if (folder.has("additional_chat_templates")) {
        for (const std::filesystem::path& name : folder.list("additional_chat_templates")) {
            if (has_extension(name, ".jinja")) {
                templates.emplace(name.stem().string(), folder.read_text(name));
            }
        }
    }
    return templates;
}

Templates read_templates(Folder& folder, const Json& settings) {
    if (const Json stated = settings["chat_template"]) {
        return from_json(stated);
    }
    if (folder.has("chat_template.jinja")) {
        return from_files(folder);
    }
    return from_json(folder.read_json("chat_template.json")["chat_template"]);
}

}  // namespace

void add_chat_templates(Folder& folder, const Json& settings, Metadata& metadata) {
    const Templates templates = read_templates(folder, settings);
    if (templates.size() > most_templates) {
        folder.refuse(fmt::format("there are {} chat templates, and the limit is {}", templates.size(), most_templates),
                      "remove those that you do not need");
    }
    std::vector<std::string> other_names;
    for (const auto& [name, text] : templates) {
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
