"""Writes a checkpoint of one random layer with the shapes of Llama 3 8B, and a small vocabulary.

Usage: wide_layer.py TOKENIZER_JSON FOLDER
"""

import json
import math
import random
import sys
from pathlib import Path

WIDTH, INNER, KEYS, VOCABULARY = 4096, 14336, 1024, 2048
SHAPES = {
    "embed_tokens": [VOCABULARY, WIDTH],
    "norm": [WIDTH],
    "layers.0.input_layernorm": [WIDTH],
    "layers.0.self_attn.q_proj": [WIDTH, WIDTH],
    "layers.0.self_attn.k_proj": [KEYS, WIDTH],
    "layers.0.self_attn.v_proj": [KEYS, WIDTH],
    "layers.0.self_attn.o_proj": [WIDTH, WIDTH],
    "layers.0.post_attention_layernorm": [WIDTH],
    "layers.0.mlp.gate_proj": [INNER, WIDTH],
    "layers.0.mlp.up_proj": [INNER, WIDTH],
    "layers.0.mlp.down_proj": [WIDTH, INNER],
}
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_hidden_layers": 1,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 1e-5,
    "vocab_size": VOCABULARY,
    "tie_word_embeddings": True,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def bf16_weights(shape: list[int]) -> bytes:
    """Gives ones for a norm, and otherwise random numbers of about 0.01."""
    if len(shape) == 1:
        return b"\x80\x3f" * shape[0]
    data = bytearray(random.randbytes(2 * math.prod(shape)))
    data[1::2] = data[1::2].translate(bytes(byte & 0x80 | 0x3B + byte % 2 for byte in range(256)))
    return bytes(data)


def write_weights(path: Path) -> None:
    header, end = {}, 0
    for name, shape in SHAPES.items():
        start, end = end, end + 2 * math.prod(shape)
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(map(bf16_weights, SHAPES.values()))


def write_tokenizer(original: Path, path: Path) -> None:
    tokenizer = json.loads(original.read_bytes())
    model = tokenizer["model"]
    model["vocab"] = {token: index for token, index in model["vocab"].items() if index < VOCABULARY}
    model["merges"] = [merge for merge in model["merges"] if merge.replace(" ", "") in model["vocab"]]
    path.write_text(json.dumps(tokenizer))


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir()
    random.seed(1)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    write_tokenizer(Path(sys.argv[1]), folder / "tokenizer.json")
    write_weights(folder / "model.safetensors")
