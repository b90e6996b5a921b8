"""Compiles a Linux build's sources for an Apple M1, against macOS's headers, and makes no code.

The `ziglang` package carries those headers and libc++'s. Errors that need no Mac to be found show
this way: a missing function, or `uint64_t` being `unsigned long long`.
"""

import argparse
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PORTABLE_HEADERS = (
    *("CL", "CLI", "benchmark", "fmt", "gmock", "gtest", "nlohmann", "oneapi", "tbb", "xxhash.h"),
    *("dlpack", "png.h", "pngconf.h", "pnglibconf.h"),
)
"""The other libraries that Ingot includes. The rest of the system's headers stay out of sight."""
LINUX_ONLY = re.compile(r"/site-packages/|/tests/(cuda|metal)/|/(src|tests|bench)/sdk/")
"""What a Mac does not build: nanobind's own sources, and the stand-ins for drivers and Metal."""
LIBCXX_CONFIGURATION = {
    "ABI_VERSION": "1",
    "ABI_NAMESPACE": "__1",
    "HARDENING_MODE": "_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT": "_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "PSTL_BACKEND_SERIAL": "1",
    "HAS_MUSL_LIBC": "0",
    "HAS_TIME_ZONE_DATABASE": "0",
} | dict.fromkeys(
    (
        *("HAS_FILESYSTEM", "HAS_LOCALIZATION", "HAS_MONOTONIC_CLOCK", "HAS_RANDOM_DEVICE"),
        *("HAS_TERMINAL", "HAS_THREADS", "HAS_UNICODE", "HAS_WIDE_CHARACTERS"),
        "HAS_VENDOR_AVAILABILITY_ANNOTATIONS",
    ),
    "1",
)
"""What a build of libc++ would write into `__config_site`."""


def system_roots() -> list[Path]:
    prefixes = [*os.environ.get("CMAKE_PREFIX_PATH", "").split(":"), "/usr"]
    return [Path(prefix, "include") for prefix in prefixes if prefix]


def link_portable_headers(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in (*PORTABLE_HEADERS, "clang", "clang-c", "llvm", "llvm-c"):
        if found := next((root / name for root in system_roots() if (root / name).exists()), None):
            (folder / name).symlink_to(found)


def target_options(build: Path) -> list[str]:
    zig = importlib.util.find_spec("ziglang")
    if zig is None or zig.origin is None:
        raise SystemExit("The ziglang package is missing; ./dev check-macos installs it")
    library = Path(zig.origin).parent / "lib"
    link_portable_headers(portable := build / "macos-headers")
    folders = ("libcxx/include", "libcxxabi/include", "libc/include/any-darwin-any")
    return [
        *("--target=arm64-apple-macosx15.0", "-fsyntax-only", "-nostdlibinc", "-nostdinc++"),
        # This libc++ lets Clang's <float.h> be read only once, and <math.h> asks it for less.
        *(f"-D{name}=__{name}__" for name in ("FLT_MAX", "DBL_MAX")),
        *(f"-D_LIBCPP_{name}={value}" for name, value in LIBCXX_CONFIGURATION.items()),
        *(f"-isystem{library / folder}" for folder in folders[:2]),
        *(f"-idirafter{folder}" for folder in (library / folders[2], portable)),
    ]


def is_linux_only(entry: dict[str, str]) -> bool:
    """By its source or by its object file, since the stand-ins share some sources with the rest."""
    words = shlex.split(entry["command"])
    return bool(LINUX_ONLY.search(f"{entry['file']} /{words[words.index('-o') + 1]}"))


def command_for(entry: dict[str, str], options: list[str]) -> list[str]:
    source = entry["file"].replace("platform/linux.cpp", "platform/macos.cpp")
    words = iter(shlex.split(entry["command"]))
    kept = []
    for word in words:
        if word == "-isystem":
            folder = next(words)
            kept += [] if Path(folder) in system_roots() else [word, folder]
        elif re.match("-[DIW]|-std=|-f(no-)?(rtti|exceptions)", word):
            kept.append(word)
    compiler = shutil.which("clang++-22") or "clang++"
    return ["ccache", compiler, *options, *kept, "-Werror", "-Qunused-arguments", "-c", source]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("--only", default="", help="a pattern for the files' paths")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    options = target_options(build)
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not is_linux_only(entry) and re.search(arguments.only, entry["file"])
    ]

    def compile_one(entry: dict[str, str]) -> bool:
        command = command_for(entry, options)
        result = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True)
        print(result.stderr, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(not passed for passed in pool.map(compile_one, entries))
    print(f"{len(entries) - failures} of {len(entries)} translation units compile for macOS")
    raise SystemExit(1 if failures or not entries else 0)


if __name__ == "__main__":
    main()
