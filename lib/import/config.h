#pragma once

#include <string_view>
#include <utility>

#include "formats/json.h"

namespace quantlane::checkpoint {

// config.json as the transformers library reads it.
class Config {
public:
    Config(Json file, Json defaults) : file_(std::move(file)), defaults_(std::move(defaults)) {}

    // A model that also sees images keeps its language model's settings in text_config.
    Json operator[](std::string_view name) const {
        return file_["text_config"][name].otherwise(file_[name]).otherwise(defaults_[name]);
    }

private:
    Json file_;
    Json defaults_;
};

}  // namespace quantlane::checkpoint
