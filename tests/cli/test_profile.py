"""Traces, source lines for profilers, and `ingot explain`."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest

SOURCE = """\
#include <metal_stdlib>
using namespace metal;
kernel void pick(device int* y, device const int* x, uint i [[thread_position_in_grid]]) {
  int first = x[i];
  int picked = x[first];
  for (int k = 0; k < picked; ++k)
    y[i] += x[k] * k;
}
kernel void product(device half* y, device const half* x, uint i [[thread_position_in_grid]]) {
  simdgroup_half8x8 a, b;
  simdgroup_load(a, x);
  simdgroup_multiply(b, a, a);
  simdgroup_store(b, y);
  half table[64];
  for (int k = 0; k < 64; ++k) table[k] = x[k] * x[i];
  y[64 + i] = table[uint(x[i]) % 64];
}
"""
LAUNCH = "k.metal pick --threads 64 --threadgroup 32 --buffer 0=x.npy --buffer 1=x.npy"


@pytest.fixture(autouse=True)
def files(ingot):
    ingot.write("k.metal", SOURCE)
    ingot.save("x.npy", np.arange(64, dtype=np.int32))
    ingot.environment.pop("INGOT_SANITIZE", None)


def notes_by_line(text):
    blocks = re.findall(r"k\.metal:(\d+):.*\n((?: {6}.*\n)+)", text)
    return {int(line): notes for line, notes in blocks}


def test_a_profile_has_every_launch_and_the_table_agrees(ingot, device):
    ingot.environment |= {"INGOT_PROFILE": "trace.json", "INGOT_CACHE_MIB": "0"}
    table = ingot(f"run {LAUNCH} --repeat 300 --device {device}").stderr
    events = json.loads((ingot.folder / "trace.json").read_text())
    spans = [event for event in events if event.get("cat") == "device" and event["name"] == "pick"]
    assert len(spans) == 301
    assert [span["ts"] for span in spans] == sorted(span["ts"] for span in spans)
    compiling = sum(event["dur"] for event in events if event.get("cat") == "compiler")
    calls, running, compiled = re.search(r"(\d+) +(\S+) +(\S+) +pick", table).groups()
    assert int(calls) == 301
    assert float(running) == pytest.approx(sum(span["dur"] for span in spans) / 1000, abs=0.002)
    assert 0 < float(compiled) <= compiling / 1000 + 0.1


def test_a_profile_that_cannot_be_written_is_an_error(ingot):
    ingot.environment["INGOT_PROFILE"] = "none/trace.json"
    assert "none/trace.json" in ingot(f"run {LAUNCH}", status=1).stderr


def test_perf_is_told_the_name_and_the_lines(ingot):
    ingot.environment |= {"INGOT_LINES": "1", "INGOT_PROFILE": "%p.json"}
    ingot(f"run {LAUNCH} --device cpu --save 0=y.npy")
    assert ingot.load("y.npy").tolist() == [n + sum(k * k for k in range(n)) for n in range(64)]
    process = next(ingot.folder.glob("*.json")).stem
    names, dump = Path(f"/tmp/perf-{process}.map"), Path(f"/tmp/jit-{process}.dump")
    (start, size, name), records = names.read_text().split(), dump.read_bytes()
    names.unlink()
    dump.unlink()
    assert name == "pick"
    path = re.escape(bytes(ingot.folder / "k.metal"))
    entries = re.findall(b"(.{12})\0{4}" + path + b"\0", records, re.DOTALL)
    addresses, lines = zip(*(struct.unpack("<QI", entry) for entry in entries), strict=True)
    assert {5, 7} <= set(lines) <= set(range(3, 9))
    assert all(0 <= address - int(start, 16) < int(size, 16) for address in addresses)


def test_explain_names_gathers_and_masked_loops(ingot):
    notes = notes_by_line(ingot("explain k.metal --kernel pick").stdout)
    assert sorted(notes) == [5, 6]
    assert "gather" in notes[5]
    assert "masked loop" in notes[6]


@pytest.mark.parametrize(("target", "cores"), [("sm_90", "tensor"), ("sm_70", "ordinary")])
def test_explain_says_where_a_product_runs_and_what_left_the_registers(ingot, target, cores):
    notes = notes_by_line(ingot(f"explain k.metal --kernel product --target {target}").stdout)
    assert f"on {cores} cores" in notes[12]
    assert "not in registers" in notes[16]
