// llama.cpp must read text with an imported tokenizer as the checkpoint's own does.
#include <algorithm>

#include "lib/import/open_source.h"
#include "tests/support/catch.h"
#include "tests/support/checkpoints.h"
#include "tests/support/models.h"
#include "tests/support/paths.h"
#include "tests/support/peer.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

std::string ids_of(const fs::path& model, const fs::path& text) {
    const std::string output = run_peer("llama-tokenize", {"-m", model, "-f", text, "--ids", "--log-disable"});
    REQUIRE(output.starts_with('['));
    return output.substr(0, output.find('\n'));
}

std::string imported_ids_of(const fs::path& checkpoint, const fs::path& text) {
    const TempFolder folder;
    run_quantize(checkpoint, "F16", folder / "F16.gguf");
    return ids_of(folder / "F16.gguf", text);
}

// The stored ids are from the tokenizers library, version 0.23.3.
void check_awkward_text(const fs::path& checkpoint, const std::string& expected) {
    const TempFolder folder;
    write_file(folder / "text", "It's 1984's  café, they'LL say:\n\n\t3.14159 → 世界 🙂 <|endoftext|>x   ");
    CHECK(imported_ids_of(checkpoint, folder / "text") == expected);
}

std::vector<Piece> pieces_of(const fs::path& vocabulary) {
    const Metadata metadata = open_source(vocabulary)->metadata();
    const auto texts = metadata.get_array<std::string>("tokenizer.ggml.tokens").value();
    const auto scores = metadata.get_array<float>("tokenizer.ggml.scores").value();
    const auto types = metadata.get_array<std::int32_t>("tokenizer.ggml.token_type").value();
    std::vector<Piece> pieces(texts.size());
    for (std::size_t id = 0; id < texts.size(); ++id) {
        pieces[id] = {texts[id], scores[id], types[id]};
    }
    return pieces;
}

// A SentencePiece model as tokenizer.json states it: every way to make a piece from two is a merge, by falling score.
Members as_tokenizer_json(std::vector<Piece> pieces) {
    Members vocab;
    for (const Piece& piece : pieces) {
        vocab.emplace(piece.text, std::to_string(vocab.size()));
    }
    std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) { return a.score > b.score; });
    std::vector<std::string> merges;
    for (const Piece& piece : pieces) {
        for (std::size_t cut = 1; cut < piece.text.size(); ++cut) {
            const std::string left = piece.text.substr(0, cut);
            const std::string right = piece.text.substr(cut);
            if (vocab.contains(left) && vocab.contains(right)) {
                merges.push_back(json_list({json_string(left), json_string(right)}));
            }
        }
    }
    return {
        {"model",
         json_object({{"byte_fallback", "true"}, {"vocab", json_object(vocab)}, {"merges", json_list(merges)}})},
        {"normalizer", R"({"type": "Prepend", "prepend": "▁"})"},
        {"decoder", R"({"type": "Sequence"})"},
    };
}

TEST_CASE("GPT-2's tokenizer agrees with the tokenizers library and with llama.cpp's own vocabulary") {
    const fs::path checkpoint = cache_path("models/distilgpt2");
    if (skip_without_peer() || skip_without(checkpoint)) {
        return;
    }
    check_awkward_text(checkpoint,
                       "[1026, 338, 12844, 338, 220, 40304, 11, 484, 6, 3069, 910, 25, 628, 197, 18, 13, 1415, 19707, "
                       "15168, 220, 10310, 244, 45911, 234, 32485, 220, 50256, 87, 220, 220, 220]");

    const fs::path vocabulary = shared_path("data/vocab/ggml-vocab-gpt-2.gguf");
    if (skip_without(vocabulary)) {
        return;
    }
    const Metadata ours = open_source(checkpoint)->metadata();
    const Metadata theirs = open_source(vocabulary)->metadata();
    for (const std::string name : {"model", "pre", "tokens", "token_type", "merges", "bos_token_id", "eos_token_id"}) {
        const MetadataEntry* our_entry = ours.find("tokenizer.ggml." + name);
        const MetadataEntry* their_entry = theirs.find("tokenizer.ggml." + name);
        CAPTURE(name);
        CHECK((our_entry != nullptr && their_entry != nullptr && *our_entry == *their_entry));
    }
}

TEST_CASE("SmolLM2's tokenizer agrees with the tokenizers library") {
    const fs::path checkpoint = cache_path("models/SmolLM2-135M-Instruct");
    if (skip_without_peer() || skip_without_optional(checkpoint)) {
        return;
    }
    check_awkward_text(checkpoint,
                       "[1589, 506, 216, 33, 41, 40, 36, 506, 216, 37366, 28, 502, 23, 16421, 1643, 42, 14436, 35, 30, "
                       "33, 36, 33, 37, 41, 17822, 216, 7906, 240, 178, 239, 230, 47526, 216, 0, 104, 333]");
}

TEST_CASE("Llama's SentencePiece vocabulary tokenizes the same from either kind of file") {
    const fs::path vocabulary = shared_path("data/vocab/ggml-vocab-llama-spm.gguf");
    if (skip_without_peer() || skip_without(vocabulary)) {
        return;
    }
    const std::vector<Piece> pieces = pieces_of(vocabulary);
    Checkpoint checkpoint = make_llama({.vocabulary = pieces.size()});
    checkpoint.config["bos_token_id"] = std::to_string(1);
    checkpoint.config["eos_token_id"] = std::to_string(2);
    checkpoint.tokenizer.clear();
    SECTION("tokenizer.model") {
        checkpoint.files["tokenizer.model"] = sentencepiece_model(pieces);
    }
    SECTION("tokenizer.json, whose merge order becomes scores") {
        checkpoint.tokenizer = as_tokenizer_json(pieces);
    }
    const TempFolder folder;
    checkpoint.write(folder.path());
    const fs::path text = vocabulary.string() + ".inp";
    CHECK(imported_ids_of(folder.path(), text) == ids_of(vocabulary, text));
}

}  // namespace
}  // namespace quantlane::test
