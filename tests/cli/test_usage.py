import re

import pytest

RUN = "run k.metal k --threadgroup 1"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "SUBCOMMAND"),
        ("frobnicate", "frobnicate"),
        ("devices surplus", "surplus"),
        ("check", "FILE.metal"),
        ("check k.metal --math sloppy", "fast, relaxed or safe"),
        ("kernels a.metal b.metal", "b.metal"),
        ("run k.metal --threads 1 --threadgroup 1", "KERNEL"),
        ("run k.metal k --threads 1", "--threadgroup"),
        (RUN, "exactly one of --threads and --threadgroups"),
        (f"{RUN} --threads 1 --threadgroups 1", "exactly one of --threads and --threadgroups"),
        (f"{RUN} --threads 1 --threads 2", "--threads"),
        (f"{RUN} --threads 1,2,3,4", "at most three"),
        (f"{RUN} --threads 8x8", "whole number, got '8x8'"),
        (f"{RUN} --threads 8,", "whole number, got ''"),
        (f"{RUN} --threads -1", "whole number"),
        (f"{RUN} --threads 1 --buffer x.npy", "expected I=FILE.npy"),
        (f"{RUN} --threads 1 --buffer first=x.npy", "whole number, got 'first'"),
        (f"{RUN} --threads 1 --buffer 0=x.npy --buffer 0=y.npy", "index 0 is given twice"),
        (f"{RUN} --threads 1 --threadgroup-memory 0=1k", "whole number, got '1k'"),
        (f"{RUN} --threads 1 --save 3=y.npy", "needs --buffer 3"),
        (f"{RUN} --threads 1 --constant gain", "expected INDEX_OR_NAME=VALUE"),
        (f"{RUN} --threads 1 --device tpu", "cpu, gpu or gpu:N"),
        (f"{RUN} --threads 1 --device gpu:first", "cpu, gpu or gpu:N"),
        (f"{RUN} --threads 1 --repeat 0", "at least 1"),
        (f"{RUN} --threads 1 --sanitize --device gpu", "runs on the CPU"),
        (f"{RUN} --threads 1 --findings f.json", "requires --sanitize"),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_cause(ingot, arguments, cause):
    result = ingot(arguments, status=2)
    assert cause in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("verb", "words"),
    [
        ("", ["devices", "check", "kernels", "run", "Exit status"]),
        ("check", ["-I DIR", "-D NAME[=VALUE]", "--math"]),
        ("kernels", ["-I DIR", "-D NAME[=VALUE]", "--math"]),
        ("run", ["--threads X[,Y[,Z]]", "--buffer I=FILE.npy", "--repeat N", "Example"]),
    ],
)
def test_help(ingot, verb, words):
    text = ingot(f"{verb} --help").stdout
    assert [word for word in words if word not in text] == []


def test_version(ingot):
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot("--version").stdout)
