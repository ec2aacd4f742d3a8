#include "lib/vocab/special_tokens.h"

#include <algorithm>
#include <string>

#include "formats/gguf/keys.h"
#include "lib/common/text.h"

namespace quantlane::vocab {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool holds_any(std::string_view text, Spellings parts) {
    return std::any_of(parts.begin(), parts.end(),
                       [text](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

class Recogniser {
public:
    Recogniser(const StringIndex& strings, SpecialIds& specials, std::vector<TokenTraits>& traits)
        : strings_(strings), specials_(specials), traits_(traits) {}

    void find_roles_and_endings() {
        const Spellings ends_of_turn{
            "<|eot_id|>", "<|im_end|>", "<|end|>", "<end_of_turn>",         "<|endoftext|>",     "<|end_of_text|>",
            "<EOT>",      "_<EOT>",     "[EOT]",   "<｜end▁of▁sentence｜>", "<end_of_utterance>"};
        const Spellings other_endings{"<|eom_id|>", "<|return|>", "<|call|>", "<|flush|>", "<|calls|>",
                                      "</s>",       "[EOS]",      "<eos>",    "<turn|>",   "<|tool_response>"};
        fill(Role::eot, ends_of_turn);
        fill(Role::eom, {"<|eom_id|>"});
        fill(Role::fim_prefix, {"<|fim_prefix|>", "<fim-prefix>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>", "▁<PRE>",
                                "<|code_prefix|>", "<|prefix|>"});
        fill(Role::fim_suffix, {"<|fim_suffix|>", "<fim-suffix>", "<fim_suffix>", "<｜fim▁hole｜>", "<SUF>", "▁<SUF>",
                                "<|code_suffix|>", "<|suffix|>"});
        fill(Role::fim_middle, {"<|fim_middle|>", "<fim-middle>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "▁<MID>",
                                "<|code_middle|>", "<|middle|>"});
        fill(Role::fim_pad, {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"});
        fill(Role::fim_repository, {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"});
        fill(Role::fim_separator, {"<|file_sep|>"});

        for (const Role role :
             {Role::eos, Role::eot, Role::eom, Role::fim_pad, Role::fim_repository, Role::fim_separator}) {
            traits_of(specials_[static_cast<std::size_t>(role)]).ends_generation = true;
        }
        for (const Spellings& endings : {ends_of_turn, other_endings}) {
            for (const std::string_view text : endings) {
                traits_of(text).ends_generation = true;
                traits_of(text).type = TokenType::control;
            }
        }
    }

    // In these formats, some of the usual markers are part of the reply.
    void allow_for_chat_formats() {
        for (const std::string_view text : {"<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"}) {
            traits_of(text).type = TokenType::user_defined;
        }
        if (first_of({"<|call|>", "<|calls|>"}) != no_token && first_of({"<|return|>", "<|flush|>"}) != no_token) {
            traits_of("<|end|>").ends_generation = false;
            traits_of("<|end|>").type = TokenType::user_defined;
        }
        if (first_of({"<|tool_response>"}) != no_token) {
            traits_of("</s>").ends_generation = false;
            traits_of("</s>").type = TokenType::normal;
        }
    }

    void find_stripping_tokens(const Metadata& metadata) {
        const auto text_of = [&](std::string_view key) { return metadata.get<std::string_view>(key).value_or(""); };
        const std::string name = lower_case(text_of("general.name"));

        if (holds_any(text_of("tokenizer.ggml.pre"), {"jina-v2-de", "jina-v2-es", "jina-v2-code"}) ||
            holds_any(text_of(keys::architecture), {"nomic-bert-moe", "jina-bert-v3"})) {
            traits_of("<mask>").strips_left = true;
        } else if (holds_any(name, {"phi-3", "phi3"})) {
            for (TokenTraits& token : traits_) {
                token.strips_right = token.is_control() || token.type == TokenType::user_defined;
            }
            for (const std::string_view text : {"<unk>", "<s>", "<|endoftext|>"}) {
                traits_of(text).strips_right = false;
            }
        } else if (holds_any(name, {"modern-bert"})) {
            traits_of("[MASK]").strips_left = true;
        }
    }

private:
    TokenTraits& traits_of(TokenId id) { return id == no_token ? absent_ : traits_[id]; }
    TokenTraits& traits_of(std::string_view text) { return traits_of(strings_.find(text)); }

    [[nodiscard]] TokenId first_of(Spellings spellings) const {
        for (const std::string_view text : spellings) {
            if (const TokenId id = strings_.find(text); id != no_token) {
                return id;
            }
        }
        return no_token;
    }

    void fill(Role role, Spellings spellings) {
        if (TokenId& id = specials_[static_cast<std::size_t>(role)]; id == no_token) {
            id = first_of(spellings);
            traits_of(id).type = TokenType::control;
        }
    }

    const StringIndex& strings_;
    SpecialIds& specials_;
    std::vector<TokenTraits>& traits_;
    TokenTraits absent_;  // Takes the changes meant for tokens that the vocabulary lacks.
};

}  // namespace

void recognise_special_strings(const StringIndex& strings, const Metadata& metadata, SpecialIds& specials,
                               std::vector<TokenTraits>& traits) {
    Recogniser recogniser(strings, specials, traits);
    recogniser.find_roles_and_endings();
    recogniser.allow_for_chat_formats();
    recogniser.find_stripping_tokens(metadata);
}

}  // namespace quantlane::vocab
