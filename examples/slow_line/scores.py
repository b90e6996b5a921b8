"""Runs scores.metal on the CPU. With --by-columns, the table is stored transposed."""

import sys
from pathlib import Path

import numpy as np

import ingot

ROWS, COLUMNS, ROUNDS = 4096, 250, 200


def main() -> None:
    by_columns = "--by-columns" in sys.argv
    random = np.random.default_rng(0)
    table = random.standard_normal((ROWS, COLUMNS), dtype=np.float32)
    weights = random.standard_normal(COLUMNS, dtype=np.float32)

    library = ingot.Library.from_file(
        Path(__file__).with_suffix(".metal"), defines=["BY_COLUMNS"] if by_columns else []
    )
    stream = ingot.Device.cpu().new_stream()
    scores = ingot.empty(stream, ROWS, ingot.float32)
    launch = ingot.Dispatch(threads=ROWS, threadgroup=256).buffer(0, scores)
    launch.buffer(1, ingot.array(stream, table.T.copy() if by_columns else table))
    launch.buffer(2, ingot.array(stream, weights))
    launch.bytes(3, np.uint32(ROWS).tobytes()).bytes(4, np.uint32(COLUMNS).tobytes())
    kernels = [library.function("score"), library.function("squash")]
    for _ in range(ROUNDS):
        for kernel in kernels:
            kernel.dispatch(stream, launch)

    expected = 1 / (1 + np.exp(-np.maximum(table, 0) @ weights))
    np.testing.assert_allclose(scores.numpy(), expected, atol=1e-4)
    print(f"{ROWS} scores are right")


if __name__ == "__main__":
    main()
