#include "tests/support/diffusion_models.h"

namespace quantlane::test {

Checkpoint make_sd35(std::uint64_t width) {
    Checkpoint model;
    const std::string prefix = "model.diffusion_model.";

    // Seeding each weight would take seconds. The period is prime, so no two neighbouring blocks are equal.
    const auto add_layer = [&](const std::string& name, std::uint64_t outputs, std::uint64_t inputs) {
        model.add(prefix + name + ".bias", {outputs}, "BF16");
        model.add(prefix + name + ".weight", {4099}, "BF16");
        Checkpoint::Tensor& weight = model.tensors[prefix + name + ".weight"];
        while (weight.bytes.size() < 2 * outputs * inputs) {
            weight.bytes += weight.bytes;
        }
        weight = {"BF16", {outputs, inputs}, weight.bytes.substr(0, 2 * outputs * inputs)};
    };
    model.add(prefix + "pos_embed", {1, 16, width}, "BF16");
    model.add(prefix + "x_embedder.proj.weight", {width, 16, 2, 2}, "BF16");
    model.add(prefix + "x_embedder.proj.bias", {width}, "BF16");
    add_layer("context_embedder", width, 4096);
    add_layer("t_embedder.mlp.0", width, 256);
    add_layer("t_embedder.mlp.2", width, width);
    add_layer("y_embedder.mlp.0", width, 2048);
    add_layer("y_embedder.mlp.2", width, width);
    add_layer("final_layer.adaLN_modulation.1", 2 * width, width);
    add_layer("final_layer.linear", 64, width);

    const std::string image = "joint_blocks.0.x_block.";
    const std::string text = "joint_blocks.0.context_block.";
    for (const std::string& attention : {image + "attn.", image + "attn2.", text + "attn."}) {
        add_layer(attention + "qkv", 3 * width, width);
        add_layer(attention + "proj", width, width);
        for (const char* norm : {"ln_q.weight", "ln_k.weight"}) {
            model.add(std::string(prefix).append(attention).append(norm), {64}, "BF16", 1);
        }
    }
    for (const std::string& block : {image, text}) {
        add_layer(block + "mlp.fc1", 4 * width, width);
        add_layer(block + "mlp.fc2", width, 4 * width);
        add_layer(block + "adaLN_modulation.1", (block == image ? 9 : 6) * width, width);
    }
    return model;
}

}  // namespace quantlane::test
