"""Writes an F16 llama model of an unusual shape. Usage: odd_models.py experts|tensors FILE"""

import sys

import gguf
import numpy

WIDTH = 256
HIDDEN = 256
LAYERS = 2
EXPERTS = 512
TINY_TENSORS = 20_000


def shapes_of(kind: str) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"token_embd": (512, WIDTH), "output_norm": (WIDTH,)}
    for layer in range(LAYERS):
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            shapes[f"blk.{layer}.{name}"] = (WIDTH, WIDTH)
        for name in ("attn_norm", "ffn_norm"):
            shapes[f"blk.{layer}.{name}"] = (WIDTH,)
        for name in ("ffn_gate", "ffn_up", "ffn_down"):
            if kind == "experts":
                shapes[f"blk.{layer}.ffn_gate_inp"] = (EXPERTS, WIDTH)
                shapes[f"blk.{layer}.{name}_exps"] = (EXPERTS, 64, WIDTH)
            else:
                shapes[f"blk.{layer}.{name}"] = (HIDDEN, WIDTH)
    while kind == "tensors" and len(shapes) < TINY_TENSORS:
        shapes[f"blk.{len(shapes) % LAYERS}.adapter.{len(shapes)}"] = (8, WIDTH)
    return shapes


def main(kind: str, path: str) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(512)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(4)
    writer.add_head_count_kv(4)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(512)
    writer.add_tokenizer_model("none")
    if kind == "experts":
        writer.add_expert_count(EXPERTS)
        writer.add_expert_used_count(8)

    random = numpy.random.default_rng(1)
    for name, shape in shapes_of(kind).items():
        weights = 0.02 * random.standard_t(8, shape)
        writer.add_tensor(f"{name}.weight", weights.astype(numpy.float32 if len(shape) == 1 else numpy.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
