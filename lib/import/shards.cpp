#include "lib/import/shards.h"

#include <fmt/format.h>

#include <set>

#include "formats/error.h"

namespace quantlane::checkpoint {
namespace {

constexpr std::string_view index_name = "model.safetensors.index.json";

std::set<std::string> shards_by_index(const Folder& folder, const Json& weight_map) {
    using namespace std::string_view_literals;
    std::set<std::string> names;
    for (const Json& entry : weight_map) {
        const std::string_view name = entry.text();
        // The name is checked and not where it leads, since a Hugging Face cache links each file to a blob outside.
        if (name.empty() || name == "." || name == ".." || name.find_first_of("/\\:\0"sv) != std::string_view::npos) {
            entry.refuse(fmt::format("is placed in \"{}\", which is not a plain file name", name),
                         "put the shards beside the index, and name them without a folder");
        }
        if (names.emplace(name).second && !folder.has(name)) {
            folder.refuse(fmt::format("the shard {}, which {} names, is missing", name, index_name),
                          "download it into this folder");
        }
    }
    return names;
}

std::set<std::string> shards_by_name(const Folder& folder) {
    std::set<std::string> names;
    std::string pickle;
    for (const std::filesystem::path& name : folder.list()) {
        if (name.string().starts_with("model") && has_extension(name, ".safetensors")) {
            names.insert(name.string());
        } else if (has_extension(name, ".bin") || has_extension(name, ".pth") || has_extension(name, ".pt")) {
            pickle = pickle.empty() ? name.string() : pickle;
        }
    }
    if (names.empty() && !pickle.empty()) {
        folder.refuse(fmt::format("there is no model*.safetensors, and PyTorch files such as {} are not read", pickle),
                      "download the model's safetensors files, or save it again with transformers' save_pretrained");
    }
    if (names.empty()) {
        folder.refuse("there is no model*.safetensors", "download the model's weights into this folder");
    }
    return names;
}

void check_against_index(const StoredTensors& tensors, const Json& weight_map) {
    constexpr std::string_view remedy = "download the index and all shards from one revision of the model";
    std::set<std::string_view> listed;
    for (const Json& entry : weight_map) {
        if (!tensors.contains(entry.key())) {
            entry.refuse(fmt::format("is placed in {}, which does not hold it", entry.text()), remedy);
        }
        listed.insert(entry.key());
    }
    for (const auto& [name, tensor] : tensors) {
        if (!listed.contains(name)) {
            throw Error(tensor.file->path().string(), fmt::format("tensor {} is not in {}", name, index_name), remedy);
        }
    }
}

}  // namespace

StoredTensors open_shards(Folder& folder, std::deque<InputFile>& files) {
    const Json index = folder.read_json(index_name);
    const Json weight_map = index["weight_map"];
    if (index && !weight_map.is_object()) {
        index.refuse("has no weight_map");
    }

    StoredTensors tensors;
    for (const std::string& name : index ? shards_by_index(folder, weight_map) : shards_by_name(folder)) {
        const InputFile& file = files.emplace_back(folder.open(name));
        for (const SafetensorsEntry& entry : read_safetensors(file)) {
            const auto [place, added] = tensors.try_emplace(entry.name, StoredTensor{entry, &file});
            if (!added) {
                throw Error(
                    file.path().string(),
                    fmt::format("tensor {} is also in {}", entry.name, place->second.file->path().filename().string()),
                    "keep only one copy of the weights in the folder");
            }
        }
    }
    if (index) {
        check_against_index(tensors, weight_map);
    }
    return tensors;
}

}  // namespace quantlane::checkpoint
