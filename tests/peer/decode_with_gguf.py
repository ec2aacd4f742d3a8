"""Prints each tensor's name, its shape and the SHA-1 of its values in F32, as the Python gguf package decodes them."""

import hashlib
import sys

import gguf


def main(path: str) -> None:
    for tensor in gguf.GGUFReader(path).tensors:
        values = gguf.quants.dequantize(tensor.data, tensor.tensor_type)
        print(tensor.name, tensor.shape.tolist(), hashlib.sha1(values.data).hexdigest())


if __name__ == "__main__":
    main(sys.argv[1])
