"""Runs an unchanged MLX program with its Metal kernels on Ingot."""

import argparse

from .._programs import run_program
from . import install


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ingot.mlx", description=__doc__)
    parser.add_argument(
        "--claim-metal", action="store_true", help="tell libraries that Metal is available"
    )
    run_program(parser, lambda given: install(claim_metal=given.claim_metal, device=given.device))


if __name__ == "__main__":
    main()
