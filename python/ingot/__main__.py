"""The `ingot` command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "ingot"
    # Python ignores this signal, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["ingot", *sys.argv[1:]])


if __name__ == "__main__":
    main()
