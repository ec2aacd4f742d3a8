#include "lib/inspect/tensor_place.h"

#include <algorithm>
#include <charconv>

namespace quantlane {

TensorPlace::TensorPlace(std::string_view name) {
    constexpr std::string_view usual_prefix = "blk.*.";
    constexpr std::string_view usual_suffix = ".weight";
    name.remove_suffix(name.ends_with(usual_suffix) ? usual_suffix.size() : 0);
    role = name;
    for (std::size_t start = 0; start < name.size() && !layer;) {
        const std::size_t end = std::min(name.find('.', start), name.size());
        std::uint64_t number = 0;
        const auto [stop, error] = std::from_chars(name.data() + start, name.data() + end, number);
        if (error == std::errc() && stop == name.data() + end) {
            layer = number;
            role.replace(start, end - start, 1, '*');
        }
        start = end + 1;
    }
    role.erase(0, role.starts_with(usual_prefix) ? usual_prefix.size() : 0);
}

}  // namespace quantlane
