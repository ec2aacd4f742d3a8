#!/usr/bin/env python3
"""Checks that imported checkpoints compute in llama.cpp what they compute in the transformers library.

For each case, transformers saves a small seeded model and its tokenizer, quantize imports the folder as F32, and both
libraries read one text. The tokens must be equal, and every logit of every position equal within rounding.

Needs a build, scripts/fetch, and: pip install torch transformers accelerate compressed-tensors sentencepiece protobuf
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy
import safetensors.torch
import sentencepiece
import tokenizers
import torch
import transformers

ROOT = Path(__file__).resolve().parent.parent
PEER = Path(os.environ.get("QUANTLANE_CACHE", ROOT / ".cache")) / "peer/bin"
STORED_LOGITS = ROOT / "tests/peer/logits.txt"
TRAINING_TEXT = Path("/usr/share/common-licenses/GPL-3")
TEXT = (
    "It's 1984's  café, they'LL say:\n\n\t3.14159 → 世界. The licenses for most software are designed to take away "
    "your freedom to share and change the works.<|user|>\n You may convey verbatim copies of the Program's source code."
)
VOCABULARY = 640  # More rows than tokens, as in real models.
SMALL: dict[str, Any] = {
    "vocab_size": VOCABULARY,
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "pad_token_id": None,
    "eos_token_id": 0,
}

# As shares of the logits' standard deviation. llama.cpp takes GELU from a table of 16-bit floats.
FLOAT_ROUNDING = 1e-4
HALF_ROUNDING = 1e-2

Tokenizer: TypeAlias = transformers.PreTrainedTokenizerBase


def byte_level(kind: Any) -> Callable[[Path], Tokenizer]:
    def train(_: Path) -> Tokenizer:
        tokenizer: Tokenizer = kind().train_new_from_iterator([[TRAINING_TEXT.read_text()]], 600, show_progress=False)
        tokenizer.add_tokens(["<|user|>"], special_tokens=True)
        return tokenizer

    return train


def split_by(pattern: str, *, ignore_merges: bool = False, invert: bool = False) -> Callable[[Path], Tokenizer]:
    def train(_: Path) -> Tokenizer:
        steps = tokenizers.pre_tokenizers
        split = steps.Split(tokenizers.Regex(pattern), "removed" if invert else "isolated", invert=invert)
        tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=ignore_merges))
        tokenizer.pre_tokenizer = steps.Sequence([split, steps.ByteLevel(add_prefix_space=False, use_regex=False)])
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=600,
            initial_alphabet=steps.ByteLevel.alphabet(),
            special_tokens=["<|endoftext|>", "<|user|>"],
            show_progress=False,
        )
        # TEXT gives it merges that a wrong split would miss.
        tokenizer.train_from_iterator([TRAINING_TEXT.read_text(), *[TEXT] * 20], trainer)
        return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|endoftext|>")

    return train


def pieces(kind: Any, *, keep_model: bool, strip: bool = False, **training: Any) -> Callable[[Path], Tokenizer]:
    def train(folder: Path) -> Tokenizer:
        with (folder / "tokenizer.model").open("wb") as model:
            sentencepiece.SentencePieceTrainer.train(
                input=TRAINING_TEXT,
                model_writer=model,
                model_type="bpe",
                vocab_size=600,
                byte_fallback=True,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                minloglevel=2,
                **training,
            )
        tokenizer: Tokenizer = kind.from_pretrained(folder, add_bos_token=True, legacy=True)
        added = [tokenizers.AddedToken(text, rstrip=strip, normalized=False) for text in ("<|endoftext|>", "<|user|>")]
        tokenizer.add_tokens(added, special_tokens=True)
        if not keep_model:
            (folder / "tokenizer.model").unlink()
        return tokenizer

    return train


GEMMA_TRAINING: dict[str, Any] = {
    "add_dummy_prefix": False,
    "pad_id": 3,
    "bos_piece": "<bos>",
    "eos_piece": "<eos>",
    "control_symbols": ["<mask>"],
}
LEAD, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
ENDING, SPACES = "(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"\s*[\r\n]+|\s+(?!\S)|\s+"
SIGNS, DIGITS = r" ?[^\s\p{L}\p{N}]+", r"\p{N}{1,3}"
LLAMA3_WORDS = rf"{ENDING}|{LEAD}\p{{L}}+|{DIGITS}|{SIGNS}[\r\n]*|{SPACES}"
NEMO_WORDS = rf"{LEAD}{UPPER}*{LOWER}+|{LEAD}{UPPER}+{LOWER}*|\p{{N}}|{SIGNS}[\r\n/]*|{SPACES}"
GPT4O_WORDS = rf"{LEAD}{UPPER}*{LOWER}+{ENDING}?|{LEAD}{UPPER}+{LOWER}*{ENDING}?|{DIGITS}|{SIGNS}[\r\n/]*|{SPACES}"
LLAMA3_TOKENS = split_by(LLAMA3_WORDS, ignore_merges=True)
NEMO_TOKENS = split_by(NEMO_WORDS, ignore_merges=True)
PHI4_TOKENS = split_by(LLAMA3_WORDS, invert=True)
PHI4_MINI_TOKENS = split_by(GPT4O_WORDS, invert=True)
GPT2_TOKENS = byte_level(transformers.GPT2Tokenizer)
QWEN_TOKENS = byte_level(transformers.Qwen2Tokenizer)
LLAMA_MODEL = pieces(transformers.LlamaTokenizer, keep_model=True)
LLAMA_JSON = pieces(transformers.LlamaTokenizer, keep_model=False)
PHI3_MODEL = pieces(transformers.LlamaTokenizer, keep_model=True, strip=True)
GEMMA_MODEL = pieces(transformers.GemmaTokenizer, keep_model=True, **GEMMA_TRAINING)
GEMMA_JSON = pieces(transformers.GemmaTokenizer, keep_model=False, **GEMMA_TRAINING)


@dataclass
class Fp8Scheme:
    config: dict[str, Any]
    scale_ending: str
    block: tuple[int, int]  # Rows and columns. 0 is every column.


FP8_BY_BLOCK = Fp8Scheme({"quant_method": "fp8", "weight_block_size": [16, 32]}, "_scale_inv", (16, 32))
FP8_BY_ROW = Fp8Scheme(
    {
        "quant_method": "compressed-tensors",
        "format": "float-quantized",
        "quantization_status": "compressed",
        "ignore": ["lm_head"],
        "config_groups": {"all": {"targets": ["Linear"], "weights": {"type": "float", "strategy": "channel"}}},
    },
    "_scale",
    (1, 0),
)


@dataclass
class Case:
    name: str
    family: str  # transformers' model_type
    tokenizer: Callable[[Path], Tokenizer]
    settings: dict[str, Any] = field(default_factory=dict)
    saving: dict[str, Any] = field(default_factory=dict)
    dtype: torch.dtype = torch.float32
    fp8: Fp8Scheme | None = None

    @property
    def limit(self) -> float:
        return HALF_ROUNDING if self.family.startswith(("gpt2", "gemma")) else FLOAT_ROUNDING


def rope(kind: str, **settings: Any) -> dict[str, Any]:
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 20000.0, **settings}}


def longrope(original: int, pairs: int, **settings: Any) -> dict[str, Any]:
    lists = {"short_factor": [1 + i / 8 for i in range(pairs)], "long_factor": [1.0 + i for i in range(pairs)]}
    return rope("longrope", **lists, **settings) | {"original_max_position_embeddings": original}


def yarn(**settings: Any) -> dict[str, Any]:
    return rope("yarn", factor=4.0, original_max_position_embeddings=128, **settings)


STACKED = {"save_original_format": False}
TIED = {"tie_word_embeddings": True}
MOE = {"num_experts": 11, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "norm_topk_prob": True}
GEMMA = {"num_hidden_layers": 7, "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 24}
GEMMA_LINEAR = GEMMA | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}, "rope_local_base_freq": 5000.0}
LLAMA3 = rope("llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=128)
CASES = [
    Case("gpt2", "gpt2", GPT2_TOKENS),
    Case("llama", "llama", LLAMA_MODEL, {"attention_bias": True, "mlp_bias": True}),
    Case("llama, llama3 rope", "llama", LLAMA3_TOKENS, LLAMA3 | TIED),
    Case("llama, linear rope", "llama", LLAMA_JSON, rope("linear", factor=4.0)),
    Case("mistral", "mistral", LLAMA_MODEL, {"head_dim": 32}, {"max_shard_size": "100KB"}, torch.bfloat16),
    Case("mistral, byte-level tokens", "mistral", NEMO_TOKENS),
    Case("mistral, FP8 by row", "mistral", LLAMA_JSON, fp8=FP8_BY_ROW),
    Case("mixtral", "mixtral", LLAMA_JSON, {"num_local_experts": 11}),
    Case("mixtral, stacked", "mixtral", LLAMA_MODEL, {}, STACKED),
    Case("qwen2", "qwen2", QWEN_TOKENS, TIED, {}, torch.float16),
    Case("qwen2, yarn", "qwen2", QWEN_TOKENS, yarn()),
    Case("qwen2, yarn mscale", "qwen2", QWEN_TOKENS, yarn(mscale=2.0, mscale_all_dim=0.5)),
    Case("qwen2, yarn gain", "qwen2", QWEN_TOKENS, yarn(attention_factor=1.3)),
    Case("qwen3", "qwen3", QWEN_TOKENS, {"head_dim": 32}),
    Case("qwen3, FP8", "qwen3", QWEN_TOKENS, {"head_dim": 32}, fp8=FP8_BY_BLOCK),
    Case("qwen3moe", "qwen3_moe", QWEN_TOKENS, MOE | {"head_dim": 32}),
    Case("qwen3moe, stacked", "qwen3_moe", QWEN_TOKENS, MOE, STACKED, torch.bfloat16),
    Case("qwen3moe, FP8", "qwen3_moe", QWEN_TOKENS, MOE, fp8=FP8_BY_BLOCK),
    Case("gemma3", "gemma3_text", GEMMA_MODEL, GEMMA, {}, torch.bfloat16),
    Case(
        "gemma3, own scales",
        "gemma3_text",
        GEMMA_JSON,
        GEMMA | {"query_pre_attn_scalar": 64, "final_logit_softcapping": 3.0},
    ),
    Case("gemma3, no window", "gemma3_text", GEMMA_JSON, GEMMA | {"sliding_window_pattern": 1}),
    Case(
        "gemma3, 62 blocks", "gemma3_text", GEMMA_JSON, GEMMA | {"num_hidden_layers": 62, "query_pre_attn_scalar": 16}
    ),
    Case("gemma3, with vision", "gemma3", GEMMA_MODEL, GEMMA_LINEAR),
    Case("gemma3, with vision, new names", "gemma3", GEMMA_JSON, GEMMA, STACKED),
    Case("phi3", "phi3", PHI3_MODEL),
    Case("phi3, byte-level tokens", "phi3", PHI4_TOKENS),
    Case("phi3, FP8 by row", "phi3", PHI3_MODEL, fp8=FP8_BY_ROW),
    Case("phi3, long factors", "phi3", PHI3_MODEL, longrope(64, 8)),
    Case("phi3, short factors, partial", "phi3", PHI4_MINI_TOKENS, longrope(256, 6, partial_rotary_factor=0.75) | TIED),
]


def seeded_model(case: Case) -> Any:
    settings = SMALL | case.settings
    if case.family == "gemma3":
        vision = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}
        settings = {"text_config": settings, "vision_config": vision, "mm_tokens_per_image": 4}
    config = transformers.AutoConfig.for_model(case.family, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)

    # Fresh norms and biases are constant and fresh attention is flat, which would hide most mistakes.
    torch.manual_seed(1)
    for parameter in model.parameters():
        noise = torch.randn_like(parameter)
        parameter.copy_(parameter + 0.2 * noise if parameter.dim() == 1 else 0.12 * noise)
    return model


def narrow_to_fp8(folder: Path, scheme: Fp8Scheme) -> None:
    """Rewrites the blocks' matrices. transformers reads FP8 on a CPU, but writes it only on a GPU."""
    rows, columns = scheme.block
    tensors = safetensors.torch.load_file(folder / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        blocks = tensors[name].unflatten(1, (-1, columns or tensors[name].shape[1])).unflatten(0, (-1, rows))
        scales = blocks.abs().amax((1, 3), keepdim=True) / 448
        tensors[name] = (blocks / scales).to(torch.float8_e4m3fn).reshape_as(tensors[name])
        tensors[name + scheme.scale_ending] = scales.squeeze((1, 3))
    safetensors.torch.save_file(tensors, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] = scheme.config
    (folder / "config.json").write_text(json.dumps(config))


def save(case: Case, folder: Path) -> list[int]:
    """Returns the tokens of TEXT."""
    tokenizer = case.tokenizer(folder)
    tokenizer.save_pretrained(folder)
    seeded_model(case).to(case.dtype).save_pretrained(folder, **case.saving)
    if case.fp8:
        narrow_to_fp8(folder, case.fp8)
    return list(tokenizer.encode(TEXT))


def transformers_logits(folder: Path, tokens: list[int]) -> torch.Tensor:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    logits: torch.Tensor = model(torch.tensor([tokens])).logits[0]
    return logits


def run(*command: str | Path, folder: Path) -> str:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def llama_cpp_tokens(folder: Path) -> list[int]:
    return list(json.loads(run(PEER / "llama-tokenize", "-m", "F32.gguf", "-p", TEXT, "--ids", folder=folder)))


def read_result(name: str, folder: Path, build: Path) -> torch.Tensor:
    run(build / "bin/gguf-inspect", "tensor", "out.gguf", name, "--npy", f"{name}.npy", folder=folder)
    return torch.from_numpy(numpy.load(folder / f"{name}.npy"))


def llama_cpp_logits(folder: Path, build: Path) -> tuple[list[int], torch.Tensor]:
    """Also returns the tokens that they are for, since llama-results reads special tokens as plain text."""
    in_f32 = ["-fa", "off", "-ctk", "f32", "-ctv", "f32"]
    run(PEER / "llama-results", "-m", "F32.gguf", "-p", TEXT, "-c", "256", *in_f32, "-o", "out.gguf", folder=folder)
    tokens = read_result("tokens", folder, build).long().tolist()
    return tokens, read_result("logits", folder, build).reshape(-1, VOCABULARY)


def check(case: Case, build: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected_tokens = save(case, folder)
        run(build / "bin/quantize", folder, "--type", "F32", "-o", "F32.gguf", folder=folder)
        tokens = llama_cpp_tokens(folder)
        plain_tokens, logits = llama_cpp_logits(folder, build)
        expected = transformers_logits(folder, plain_tokens)
    difference = float((logits - expected).abs().max() / expected.std())
    passed = tokens == expected_tokens and difference < case.limit
    same = "equal" if tokens == expected_tokens else "DIFFER"
    print(f"| {case.name} | {len(tokens)}, {same} | {difference:.1e} | {'ok' if passed else 'FAILED'} |", flush=True)
    return passed


def store_logits(build: Path) -> None:
    lines = [f"# From transformers {transformers.__version__}, by scripts/check_logits.py --store."]
    with tempfile.TemporaryDirectory() as name:
        run(build / "tests/test_peer", "[save-checkpoints]", folder=Path(name))
        for folder in sorted(Path(name).iterdir()):
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
            tokens = tokenizer.encode((folder / "text").read_text()).ids
            logits = transformers_logits(folder, tokens)[-1, :12].tolist()
            lines.append(" ".join([folder.name] + [f"{logit:.5f}" for logit in logits]))
    STORED_LOGITS.write_text("\n".join(lines) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", nargs="?", default="", help="run only the cases whose names start with this")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--store", action="store_true", help="instead, rewrite the figures that tests/peer compares")
    options = parser.parse_args()
    build = options.build.resolve()

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    if options.store:
        store_logits(build)
        return 0
    cases = [case for case in CASES if case.name.startswith(options.prefix)]
    if not cases:
        parser.error(f"no case starts with {options.prefix}")
    print("| Case | Tokens | Largest difference | |\n|---|---|---:|---|")
    failures = sum(not check(case, build) for case in cases)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
