"""What `ingot.mlx` and `ingot.torch` share: undoing their patches, and starting a program."""

import argparse
import contextlib
import runpy
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .errors import Error


class Patches(contextlib.ExitStack):
    """Changes to other modules, which `close` undoes."""

    def replace(self, owner: object, name: str, value: object) -> None:
        """Sets an attribute, which may be new."""
        if name in vars(owner):
            self.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, value)

    @contextlib.contextmanager
    def undone_at_exit(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.close()


def run_program(
    parser: argparse.ArgumentParser, install: Callable[[argparse.Namespace], object]
) -> None:
    """Adds the arguments that `python` itself takes, and runs the program after `install`."""
    parser.add_argument("--device", help="where kernels run: cpu, gpu or gpu:N")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.is_module and not Path(options.program).exists():
        parser.error(f"there is no file {options.program}")
    try:
        install(options)
    except (Error, ImportError) as error:
        parser.error(str(error))

    sys.argv = [options.program, *options.arguments]
    if options.is_module:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(options.program).resolve().parent)
        runpy.run_path(options.program, run_name="__main__")
