"""Says how far two imatrix files differ. Usage: imatrix_gap.py GGUF_INSPECT OURS THEIRS."""

import array
import json
import subprocess
import sys
from pathlib import Path


def read_sums(inspector: str, path: str) -> dict[str, list[float]]:
    """Give each entry's sums of squares."""
    listing = json.loads(subprocess.check_output([inspector, path, "--tensors", "--json"]))
    data = Path(path).read_bytes()
    return {
        tensor["name"]: array.array("f", data[tensor["offset"] : tensor["offset"] + tensor["bytes"]]).tolist()
        for tensor in listing["tensors"]
        if tensor["name"].endswith(".in_sum2")
    }


def main() -> None:
    """Compare the entries that the second file has."""
    inspector, our_path, their_path = sys.argv[1:]
    ours, theirs = read_sums(inspector, our_path), read_sums(inspector, their_path)
    entries = [list(zip(ours[name], values, strict=True)) for name, values in theirs.items()]
    worst_entry = max(sum(abs(a - b) for a, b in entry) / sum(b for _, b in entry) for entry in entries)
    gaps = sorted(abs(a / b - 1) for entry in entries for a, b in entry if b)
    print(
        f"The imatrix differs by {worst_entry:.3%} in the worst entry. Of its {len(gaps)} values, "
        f"99.9% are within {gaps[len(gaps) * 999 // 1000]:.3%}, and all within {gaps[-1]:.3%}."
    )


if __name__ == "__main__":
    main()
