#include "apps/vocab_probe/token_report.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "apps/common/json_writer.h"
#include "apps/common/program.h"
#include "apps/common/raw_text.h"
#include "apps/common/table.h"
#include "apps/common/units.h"
#include "formats/io/huge_pages.h"
#include "lib/vocab/decoder.h"
#include "lib/vocab/text.h"

namespace quantlane {
namespace {

std::string in_hex(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        fmt::format_to(std::back_inserter(text.append(text.empty() ? "" : " ")), FMT_COMPILE("{:02X}"),
                       static_cast<std::uint8_t>(byte));
    }
    return text;
}

// Backslash escapes, also for a first character that a spreadsheet would take for a formula or a quotation.
std::string tsv_cell(std::string_view bytes) {
    std::string cell = printable(vocab::replace_all(bytes, "\\", R"(\\)"));
    if (cell.find_first_of("=+-@\"") == 0) {
        cell.replace(0, 1, fmt::format("\\x{:02x}", cell.front()));
    }
    return cell;
}

// Long texts have millions of ids. Each is put into digits once, or printing would take as long as encoding.
void print_id_list(const vocab::TokenIds& ids, vocab::TokenId vocabulary_size) {
    struct Numeral {
        std::array<char, 15> text{};
        std::uint8_t length = 0;
    };
    HugeVector<Numeral> numerals(vocabulary_size);
    std::array<char, 1 << 16> buffer;
    char* end = buffer.data();
    print_text("[");
    for (const vocab::TokenId id : ids) {
        if (end > &buffer.back() - sizeof(Numeral)) {
            print_text({buffer.data(), std::exchange(end, buffer.data())});
        }
        Numeral& numeral = numerals[id];
        if (numeral.length == 0) {
            numeral.length = fmt::format_to(numeral.text.data(), FMT_COMPILE("{}, "), id) - numeral.text.data();
        }
        std::memcpy(end, &numeral, sizeof numeral);
        end += numeral.length;
    }
    print_text({buffer.data(), ids.empty() ? end : end - 2});
    print_text("]\n");
}

class TokenReport {
public:
    TokenReport(const vocab::Vocabulary& vocabulary, const vocab::TokenIds& ids, const ProbeOptions& options)
        : vocabulary_(vocabulary), ids_(ids), options_(options) {}

    [[nodiscard]] std::string text() const {
        return (options_.clean ? vocab::decode_cleaned : vocab::decode)(vocabulary_, ids_, options_.special);
    }

    void print_table() const {
        Table table({{"id", Table::Align::right},
                     {.heading = "stored", .widest = 24},
                     {.heading = "text", .widest = 24},
                     {"type"},
                     {"score", Table::Align::right},
                     {"bytes"}});
        for (const vocab::TokenId id : ids_) {
            const std::string piece = vocab::piece_of(vocabulary_, id);
            table.add({std::to_string(id), in_quotes(vocabulary_.string(id)), in_quotes(piece),
                       std::string(name_of(vocabulary_.type(id))), score_text(id, "-"), in_hex(piece)});
        }
        print_with_text(table);
    }

    void print_tsv() const {
        print_text("id\tstored\ttext\ttype\tscore\tbytes\n");
        for (const vocab::TokenId id : ids_) {
            const std::string piece = vocab::piece_of(vocabulary_, id);
            print_text(fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", id, tsv_cell(vocabulary_.string(id)), tsv_cell(piece),
                                   name_of(vocabulary_.type(id)), score_text(id, ""), in_hex(piece)));
        }
    }

    void print_json() const {
        JsonWriter json;
        json.begin_object().field("file", vocabulary_.file()).key("tokens").begin_array();
        for (const vocab::TokenId id : ids_) {
            json.begin_object(JsonWriter::Layout::one_line).field("id", id).field("stored", vocabulary_.string(id));
            write_bytes(json, vocab::piece_of(vocabulary_, id));
            json.field("type", name_of(vocabulary_.type(id)));
            json.field("score", vocabulary_.has_scores() ? std::optional(vocabulary_.score(id)) : std::nullopt);
            json.end().print();
        }
        end_with_text(json.end());
    }

    void print_stream_table() const {
        Table table({{"id", Table::Align::right}, {"stored"}, {"emits"}, {"holds"}});
        vocab::Utf8Stream stream;
        for (const vocab::TokenId id : ids_) {
            const std::string emitted = push(stream, id);
            table.add(
                {std::to_string(id), in_quotes(vocabulary_.string(id)), in_quotes(emitted), in_hex(stream.held())});
        }
        table.add({"end", "", in_quotes(stream.flush())});
        print_with_text(table);
    }

    void print_stream_json() const {
        JsonWriter json;
        json.begin_object().field("file", vocabulary_.file()).key("steps").begin_array();
        vocab::Utf8Stream stream;
        const auto write_step = [&](std::optional<vocab::TokenId> id, std::string_view emitted) {
            write_bytes(json.begin_object(JsonWriter::Layout::one_line).field("id", id), emitted);
            json.field("held", in_hex(stream.held())).end().print();
        };
        for (const vocab::TokenId id : ids_) {
            write_step(id, push(stream, id));
        }
        write_step(std::nullopt, stream.flush());
        end_with_text(json.end());
    }

private:
    static void write_bytes(JsonWriter& json, std::string_view bytes) {
        json.field("text", bytes).field("bytes", in_hex(bytes));
    }

    [[nodiscard]] std::string score_text(vocab::TokenId id, const char* none) const {
        return vocabulary_.has_scores() ? fmt::to_string(vocabulary_.score(id)) : none;
    }

    std::string push(vocab::Utf8Stream& stream, vocab::TokenId id) const {
        return stream.push(vocab::decode(vocabulary_, {&id, 1}, options_.special));
    }

    void print_with_text(const Table& table) const {
        print_text(ids_.empty() ? "" : table.text() + '\n');
        print_text(format_plural(ids_.size(), "token") + (options_.has_sequence() ? ": " + in_quotes(text()) : "") +
                   '\n');
    }

    void end_with_text(JsonWriter& json) const {
        if (options_.has_sequence()) {
            write_bytes(json, text());
        }
        json.end().print();
    }

    const vocab::Vocabulary& vocabulary_;
    const vocab::TokenIds& ids_;
    const ProbeOptions& options_;
};

}  // namespace

void report_tokens(const vocab::Vocabulary& vocabulary, const vocab::TokenIds& ids, const ProbeOptions& options) {
    const TokenReport report(vocabulary, ids, options);
    if (options.ids_only) {
        print_id_list(ids, vocabulary.size());
    } else if (options.text_only) {
        print_raw(report.text());
    } else if (options.tsv) {
        report.print_tsv();
    } else if (options.stream) {
        options.json ? report.print_stream_json() : report.print_stream_table();
    } else {
        options.json ? report.print_json() : report.print_table();
    }
}

std::string in_quotes(std::string_view bytes) {
    return fmt::format("{:?}", bytes);
}

}  // namespace quantlane
