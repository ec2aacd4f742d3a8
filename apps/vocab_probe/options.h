#pragma once

#include <optional>
#include <string>
#include <vector>

namespace quantlane {

struct ProbeOptions {
    std::string file;

    // At most one of these chooses tokens.
    std::optional<std::vector<std::string>> ids;
    std::optional<std::string> encode;
    std::optional<std::string> encode_file;
    std::optional<std::string> find;
    bool dump = false;

    bool no_bos = false;
    bool add_special = false;
    bool no_parse_special = false;

    // At most one of these chooses how they are shown.
    bool ids_only = false;
    bool text_only = false;
    bool tsv = false;
    bool stream = false;

    bool special = false;
    bool clean = false;

    bool check = false;
    std::optional<std::string> compare;
    bool json = false;

    [[nodiscard]] bool encodes() const { return encode || encode_file; }
    [[nodiscard]] bool has_sequence() const { return ids || encodes(); }
    [[nodiscard]] bool has_tokens() const { return has_sequence() || find || dump; }
};

}  // namespace quantlane
