#include "lib/common/saved_text.h"

#include <system_error>

#include "formats/error.h"

namespace quantlane {

std::string_view without_byte_order_mark(std::string_view text) {
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string as_utf8(std::string_view bytes, const std::filesystem::path& path) {
    const bool big_endian = bytes.starts_with("\xFE\xFF");
    if (!big_endian && !bytes.starts_with("\xFF\xFE")) {
        return std::string(without_byte_order_mark(bytes));
    }
    std::u16string units;
    for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
        const auto first = static_cast<unsigned char>(bytes[i]);
        const auto second = static_cast<unsigned char>(bytes[i + 1]);
        units += static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first);
    }
    try {
        return std::filesystem::path(units).string();  // The standard library's way to convert to UTF-8.
    } catch (const std::system_error&) {
        throw Error(path.string(), "is damaged UTF-16 text", "save it as UTF-8");
    }
}

}  // namespace quantlane
