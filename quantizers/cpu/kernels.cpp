// Runs the searches and decoders over slabs, a tile at a time.
#include "quantizers/cpu/across.h"
#include "quantizers/cpu/distance.h"
#include "quantizers/cpu/encoders.h"
#include "quantizers/cpu/float_runs.h"
#include "quantizers/cpu/tiles.h"
#include "quantizers/search/round_trip.h"

namespace quantlane::QUANTLANE_BACKEND {
namespace {

using BlockDecoder = void (*)(const Ints* words, Floats* weights);

// One of the two is set.
struct Decoder {
    BlockDecoder block;
    RunDecoder run;
};

template <class Format>
void decode_tile(const Ints* __restrict words, Floats* __restrict weights) {
    static_assert(Format::type.block_weights <= most_block_weights && Format::type.block_bytes <= 4 * most_block_words);
    static_assert(Format::type.block_weights % 8 == 0);
    blocks::decode_block<Format>(words, weights);
}

template <class Format>
void decode_run(const std::byte* values, std::span<float> weights) {
    if constexpr (requires { Format::decode(values); }) {
        for (float& weight : weights) {
            weight = Format::decode(values);
            values += Format::type.block_bytes;
        }
    } else {
        convert_floats<float_type_of(Format::type), FloatType::f32>(values, std::as_writable_bytes(weights).data(),
                                                                    weights.size());
    }
}

template <class Format>
constexpr Decoder decoder_of() {
    if constexpr (Format::type.is_quantized()) {
        return {&decode_tile<Format>, nullptr};
    } else {
        return {nullptr, &decode_run<Format>};
    }
}

template <class... Formats>
constexpr auto decoders_of(FormatList<Formats...> /*registry*/) {
    return std::array{decoder_of<Formats>()...};
}

constexpr auto decoders = decoders_of(blocks::All());

// Encodes each tile into `output`, if that is given. Then reads the tile back from `stored` and judges it.
RoundTrip round_trip(std::size_t place, const Slab& slab, std::byte* output, std::span<const std::byte> stored,
                     Effort effort) {
    const TensorType& type = tensor_types[place];
    const FloatType source_type = float_type_of(*slab.type);
    const std::size_t source_stride = type.block_weights * size_of(source_type);
    const std::size_t block_count = stored.size() / type.block_bytes;
    const BlockEncoder encoder = block_encoder(place);

    Floats weights[most_block_weights];
    Floats importance[most_block_weights];
    Floats decoded[most_block_weights];
    Ints words[most_block_words];
    for (Floats& value : importance) {
        value = 1.0F;
    }
    const Block block{weights, importance, !slab.importance.empty(), effort, patterns::tables_for(place).data()};
    ImportanceWalk walk(slab, type.block_weights);
    BlockRun run(type, stored.size());

    Floats errors = 0.0F;
    Floats squares = 0.0F;
    for (std::size_t first = 0; first < block_count; first += lane_count) {
        const int used = lanes_used(first, block_count);
        load_weights(source_type, Rows(slab.bytes.data() + first * source_stride, source_stride, used),
                     type.block_weights, weights);
        Floats unit = block.has_imatrix ? walk.load(used, importance) : 1.0F;
        Verdict verdict{};
        for (int attempts_left = block.has_imatrix ? 1 : 0;; --attempts_left) {
            if (output != nullptr) {
                clear_words(type, words);
                encoder(block, words);
                run.store(words, output, first, used);
            }
            run.load(stored.data(), first, used, words);
            decoders[place].block(words, decoded);
            verdict = judge(block, decoded, type.block_weights);
            const int failed_lane = first_false_lane(verdict.passed);
            if (failed_lane < 0 || failed_lane >= used) {
                break;
            }
            if (attempts_left == 0) {
                return {.failed_block = first + failed_lane};
            }
            for (int i = 0; i < type.block_weights; ++i) {
                importance[i] = select(verdict.passed, importance[i], 1.0F);
            }
            unit = select(verdict.passed, unit, 0.0F);
        }
        const Floats share = select(lane_numbers() < used, unit, 0.0F);
        errors = mul_add(verdict.squared_error, share, errors);
        squares = mul_add(verdict.squared_source, share, squares);
    }
    return {sum_of_lanes(errors), sum_of_lanes(squares)};
}

bool has_encoder(std::size_t place) {
    return block_encoder(place) != nullptr || is_float_type(tensor_types[place]);
}

RoundTrip compare_slab(std::size_t place, const Slab& slab, std::span<const std::byte> blocks) {
    const TensorType& type = tensor_types[place];
    if (type.is_quantized()) {
        return round_trip(place, slab, nullptr, blocks, Effort::normal);
    }
    return float_runs(*slab.type, type).compare(slab.bytes.data(), blocks.data(), blocks.size() / type.block_bytes);
}

RoundTrip encode_slab(std::size_t place, const Slab& slab, std::span<std::byte> blocks, Effort effort) {
    const TensorType& type = tensor_types[place];
    if (type.is_quantized()) {
        return round_trip(place, slab, blocks.data(), blocks, effort);
    }
    // In pieces, so that the check finds both sides in the cache.
    constexpr std::size_t piece = 4096;
    const FloatRuns& runs = float_runs(*slab.type, type);
    RoundTrip total;
    for (std::size_t first = 0, count = blocks.size() / type.block_bytes; first < count; first += piece) {
        const std::byte* source = &slab.bytes[first * slab.type->block_bytes];
        std::byte* stored = &blocks[first * type.block_bytes];
        runs.convert(source, stored, std::min(piece, count - first));
        const RoundTrip part = runs.compare(source, stored, std::min(piece, count - first));
        if (part.failed_block) {
            return {.failed_block = first + *part.failed_block};
        }
        total.squared_error += part.squared_error;
        total.squared_source += part.squared_source;
    }
    return total;
}

void decode_slab(std::size_t place, std::span<const std::byte> blocks, std::span<float> weights) {
    const TensorType& type = tensor_types[place];
    if (const RunDecoder run = type.is_quantized() ? across_decoders[place] : decoders[place].run) {
        run(blocks.data(), weights);
        return;
    }
    const std::size_t block_count = blocks.size() / type.block_bytes;
    const std::size_t stride = type.block_weights * sizeof(float);
    BlockRun run(type, blocks.size());
    for (std::size_t first = 0; first < block_count; first += lane_count) {
        const int used = lanes_used(first, block_count);
        Ints words[most_block_words];
        Floats decoded[most_block_weights];
        run.load(blocks.data(), first, used, words);
        decoders[place].block(words, decoded);
        store_weights(decoded, type.block_weights,
                      Rows(std::as_writable_bytes(weights).data() + first * stride, stride, used));
    }
}

}  // namespace

constinit const Kernels kernels{&has_encoder,      &encode_slab, &compare_slab,
                                &distance_between, &decode_slab, &encode_rows};

}  // namespace quantlane::QUANTLANE_BACKEND

QUANTLANE_END_KERNELS;
