"""Writes a fuzzer's first inputs: seeds.py NAME FOLDER."""

import io
import json
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def npy():
    inner = np.dtype([("a", ">u2"), ("b", "<f4", (2, 2))], align=True)
    for dtype in ["<f4", ">i8", ">c8", "V3", inner, [("é", inner, 3), ("z", "?")]]:
        for order, version in [("C", (1, 0)), ("F", (1, 0)), ("C", (2, 0)), ("F", (3, 0))]:
            file = io.BytesIO()
            np.lib.format.write_array(file, np.zeros((2, 3), dtype, order), version)
            yield file.getvalue()


def precompiled():
    # Short code leaves most mutations to the structure around it.
    argument = {"name": "y", "kind": 0, "index": 1, "element_bytes": 4, "alignment": 4}
    kernel = {"name": "k", "arguments": [argument], "constants": [3]}
    program = {
        "code": "x" * 16,
        "relocations": [{"offset": 8, "symbol": "sinf"}],
        "entry_offset": 4,
        "scratch_bytes": 128,
        "bindings": [{"argument": argument, "used": True, "offset": 56}],
        "argument_block_bytes": 64,
        "static_threadgroup_bytes": 16,
    }
    for architecture in range(2):
        stored = {"target": {"architecture": architecture, "inline_slots": []}, "program": program}
        function = {"kernel": kernel, "constants": [{"bits": [1]}], "programs": [stored]}
        yield cbor({"calling_convention": 1, "functions": [function]})
    source = {"path": "k.metal", "math": 2, "defines": ["A"], "includes": {"/a.h": ""}}
    constant = {"name": "c", "index": 3, "scalar": 5, "components": 2}
    yield cbor({"source": source, "constants": [constant], "kernels": [kernel]})


def cbor(value):
    def head(major, number):
        return bytes([major << 5 | number] if number < 24 else [major << 5 | 24, number])

    match value:
        case bool():
            return head(7, 20 + value)
        case int():
            return head(0, value)
        case str():
            return head(3, len(value)) + value.encode()
        case list():
            return head(4, len(value)) + b"".join(map(cbor, value))
    return head(5, len(value)) + b"".join(cbor(key) + cbor(item) for key, item in value.items())


def safetensors():
    metadata = {"format": "pt", "sizes": [1, -2.5, None, {"é": True}]}
    tensors = {
        "a": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]},
        "b": {"dtype": "F4", "shape": [3], "data_offsets": [24, 26]},
        "c": {"dtype": "BF16", "shape": [0, 2**40], "data_offsets": [26, 26]},
    }
    header = json.dumps({"__metadata__": metadata, **tensors}).encode()
    yield header
    yield len(header).to_bytes(8, "little") + header + bytes(26)
    shards = {"a": "1.safetensors", "b": "./more/2.safetensors"}
    yield json.dumps({"metadata": metadata, "weight_map": shards}).encode()


def suppressions():
    yield b"\xef\xbb\xbf# Known.\r\ndata_race: sum.metal:12 # why\r\n\r\n*:add<*>\n"
    yield b"out_of_bounds:k[a-z]?\rdata_race:*/s\\um.[![:digit:]]*\t#\nsame_value_stores:a#b"


def tokens():
    yield b"""#define NAMED(T) template [[host_name("k_" #T)]] [[kernel]] decltype(k<T>) k<T>;
        constant bool c [[function_constant(0)]];
        template <class T> kernel void k(coherent(device) device T* y [[buffer(0), maybe_unused]],
            uint i [[thread_position_in_grid]]) { thread const half& h = 1.5h + 0x1p2bf + 2bf; }
        NAMED(float) extern template void f<double>();"""
    yield b"""#pragma METAL fp math_mode(safe)
        namespace n { using namespace raytracing; struct V { float4 p [[position]]; }; }
        vertex V v(texture2d<float> t, sampler s) { int tensor = 0; return a.template f<V>(); }
        inline namespace m { extern "C" { void g(threadgroup ray r [[threadgroup(1)]]); } }"""
    for path in sorted((ROOT / "src/ops/kernels").iterdir()):
        yield path.read_bytes()


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(globals()[name]()):
        (folder / f"seed-{number}").write_bytes(seed)
