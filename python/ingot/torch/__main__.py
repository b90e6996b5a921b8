"""Runs an unchanged PyTorch program for Apple's GPUs, with its Metal kernels on Ingot."""

import argparse

from .._programs import run_program
from . import install


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ingot.torch", description=__doc__)
    run_program(parser, lambda given: install(device=given.device))


if __name__ == "__main__":
    main()
