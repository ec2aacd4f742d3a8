#include "lib/model/description.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <string>

#include "formats/error.h"
#include "formats/gguf/keys.h"

namespace quantlane::model {
namespace {

struct Family {
    std::string_view name;
    Positions positions;
    bool centred_norm = false;
    bool gated = true;
    bool head_norms = false;
};

constexpr std::array families{
    Family{.name = "gpt2", .positions = Positions::learned, .centred_norm = true, .gated = false},
    Family{.name = "llama", .positions = Positions::rope_neighbours},
    Family{.name = "qwen2", .positions = Positions::rope_halves},
    Family{.name = "qwen3", .positions = Positions::rope_halves, .head_norms = true},
    Family{.name = "qwen3moe", .positions = Positions::rope_halves, .head_norms = true},
};

constexpr std::string_view other_tools =
    "for this model, bring an imatrix from llama-imatrix (quantize --imatrix FILE), and score with llama-perplexity";

std::string architecture_of(const Source& source) {
    return source.metadata().get<std::string>(keys::architecture).value_or("");
}

const Family* find_family(const Source& source) {
    const auto* found = std::ranges::find(families, architecture_of(source), &Family::name);
    return found == families.end() ? nullptr : found;
}

class Describer {
public:
    Describer(const Source& source, const Family& family) : source_(&source), family_(&family) {
        for (const TensorInfo& tensor : source.tensors()) {
            unused_.emplace(tensor.name, unused_.size());
        }
    }

    Description describe() {
        read_settings();
        model_.vocabulary = rows_of("token_embd");
        model_.embedding = take("token_embd", {model_.width, model_.vocabulary}, Bias::never);
        if (model_.positions == Positions::learned) {
            model_.position_embedding = take("position_embd", {model_.width, model_.context}, Bias::never);
        } else {
            read_rope();
        }
        for (std::size_t block = 0, blocks = count("block_count"); block < blocks; ++block) {
            model_.blocks.push_back(take_block(fmt::format("blk.{}.", block)));
        }
        model_.output_norm = take("output_norm", {model_.width});
        model_.head = has("output") ? take("output", {model_.width, model_.vocabulary}) : model_.embedding;
        if (!unused_.empty()) {
            throw Error(
                source_->path().string(),
                fmt::format("the forward pass for {} has no use for tensor {}, so it would compute another model",
                            family_->name, unused_.begin()->first),
                other_tools);
        }
        return model_;
    }

private:
    using Shape = std::vector<std::uint64_t>;
    enum class Bias : std::uint8_t { never, optional };

    [[noreturn]] void refuse(std::string_view cause) const {
        throw Error(source_->path().string(), cause, "convert the model again, or correct its keys with gguf-edit");
    }

    [[nodiscard]] std::string key(std::string_view name) const { return fmt::format("{}.{}", family_->name, name); }

    [[nodiscard]] std::size_t count(std::string_view name, std::optional<std::size_t> usual = {},
                                    std::size_t most = 1 << 24) const {
        const Metadata& metadata = source_->metadata();
        const std::uint64_t value =
            metadata.contains(key(name)) ? metadata.get_count(key(name)).value_or(0) : usual.value_or(0);
        if (value == 0 || value > most) {
            refuse(fmt::format("{} must be a whole number from 1 to {}", key(name), most));
        }
        return value;
    }

    [[nodiscard]] float real(std::string_view name, std::optional<float> usual = {}) const {
        const Metadata& metadata = source_->metadata();
        const float value =
            metadata.contains(key(name)) ? metadata.get<float>(key(name)).value_or(-1) : usual.value_or(-1);
        if (!std::isfinite(value) || value < 0) {
            refuse(fmt::format("{} must be a 32-bit float that is finite and not negative", key(name)));
        }
        return value;
    }

    void read_settings() {
        model_.positions = family_->positions;
        model_.centred_norm = family_->centred_norm;
        model_.epsilon =
            real(model_.centred_norm ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon");
        model_.context = count("context_length", {}, UINT32_MAX);
        model_.width = count("embedding_length");
        model_.heads = count("attention.head_count");
        model_.kv_heads = count("attention.head_count_kv", model_.heads);
        model_.head_size = count("attention.key_length", model_.width / model_.heads, 1 << 16);
        if (model_.heads % model_.kv_heads != 0) {
            refuse(fmt::format("{} heads cannot share {} key heads evenly", model_.heads, model_.kv_heads));
        }
        if (source_->metadata().get_count(key("expert_count")).value_or(0) > 0) {
            model_.experts = count("expert_count");
            model_.experts_used = count("expert_used_count", {}, model_.experts);
        }
        if (!source_->metadata().get<bool>(key("attention.causal")).value_or(true)) {
            throw Error(source_->path().string(), "its attention is not causal", other_tools);
        }
    }

    void read_rope() {
        const std::size_t pairs = count("rope.dimension_count", model_.head_size, model_.head_size) / 2;
        const double base = real("rope.freq_base", 10000);
        const auto kind = source_->metadata().get<std::string>(key("rope.scaling.type")).value_or("linear");
        if (kind != "none" && kind != "linear" && kind != "yarn") {
            throw Error(source_->path().string(), "the forward pass lacks the rope scaling " + kind, other_tools);
        }
        if (base <= 1) {
            refuse(key("rope.freq_base") + " must be above 1");
        }
        const double stated = real("rope.scaling.factor", real("rope.scale_linear", 0));
        const double factor = kind == "none" || stated == 0 ? 1 : stated;
        model_.rope.gain = real("rope.scaling.attn_factor", 1);

        // YaRN (arXiv 2309.00071) keeps the pairs that turn over 32 times in the original context, slows those that
        // turn less than once, and blends those between. Linear scaling slows them all.
        double last_kept = -2;
        double first_slowed = -1;
        if (kind == "yarn") {
            const auto original = static_cast<double>(count("rope.scaling.original_context_length", model_.context));
            const auto pair_that_turns = [&](double times) {
                return static_cast<double>(pairs) * std::log(original / (2 * std::numbers::pi * times)) /
                       std::log(base);
            };
            last_kept = std::max(std::floor(pair_that_turns(32)), 0.0);
            first_slowed = std::min(std::ceil(pair_that_turns(1)), 2 * static_cast<double>(pairs) - 1);
            model_.rope.gain *= 1 + 0.1 * std::log(std::max(factor, 1.0));
        }
        for (std::size_t pair = 0; pair < pairs; ++pair) {
            const auto place = static_cast<double>(pair);
            const double slowed = std::clamp((place - last_kept) / std::max(first_slowed - last_kept, 1e-3), 0.0, 1.0);
            model_.rope.frequencies.push_back(std::pow(base, -place / static_cast<double>(pairs)) *
                                              (1 - slowed + slowed / factor));
        }
        if (has("rope_freqs")) {
            model_.rope.divisors = take("rope_freqs", {pairs}, Bias::never);
        }
    }

    Block<Part, Part> take_block(const std::string& prefix) {
        const std::size_t width = model_.width;
        const std::size_t queries = model_.heads * model_.head_size;
        const std::size_t keys = model_.kv_heads * model_.head_size;
        Block<Part, Part> block;
        block.attention_norm = take(prefix + "attn_norm", {width});
        if (has(prefix + "attn_qkv")) {
            block.qkv = take(prefix + "attn_qkv", {width, queries + 2 * keys});
        } else {
            block.query = take(prefix + "attn_q", {width, queries});
            block.key = take(prefix + "attn_k", {width, keys});
            block.value = take(prefix + "attn_v", {width, keys});
        }
        if (family_->head_norms) {
            block.query_norm = take(prefix + "attn_q_norm", {model_.head_size});
            block.key_norm = take(prefix + "attn_k_norm", {model_.head_size});
        }
        block.attention_output = take(prefix + "attn_output", {queries, width});
        block.ffn_norm = take(prefix + "ffn_norm", {width});

        const bool routed = model_.experts > 0;
        const std::string ending = routed ? "_exps" : "";
        const std::size_t inner = rows_of(prefix + "ffn_up" + ending);
        const auto take_ffn = [&](const char* name, std::size_t row_length, std::size_t rows) {
            return routed ? take(prefix + name + ending, {row_length, rows, model_.experts}, Bias::never)
                          : take(prefix + name, {row_length, rows});
        };
        if (routed) {
            block.router = take(prefix + "ffn_gate_inp", {width, model_.experts}, Bias::never);
        }
        if (family_->gated) {
            block.gate = take_ffn("ffn_gate", width, inner);
        }
        block.up = take_ffn("ffn_up", width, inner);
        block.down = take_ffn("ffn_down", inner, width);
        return block;
    }

    [[nodiscard]] bool has(const std::string& part) const { return unused_.contains(part + ".weight"); }

    [[nodiscard]] std::size_t place_of(const std::string& name) const {
        const auto found = unused_.find(name);
        if (found == unused_.end()) {
            refuse(fmt::format("tensor {} is missing", name));
        }
        return found->second;
    }

    [[nodiscard]] std::size_t rows_of(const std::string& part) const {
        return std::max<std::size_t>(source_->tensors()[place_of(part + ".weight")].extent(1), 1);
    }

    std::size_t take_tensor(const std::string& name, const Shape& shape) {
        const std::size_t place = place_of(name);
        const TensorInfo& tensor = source_->tensors()[place];
        for (std::size_t axis = 0; axis < std::max(shape.size(), tensor.shape.size()); ++axis) {
            if (tensor.extent(axis) != (axis < shape.size() ? shape[axis] : 1)) {
                refuse(fmt::format("tensor {} is {}, but the model's settings call for {}", name,
                                   fmt::join(tensor.shape, " x "), fmt::join(shape, " x ")));
            }
        }
        unused_.erase(name);
        return place;
    }

    Part take(const std::string& name, const Shape& shape, Bias bias = Bias::optional) {
        Part part{take_tensor(name + ".weight", shape)};
        if (bias == Bias::optional && unused_.contains(name + ".bias")) {
            part.bias = take_tensor(name + ".bias", {shape.back()});
        }
        return part;
    }

    const Source* source_;
    const Family* family_;
    std::map<std::string_view, std::size_t> unused_;
    Description model_;
};

}  // namespace

bool can_run(const Source& source) {
    return find_family(source) != nullptr;
}

Description describe(const Source& source) {
    if (const Family* family = find_family(source)) {
        return Describer(source, *family).describe();
    }
    const std::string architecture = architecture_of(source);
    if (architecture.empty()) {
        throw Error(source.path().string(), "names no architecture, so it is not a model that can be run",
                    "give a language model, as a GGUF file or a checkpoint");
    }
    std::array<std::string_view, families.size()> names;
    std::ranges::transform(families, names.begin(), &Family::name);
    throw Error(source.path().string(),
                fmt::format("there is no forward pass for the architecture {}, only for {}", architecture,
                            fmt::join(names, ", ")),
                other_tools);
}

}  // namespace quantlane::model
