#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/budget/knapsack.h"
#include "tests/model/seeded.h"
#include "tests/support/catch.h"
#include "tests/support/diffusion_models.h"
#include "tests/support/peer.h"
#include "tests/support/sanitizer.h"

namespace quantlane::test {
namespace {

namespace fs = std::filesystem;

Words joined(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

Words within(std::uint64_t bytes, const Words& more = {}) {
    return joined({"in.gguf", "-o", "out.gguf", "--target-size", std::to_string(bytes)}, more);
}

struct BudgetWorkspace : Workspace {
    explicit BudgetWorkspace(const Model& model = make_model({.blocks = 3, .type = "F16"})) : Workspace(model) {
        write_imatrix(*this / "imatrix.gguf", make_importances(model));
    }

    [[nodiscard]] std::uint64_t size_of(const std::string& preset) const {
        return static_cast<std::uint64_t>(
            number_after(succeeds(job(preset, {"--dry-run", "--json"})).out, "\"output_bytes\""));
    }
};

void check_just_under(std::uint64_t bytes, std::uint64_t target) {
    CHECK(bytes <= target);
    CHECK(bytes >= target - target / 200);
}

double least_loss(std::span<const Offers> lists, std::uint64_t room) {
    double least = lists.empty() ? 0 : std::numeric_limits<double>::infinity();
    for (const Offer& offer : lists.empty() ? Offers() : lists.front()) {
        if (const std::uint64_t extra = offer.bytes - lists.front().front().bytes; extra <= room) {
            least = std::min(least, offer.loss + least_loss(lists.subspan(1), room - extra));
        }
    }
    return least;
}

TEST_CASE("the picks fit, and lose as little as the best of all combinations") {
    const int seed = GENERATE(range(0, 20));
    Random random(seed);
    std::vector<Offers> lists(6);
    for (Offers& offers : lists) {
        const std::uint64_t unit = std::uint64_t{1} << (random.bits() % 34);
        const double sensitivity = random.uniform() * static_cast<double>(unit);
        for (std::uint64_t bits = 2; bits < 6; ++bits) {
            offers.push_back(
                {unit * bits + random.bits() % unit, sensitivity * (1 + random.uniform()) / (1U << (2 * bits))});
        }
    }
    std::uint64_t room = 0;
    for (const Offers& offers : lists) {
        room += random.bits() % (offers.back().bytes - offers.front().bytes);
    }
    const std::vector<std::size_t> picks = pick_offers(lists, room, room);
    Offer total;
    for (std::size_t i = 0; i < lists.size(); ++i) {
        total = {total.bytes + lists[i][picks[i]].bytes - lists[i].front().bytes, total.loss + lists[i][picks[i]].loss};
    }
    CAPTURE(seed);
    CHECK(total.bytes <= room);
    CHECK(total.loss <= least_loss(lists, room) * 1.001);
}

TEST_CASE("of very many lists with steps of one size, those that gain most take theirs") {
    if (too_large_for_sanitizer()) {
        return;
    }
    constexpr std::size_t count = 20'000;
    constexpr std::size_t taken = 7000;
    std::vector<Offers> lists;
    std::vector<std::size_t> expected;
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t rank = i * 7 % count;
        lists.push_back({{100, 1 + 1e-9 * static_cast<double>(rank)}, {132, 0}});
        expected.push_back(rank >= count - taken ? 1 : 0);
    }
    CHECK((pick_offers(lists, 32 * taken + 31, 1000) == expected));
}

TEST_CASE("a target between two presets gives a file just under it, of the planned size", "[hard-case][row-38]") {
    const BudgetWorkspace space;
    const Words more = GENERATE(Words{}, Words{"--imatrix", "imatrix.gguf"}, Words{"--prune-layers", "1"});
    for (const auto& [low, high] : {std::pair{"Q3_K_S", "Q3_K_L"}, {"Q4_K_M", "Q5_K_S"}, {"Q6_K", "Q8_0"}}) {
        const std::uint64_t target = (space.size_of(low) + space.size_of(high)) / 2;
        const std::string plan = space.succeeds(within(target, joined(more, {"--dry-run", "--json"}))).out;
        space.succeeds(within(target, more));
        check_just_under(fs::file_size(space / "out.gguf"), target);
        CHECK(number_after(plan, "\"output_bytes\"") == static_cast<double>(fs::file_size(space / "out.gguf")));
    }
}

TEST_CASE("a target below the smallest file is refused with that size, which then works", "[hard-case][row-38]") {
    const bool calibrates = GENERATE(false, true);
    const ModelWorkspace space("quantize", make_llama({.blocks = 1, .width = 256, .inner = 32}));
    space.succeeds({"model", "-t", "F16", "-o", "in.gguf"});
    // Calibration would leave saved.gguf behind.
    const Words more =
        calibrates ? Words{"--calibrate", "text.txt", "--chunk-size", "32", "--save-imatrix", "saved.gguf"} : Words{};
    const auto smallest =
        static_cast<std::uint64_t>(number_after(space.start(within(1, more)).wait().err, "smallest possible file has"));
    space.refuses(within(smallest - 1, more), {"too little", std::to_string(smallest)});
    space.succeeds(within(smallest, more));
    check_just_under(fs::file_size(space / "out.gguf"), smallest);
    CHECK(space.type_of("blk.0.attn_q.weight") == (calibrates ? "IQ1_S" : "Q2_K"));
}

TEST_CASE("a budget beyond the source keeps its types, and says so") {
    const BudgetWorkspace space;
    check_contains(space.succeeds(within(1'000'000'000)).out, {"of the budget is unused"});
    CHECK(space.type_of("blk.0.attn_q.weight") == "F16");
}

TEST_CASE("a budget counts every shard, and shards made apart agree") {
    // Large enough that one shard's header is under 0.5% of it.
    const BudgetWorkspace space(make_model({.blocks = 3, .rows = 32, .type = "F16"}));
    const std::uint64_t target = space.size_of("Q4_K_M");
    for (const Words& split : {Words{"--split-count", "3"}, Words{"--split-max-size", "100K"}}) {
        const std::string report = space.succeeds(within(target, joined(split, {"--json"}))).out;
        check_contains(report, {"out-00002-of-"});
        check_just_under(static_cast<std::uint64_t>(number_after(report, "\"output_bytes\"")), target);
    }
    space.succeeds(within(target, {"--split-count", "2"}));
    const std::string second = read_file(space / "out-00002-of-00002.gguf");
    fs::remove(space / "out-00002-of-00002.gguf");
    space.succeeds(within(target, {"--shard", "2/2", "--threads", "3"}));
    CHECK(read_file(space / "out-00002-of-00002.gguf") == second);
}

TEST_CASE("rules hold within a budget, and bits per weight are those of the summary") {
    const BudgetWorkspace space;
    const std::string report = space
                                   .succeeds({"in.gguf", "--target-bpw", "6.2", "--tensor-type", "attn_k=q8_0",
                                              "--output-tensor-type", "q2_k", "--json"})
                                   .out;
    const double bits = number_after(report, "\"bits_per_weight\"");
    CHECK((bits <= 6.2 && bits >= 6.2 * 0.995));
    fs::rename(space / "in-6.2bpw.gguf", space / "out.gguf");
    CHECK(space.type_of("blk.1.attn_k.weight") == "Q8_0");
    CHECK(space.type_of("output.weight") == "Q2_K");
}

TEST_CASE("--fit leaves room for the cache and the reserve") {
    const ModelWorkspace space("quantize", make_llama({.width = 64, .inner = 64}));
    constexpr std::uint64_t cache = 2 * 512 * 2 * 32 * 2;  // Layers, tokens, keys and values, their width, F16.
    const Words fit{"model", "--fit", "256K", "--ctx", "512"};
    check_contains(space.succeeds(joined(fit, {"--reserve", "40K"})).out,
                   {"128.0 KiB for a cache of 512 tokens", "40.0 KiB in reserve"});
    check_just_under(fs::file_size(space / "model-fit-256K.gguf"), (256 - 40) * 1024 - cache);
    space.refuses(fit, {"a cache of 131072 and a reserve of 1073741824"});
    CHECK(
        number_after(space.succeeds(joined(fit, {"--reserve", "0", "--cache-type", "bf16", "--json", "--dry-run"})).out,
                     "\"limit_bytes\"") == 256 * 1024 - cache);
}

TEST_CASE("a calibrated budget beats a preset of its size, on any threads, and its recipe makes it again") {
    const ModelWorkspace space("quantize", make_llama({.width = 64, .inner = 64, .experts = GENERATE(0U, 3U)}));
    write_file(space / "text.txt", seeded_lines(32 * 32));
    const Words calibrated{"model", "--calibrate", "text.txt", "--chunk-size", "32"};
    space.succeeds(joined(calibrated, {"-t", "Q5_0", "--pure", "-o", "preset.gguf"}));
    const Words budget = joined(calibrated, {"--target-size", std::to_string(fs::file_size(space / "preset.gguf"))});
    check_contains(space.succeeds(joined(budget, {"-o", "one.gguf", "--threads", "1"})).out,
                   {"measured", "one.recipe"});
    space.succeeds(joined(budget, {"-o", "three.gguf", "--threads", "3"}));
    space.succeeds(joined(budget, {"--dry-run", "--save-recipe", "dry.recipe"}));
    space.succeeds(joined(calibrated, {"--recipe", "one.recipe", "-o", "again.gguf"}));
    CHECK(read_file(space / "one.gguf") == read_file(space / "three.gguf"));
    CHECK(read_file(space / "one.gguf") == read_file(space / "again.gguf"));
    CHECK(read_file(space / "one.recipe") == read_file(space / "dry.recipe"));

    write_file(space / "other.txt", seeded_lines(16 * 32, 2));
    const auto divergence = [&](const std::string& file) {
        return number_after(run({program("gguf-eval"), space / file, "--base", space / "model", "--text",
                                 space / "other.txt", "-c", "32"})
                                .out,
                            "KL divergence");
    };
    CHECK(divergence("one.gguf") < 0.9 * divergence("preset.gguf"));
}

TEST_CASE("a budget never loses the recipe that was beside its output") {
    const BudgetWorkspace space;
    const std::uint64_t target = space.size_of("Q5_0");
    space.succeeds(within(target));
    space.succeeds(within(target));
    CHECK_FALSE(fs::exists(space / "out.1.recipe"));
    const auto own = read_file(space / "out.recipe");

    space.refuses(
        {"out.gguf", "-o", "out.gguf", "--target-size", std::to_string(target * 9 / 10), "--allow-requantize"},
        {"same file"});
    CHECK(read_file(space / "out.recipe") == own);

    write_file(space / "out.recipe", own + "# mine\n");
    check_contains(space.succeeds(within(target)).err, {"out.1.recipe"});
    CHECK(read_file(space / "out.1.recipe") == own + "# mine\n");
    CHECK(read_file(space / "out.recipe") == own);

    space.succeeds({"in.gguf", "-o", "a-4.5G", "--target-size", std::to_string(target)});
    CHECK(fs::exists(space / "a-4.5G.recipe"));
}

TEST_CASE("a quantized source shrinks within a budget only by leave") {
    const BudgetWorkspace space;
    space.succeeds({"in.gguf", "-t", "Q8_0", "--pure", "-o", "eight.gguf"});
    const std::uint64_t bytes = fs::file_size(space / "eight.gguf");
    space.succeeds({"eight.gguf", "--target-size", std::to_string(2 * bytes), "--dry-run"});
    const Words smaller{"eight.gguf", "--target-size", std::to_string(bytes * 9 / 10), "--dry-run"};
    space.refuses(smaller, {"too little", "--allow-requantize"});
    space.succeeds(joined(smaller, {"--allow-requantize"}));
}

TEST_CASE("what cannot go with a budget is refused") {
    Model model = make_model();
    model.weights("blk.1.ffn_up.weight")[9] = NAN;
    const BudgetWorkspace space(model);
    constexpr std::uint64_t target = 100'000;
    for (const Words& rival : {Words{"--type", "Q4_0"}, Words{"--pure"}, Words{"--like", "in.gguf"},
                               Words{"--target-bpw", "4"}, Words{"Q4_0"}}) {
        space.refuses_usage(within(target, rival), {rival.front()});
    }
    space.refuses_usage(within(target, {"--ctx", "512"}), {"only for --fit"});
    space.refuses_usage({"in.gguf", "--fit", "8G"}, {"--ctx"});
    space.refuses_usage({"in.gguf", "--target-bpw", "nan"}, {"--target-bpw"});
    space.refuses({"in.gguf", "--target-bpw", "1"}, {"bits per weight", "--imatrix allows smaller types"});
    space.refuses(within(target, {"--tensor-type", ".=q4_0"}), {"no weight matrix is left"});
    space.refuses(within(target), {"blk.1.ffn_up.weight", "not finite"});
    make_sd35(64).write(space / "sd35");
    space.refuses({"sd35/model.safetensors", "--target-bpw", "5"}, {"diffusion model", "--type"});
}

}  // namespace
}  // namespace quantlane::test
