import json

import numpy as np
import pytest

SOURCE = """\
kernel void shift(device const int* x, device int* y, uint i [[thread_position_in_grid]]) {
  y[i] = x[i + 1];  // "caf\u00e9" \\ {}
}
kernel void flag(device const int* x, device int* y) { y[0] = 1; }
kernel void copy(device const int* x, device int* y, uint i [[thread_position_in_grid]]) {
  y[i] = x[i];
}
"""
LAUNCH = "--threads 40 --threadgroup 32 --buffer 0=x.npy --buffer 1=x.npy --save 1=y.npy"


@pytest.fixture(autouse=True)
def files(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.save("x.npy", np.arange(1, 41, dtype=np.int32))
    ingot.environment.pop("INGOT_SANITIZE", None)


def findings_in(path):
    return json.loads(path.read_text())["findings"]


def test_an_error_exits_with_3_and_the_outputs_are_still_saved(ingot):
    result = ingot(f"run k.metal shift {LAUNCH} --sanitize", status=3)
    assert result.stderr.splitlines() == [
        "k.metal:2:10: error: out of bounds: load outside 'x' (device memory, buffer 0, 160 bytes)",
        "  load of 4 bytes at offset 160 by thread (39, 0, 0): threadgroup (1, 0, 0), "
        "SIMD-group 0, lane 7",
        "    at k.metal:2:10 in shift",
        "      " + SOURCE.splitlines()[1].strip(),
        "  in kernel 'shift', 1 time",
    ]
    assert ingot.load("y.npy").tolist() == [*range(2, 41), 0]


def test_a_warning_leaves_the_status_0(ingot):
    result = ingot(f"run k.metal flag {LAUNCH} --sanitize")
    assert "k.metal:4:61: warning: same value stores" in result.stderr


def test_a_clean_kernel_prints_nothing_and_writes_an_empty_list(ingot):
    assert ingot(f"run k.metal copy {LAUNCH} --sanitize --findings f.json").stderr == ""
    assert findings_in(ingot.folder / "f.json") == []


def test_json_has_every_field(ingot):
    ingot(f"run k.metal shift {LAUNCH} --sanitize --findings f.json", status=3)
    frame = {"function": "shift", "file": "k.metal", "line": 2, "column": 10}
    assert findings_in(ingot.folder / "f.json") == [
        {
            "kind": "out_of_bounds",
            "severity": "error",
            "kernel": "shift",
            "variable": {"name": "x", "space": "device", "size": 160, "index": 0},
            "access": {
                "kind": "load",
                "offset": 160,
                "size": 4,
                "alignment": 4,
                "thread": [39, 0, 0],
                "threadgroup": [1, 0, 0],
                "thread_index": 7,
                "stack": [{**frame, "text": SOURCE.splitlines()[1]}],
                "texel": None,
            },
            "other": None,
            "bad_index": None,
            "detail": "",
            "count": 1,
        }
    ]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("latin-1", "\r")])
def test_a_source_saved_another_way_gives_the_same_place(ingot, encoding, newline):
    (ingot.folder / "k.metal").write_text(SOURCE, encoding=encoding, newline=newline)
    options = {"status": 3, "errors": "replace"}
    ingot(f"run k.metal shift {LAUNCH} --sanitize --findings f.json", **options)
    (frame,) = findings_in(ingot.folder / "f.json")[0]["access"]["stack"]
    assert frame["line"] == 2
    assert frame["text"].startswith("  y[i] = x[i + 1];")
    assert frame["text"].endswith("{}")


def test_suppressions_clear_the_status(ingot):
    ingot.write("known.txt", "out_of_bounds:k.metal:2\n")
    assert ingot(f"run k.metal shift {LAUNCH} --sanitize --suppressions known.txt").stderr == ""


def test_repeating_reports_once(ingot):
    result = ingot(f"run k.metal shift {LAUNCH} --sanitize --repeat 3", status=3)
    assert result.stderr.count("error:") == 1
    assert result.stdout.startswith("median")


def test_a_precompiled_library_is_checked_from_its_source(ingot):
    ingot("compile k.metal -o k.ingotlib")
    (ingot.folder / "k.metal").unlink()
    assert "y[i] = x[i + 1];" in ingot(f"run k.ingotlib shift {LAUNCH} --sanitize", status=3).stderr


def test_the_environment_checks_a_program_that_did_not_ask(ingot):
    ingot.environment |= {"INGOT_SANITIZE": "1", "INGOT_SANITIZE_JSON": "found-%p.json"}
    result = ingot(f"run k.metal shift {LAUNCH} --repeat 3", status=3)
    assert result.stderr.count("out of bounds") == 1
    assert result.stderr.endswith("the sanitizer found 1 error\n")
    assert result.stdout.startswith("median")
    (path,) = ingot.folder.glob("found-[0-9]*.json")
    assert [finding["count"] for finding in findings_in(path)] == [4]

    assert "warning" in ingot(f"run k.metal flag {LAUNCH}").stderr
    ingot.environment["INGOT_SANITIZE_SUPPRESSIONS"] = "known.txt"
    assert "known.txt" in ingot(f"run k.metal shift {LAUNCH}", status=1).stderr
    ingot.write("known.txt", "*:shift\n")
    assert ingot(f"run k.metal shift {LAUNCH}").stderr == ""
