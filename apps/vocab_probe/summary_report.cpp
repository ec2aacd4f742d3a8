#include "apps/vocab_probe/summary_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "apps/common/table.h"
#include "apps/common/units.h"
#include "apps/vocab_probe/check_report.h"
#include "apps/vocab_probe/token_report.h"
#include "lib/vocab/tokenizer.h"
#include "lib/vocab/word_splitter.h"

namespace quantlane {
namespace {

class VocabularySummary {
public:
    explicit VocabularySummary(const vocab::Vocabulary& vocabulary) : vocabulary_(vocabulary) {
        std::array<std::size_t, static_cast<std::size_t>(vocab::TokenType::byte) + 1> counts{};
        for (vocab::TokenId id = 0; id < vocabulary.size(); ++id) {
            ++counts.at(static_cast<std::size_t>(vocabulary.type(id)));
            if (vocabulary.traits(id).ends_generation) {
                endings_.push_back(id);
            }
        }
        for (std::size_t type = 0; type < counts.size(); ++type) {
            if (counts[type] > 0) {
                types_.emplace_back(name_of(static_cast<vocab::TokenType>(type)), counts[type]);
            }
        }
        for (std::size_t role = 0; role < vocab::roles.size(); ++role) {
            if (const vocab::TokenId id = vocabulary.special(static_cast<vocab::Role>(role)); id != vocab::no_token) {
                specials_.emplace_back(vocab::roles[role].name, id);
            }
        }
        if (const auto text = vocabulary.metadata().get<std::string_view>("tokenizer.chat_template")) {
            template_bytes_ = text->size();
        }
    }

    void print_table() const {
        Table table({{}, {}});
        table.add({"file", vocabulary_.file()});
        table.add({"tokenizer", fmt::format("{} ({})", name_of(vocabulary_.kind()), vocabulary_.model())});
        if (is_bpe()) {
            table.add({"pre-tokenizer", std::string(vocabulary_.pre_name())});
            table.add({"merges", std::to_string(vocabulary_.merge_count())});
        }
        std::vector<std::string> counts;
        for (const auto& [name, count] : types_) {
            counts.push_back(fmt::format("{} {}", count, name));
        }
        table.add({"tokens", fmt::format("{}: {}", vocabulary_.size(), fmt::join(counts, ", "))});
        for (const auto& [name, id] : specials_) {
            table.add({std::string(name), fmt::format("{} {}", id, in_quotes(vocabulary_.string(id).substr(0, 80)))});
        }
        table.add({"generation ends at", endings_.empty() ? "no token" : vocab::listed(endings_)});
        std::vector<std::string_view> set;
        for (const auto& [name, flag] : vocab::flag_names) {
            if (vocabulary_.flags().*flag) {
                set.push_back(name);
            }
        }
        table.add({"flags", set.empty() ? "none" : fmt::to_string(fmt::join(set, ", "))});
        table.add({"chat template", template_bytes_ ? format_bytes(*template_bytes_) : "none"});
        table.add({"Unicode", unicode_versions()});
        print_text(table.text());
        print_findings(vocabulary_.findings());
    }

    void print_json() const {
        JsonWriter json;
        json.begin_object().field("file", vocabulary_.file()).field("model", vocabulary_.model());
        json.field("algorithm", name_of(vocabulary_.kind()));
        json.field("pre_tokenizer", is_bpe() ? std::optional(vocabulary_.pre_name()) : std::nullopt);
        json.field("token_count", vocabulary_.size()).field("merge_count", vocabulary_.merge_count());
        for (const auto& [key, numbers] : {std::pair{"types", &types_}, {"special_ids", &specials_}}) {
            json.key(key).begin_object(JsonWriter::Layout::one_line);
            for (const auto& [name, number] : *numbers) {
                json.field(name, number);
            }
            json.end();
        }
        json.field("end_of_generation", endings_).key("flags").begin_object(JsonWriter::Layout::one_line);
        for (const auto& [name, flag] : vocab::flag_names) {
            json.field(name, vocabulary_.flags().*flag);
        }
        json.end().field("chat_template_bytes", template_bytes_);
        json.key("unicode").begin_object(JsonWriter::Layout::one_line);
        json.field("patterns", vocab::pattern_unicode_version());
        json.field("wordpiece", vocab::wordpiece_unicode_version()).end();
        write_findings(json, vocabulary_.findings());
        json.end().print();
    }

private:
    using NamedNumbers = std::vector<std::pair<std::string_view, std::size_t>>;

    [[nodiscard]] bool is_bpe() const { return vocabulary_.kind() == vocab::Kind::bpe; }

    const vocab::Vocabulary& vocabulary_;
    NamedNumbers types_;
    NamedNumbers specials_;
    vocab::TokenIds endings_;
    std::optional<std::size_t> template_bytes_;
};

}  // namespace

Verdict report_summary(const vocab::Vocabulary& vocabulary, bool as_json) {
    const VocabularySummary summary(vocabulary);
    as_json ? summary.print_json() : summary.print_table();
    return verdict_of(vocabulary.findings());
}

std::string unicode_versions() {
    return fmt::format("{} for split patterns, {} for WordPiece", vocab::pattern_unicode_version(),
                       vocab::wordpiece_unicode_version());
}

}  // namespace quantlane
