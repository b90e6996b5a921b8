"""Runs an unchanged MLX program with its Metal kernels on Ingot."""

import argparse
import runpy
import sys
from pathlib import Path

from ..errors import Error
from . import install


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ingot.mlx", description=__doc__)
    parser.add_argument(
        "--claim-metal", action="store_true", help="tell libraries that Metal is available"
    )
    parser.add_argument("--device", help="where kernels run: cpu, gpu or gpu:N")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.is_module and not Path(options.program).exists():
        parser.error(f"there is no file {options.program}")
    try:
        install(claim_metal=options.claim_metal, device=options.device)
    except (Error, ImportError) as error:
        parser.error(str(error))

    sys.argv = [options.program, *options.arguments]
    if options.is_module:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(options.program).resolve().parent)
        runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()
