#include "lib/inspect/block_fields.h"

#include <algorithm>
#include <bit>

#include "formats/scan/words.h"
#include "quantizers/codec.h"

namespace quantlane {
namespace {

float half_value(int bits) {
    const auto half = static_cast<std::uint16_t>(bits);
    float value = 0;
    decode(blocks::F16::type, std::as_bytes(std::span(&half, 1)), {&value, 1}, Backend::scalar);
    return value;
}

using ElementReader = int (*)(const std::uint32_t* words, int index);

template <Field field>
int read_element(const std::uint32_t* words, int index) {
    return static_cast<int>(read_field<field>(words, index));
}

template <class Format>
int read_trit_of(const std::uint32_t* words, int index) {
    return static_cast<int>(Format::read_trit(words, index));
}

class FieldList {
public:
    explicit FieldList(const std::uint32_t* words) : words_(words) {}

    void add(std::string_view name, float value) { fields_.push_back({name, {value}}); }

    void add_integers(std::string_view name, ElementReader read, int count) {
        fields_.push_back({name, {}});
        for (int i = 0; i < count; ++i) {
            fields_.back().values.push_back(static_cast<float>(read(words_, i)));
        }
    }

    void add_halves(std::string_view name, ElementReader read, int count) {
        add_integers(name, read, count);
        for (float& value : fields_.back().values) {
            value = half_value(static_cast<int>(value));
        }
    }

    std::vector<BlockField> take() { return std::move(fields_); }

private:
    const std::uint32_t* words_;
    std::vector<BlockField> fields_;
};

template <class Format>
void add_scales(const BlockWords<Format>& words, FieldList& list) {
    [[maybe_unused]] int groups = 1;
    if constexpr (requires { Format::group; }) {
        groups = Format::type.block_weights / Format::group;
    }
    if constexpr (requires { Format::planes; }) {
        list.add_halves("scales", read_element<Format::scales>, Format::planes);
        groups *= Format::planes;
    } else if constexpr (requires { Format::scale_bytes; }) {
        list.add_integers("scale_bytes", read_element<Format::scale_bytes>, groups);
    } else if constexpr (requires { Format::scale; }) {
        list.add("scale", half_value(words.scale_bits()));
    } else {
        list.add("scale", std::bit_cast<float>(*words.data()));
    }
    if constexpr (requires { Format::offset; }) {
        list.add_halves("offset", read_element<Format::offset>, 1);
    }
    if constexpr (requires { Format::group_scales; }) {
        list.add_integers("group_scales", read_element<Format::group_scales>, groups);
    }
    if constexpr (requires { Format::group_offsets; }) {
        list.add_integers("group_offsets", read_element<Format::group_offsets>, groups);
    }
}

template <class Format>
void add_codes(FieldList& list) {
    constexpr int weights = Format::type.block_weights;
    if constexpr (requires { Format::planes; }) {
        list.add_integers("trits", read_trit_of<Format>, Format::planes * weights);
    } else if constexpr (requires { Format::codes; }) {
        list.add_integers("codes", read_element<Format::codes>, weights);
    } else {
        list.add_integers("indices", read_element<Format::indices>, weights / Format::entry_size);
        if constexpr (blocks::HasShifts<Format>) {
            list.add_integers("shifts", read_element<Format::shifts>, weights / Format::shift_group);
        } else {
            list.add_integers("signs", read_element<Format::signs>, weights / 8);
        }
    }
}

template <class Format>
std::vector<BlockField> list_fields([[maybe_unused]] const std::byte* block) {
    if constexpr (Format::type.is_quantized()) {
        const BlockWords<Format> words(block);
        FieldList list(words.data());
        add_scales(words, list);
        add_codes<Format>(list);
        return list.take();
    } else {
        return {};
    }
}

template <class... Formats>
constexpr auto field_listers(FormatList<Formats...> /*registry*/) {
    return std::array{&list_fields<Formats>...};
}

}  // namespace

std::vector<BlockField> fields_of(const TensorType& type, std::span<const std::byte> block) {
    static constexpr auto listers = field_listers(blocks::All());
    return listers.at(place_of(type))(block.data());
}

}  // namespace quantlane
