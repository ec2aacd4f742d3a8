#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quantlane::test {

// Spells out a file field by field, without the writer.
struct RawFile {
    std::uint32_t version;
    std::endian order;
    std::string bytes = "GGUF";

    RawFile(std::uint64_t tensors, std::uint64_t keys, std::uint32_t file_version = 3,
            std::endian byte_order = std::endian::little)
        : version(file_version), order(byte_order) {
        u32(version).size(tensors).size(keys);
    }
    RawFile& number(std::uint64_t value, int width) {
        for (int i = 0; i < width; ++i) {
            bytes += static_cast<char>(value >> (8 * (order == std::endian::big ? width - 1 - i : i)));
        }
        return *this;
    }
    RawFile& u32(std::uint64_t value) { return number(value, 4); }
    RawFile& size(std::uint64_t value) { return number(value, version == 1 ? 4 : 8); }
    RawFile& text(std::string_view value) {
        size(value.size()).bytes += value;
        return *this;
    }
    RawFile& tensor(std::string_view name, const std::vector<std::uint64_t>& shape, int type, std::uint64_t offset) {
        text(name).u32(shape.size());
        for (const std::uint64_t extent : shape) {
            size(extent);
        }
        return u32(type).number(offset, 8);
    }
    RawFile& data(std::size_t count) {
        bytes.resize((bytes.size() + 31) / 32 * 32 + count);
        return *this;
    }
};

// Every type of value, and two tensors of zeros.
inline RawFile file_with_everything(std::uint32_t version, std::endian order = std::endian::little) {
    RawFile file(2, 16, version, order);
    file.text("u8").u32(0).number(200, 1).text("i8").u32(1).number(0xfe, 1);
    file.text("u16").u32(2).number(60000, 2).text("i16").u32(3).number(0xfffd, 2);
    file.text("u32").u32(4).u32(4000000000).text("i32").u32(5).u32(0xfffffffc);
    file.text("f32").u32(6).u32(0x3fc00000).text("bool").u32(7).number(2, 1);
    file.text("string").u32(8).text({"a\0\xff", 3});
    file.text("u64").u32(10).number(1ULL << 63, 8).text("i64").u32(11).number(~4ULL, 8);
    file.text("f64").u32(12).number(0x4004000000000000, 8);
    file.text("words").u32(9).u32(8).size(2).text("").text("two");
    file.text("numbers").u32(9).u32(5).size(2).u32(7).u32(9);
    file.text("none").u32(9).u32(4).size(0);
    file.text("nested").u32(9).u32(9).size(2).u32(8).size(1).text("x").u32(0).size(1).number(5, 1);
    return file.tensor("a", {32, 2, 1}, 8, 0).tensor("b", {8}, 0, 96).data(128);
}

}  // namespace quantlane::test
