#include "lib/pipeline/replaceable.h"

#include <fmt/format.h>

#include <optional>
#include <string>
#include <system_error>

#include "formats/error.h"
#include "formats/gguf/keys.h"
#include "formats/gguf/listing.h"
#include "formats/gguf/reader.h"
#include "formats/imatrix.h"
#include "lib/pipeline/provenance.h"
#include "lib/plan/settings.h"

namespace quantlane {
namespace {

struct Occupant {
    std::string kind;
    bool is_own_output = false;
};

std::string stated_kind_of(const Metadata& metadata) {
    return metadata.get<std::string>(keys::kind_of_file).value_or("model");
}

// Nothing for a file that is damaged beyond recognition.
std::optional<Occupant> occupant_of(const std::filesystem::path& path) {
    try {
        if (const InputFile file(path); has_gguf_magic(file)) {
            const Metadata metadata = list_gguf(file).metadata;
            return Occupant{stated_kind_of(metadata), recorded_in(metadata) && !has_inherited_settings(metadata)};
        }
        read_imatrix(path);  // The legacy format has no signature.
        return Occupant{"imatrix"};
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

void require_replaceable(const std::filesystem::path& path, const Source& source, Replaces replaces) {
    std::error_code absent;
    const std::optional<Occupant> old = std::filesystem::exists(path, absent) ? occupant_of(path) : std::nullopt;
    if (!old || old->is_own_output) {
        return;
    }
    if (old->kind != "model" && old->kind != stated_kind_of(source.metadata())) {
        throw Error(path.string(), fmt::format("the output would replace a file of another kind ({})", old->kind),
                    old->kind == "imatrix" ? "to use it, put --imatrix before its name; or choose another output"
                                           : "choose another output, or remove the file");
    }
    if (replaces == Replaces::own_outputs) {
        throw Error(path.string(), "the output would replace a model that quantlane did not write",
                    "choose another name with -o or --out-dir, or add --force to replace it");
    }
}

}  // namespace quantlane
