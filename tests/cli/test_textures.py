"""`--texture` and `--save-texture`, on PNG files that are put together here byte by byte."""

import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

SOURCE = """
#include <metal_stdlib>
using namespace metal;
#define AT uint2 p [[thread_position_in_grid]]
kernel void copy(texture2d<float> in, texture2d<float, access::write> out, AT) {
  out.write(in.read(p), p);
}
kernel void count(texture2d<uint, access::read_write> both, AT) { both.write(both.read(p) + 1, p); }
kernel void look(texture2d<float> in, texture2d<float, access::write> out, sampler how, AT) {
  out.write(in.sample(how, float2(1, 0.5)), p);
}
kernel void corner(tensor<device float, dextents<int, 2>> t) { t[t.get_extent(0) - 1, 0] = 7; }
"""
WIDTH, HEIGHT = 11, 9
COPY = f"run k.metal copy --threads {WIDTH},{HEIGHT} --threadgroup 8,8"
# The first column and row of each pass of an interlaced picture, and its steps.
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}


@pytest.fixture(autouse=True)
def source(ingot):
    ingot.write("k.metal", SOURCE)


def chunk(name, data=b""):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(samples, kind, depth, interlaced=False, extra=b"", size=(WIDTH, HEIGHT)):
    rows = b""
    for x, y, across, down in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[y::down, x::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            rows += b"\0" + np.packbits(bits).tobytes()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, depth, kind, 0, 0, interlaced))
    return (
        b"\x89PNG\r\n\x1a\n" + header + extra + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND")
    )


def random_samples(kind, depth):
    return np.random.default_rng(5).integers(0, 2**depth, (HEIGHT, WIDTH, CHANNELS[kind]))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("kind", "depth"),
    [(GREY, 1), (GREY, 8), (GREY, 16), (GREY_ALPHA, 8), (RGB, 8), (RGBA, 16), (PALETTE, 4)],
)
def test_every_kind_of_png_becomes_rgba(ingot, kind, depth, interlaced):
    samples, extra = random_samples(kind, depth), chunk(b"gAMA", struct.pack(">I", 100000))
    shares = np.concatenate([samples / (2**depth - 1), np.ones((HEIGHT, WIDTH, 1))], axis=2)
    if kind == PALETTE:
        colors = np.arange(64, dtype=np.uint8).reshape(16, 4) * 4
        extra += chunk(b"PLTE", colors[:, :3].tobytes()) + chunk(b"tRNS", colors[:, 3].tobytes())
        expected = colors[samples[..., 0]] / 255
    else:
        expected = shares[..., [0, 0, 0, 1] if kind in (GREY, GREY_ALPHA) else [0, 1, 2, 3]]
    (ingot.folder / "in.PNG").write_bytes(png(samples, kind, depth, interlaced, extra))
    ingot(f"{COPY} --texture 0=in.PNG --save-texture 1=out.npy")
    np.testing.assert_allclose(ingot.load("out.npy"), expected, atol=1e-6)


def test_a_saved_png_opens_elsewhere(ingot, device):
    image = pytest.importorskip("PIL.Image")
    samples = np.uint8(random_samples(RGB, 8))
    ingot.save("in.npy", samples)
    ingot(f"{COPY} --texture 0=in.npy --save-texture 1=out.png --device {device}")
    with image.open(ingot.folder / "out.png") as saved:
        np.testing.assert_array_equal(saved, np.dstack([samples, np.full((HEIGHT, WIDTH), 255)]))
    ingot.save("grey.npy", np.zeros((HEIGHT, WIDTH), np.float32))
    ingot(f"{COPY} --texture 0=in.npy --texture 1=grey.npy --save-texture 1=out.png")
    with image.open(ingot.folder / "out.png") as saved:
        np.testing.assert_array_equal(saved, np.uint16(samples[..., 0]) * 257)


def test_an_integer_texture_keeps_its_files_shape(ingot):
    samples = np.uint16(random_samples(RGB, 8))
    ingot.save("in.npy", samples)
    ingot(f"{COPY.replace('copy', 'count')} --texture 0=in.npy --save-texture 0=out.npy")
    np.testing.assert_array_equal(ingot.load("out.npy"), samples + 1, strict=True)


def test_samplers(ingot):
    ingot.save("in.npy", np.float32([[2, 4]]))
    look = (
        "run k.metal look --threads 1 --threadgroup 1 --texture 0=in.npy --save-texture 1=out.npy"
    )
    for words, expected in (("", 4), ("linear,repeat", 3), ("linear,clamp_to_zero", 2)):
        ingot(f"{look} {words and '--sampler 0=' + words}")
        assert ingot.load("out.npy")[0, 0, 0] == expected
    assert "'smooth'" in ingot(f"{look} --sampler 0=smooth", status=2).stderr


GOOD = png(random_samples(RGB, 8), RGB, 8)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (GOOD[:-40], "truncated"),
        (b"", "truncated"),
        (GOOD[:20] + b"\1" + GOOD[21:], "CRC error"),
        (GOOD.replace(b"\r\n", b"\n"), "ASCII conversion"),
        (b"\xff\xd8\xff\xe0" + GOOD, "Not a PNG"),
        (png(random_samples(RGB, 8), RGB, 8, size=(WIDTH, 40)), "Not enough image data"),
        (png(random_samples(RGB, 8), RGB, 8, size=(20000, 20000)), "limit of 16384"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_png_names_the_cause(ingot, data, cause):
    (ingot.folder / "in.png").write_bytes(data)
    message = ingot(f"{COPY} --texture 0=in.png --save-texture 1=out.png", status=1).stderr
    assert "in.png" in message
    assert cause in message
    assert not (ingot.folder / "out.png").exists()


def test_a_file_that_fits_no_format_is_named(ingot):
    ingot.save("in.npy", np.zeros((2, 2)))
    assert "in.npy" in ingot(f"{COPY} --texture 0=in.npy --save-texture 1=o.png", status=1).stderr


def test_a_tensor_takes_its_shape_from_the_file(ingot):
    ingot.save("t.npy", np.zeros((2, 3), np.float32))
    corner = "run k.metal corner --threads 1 --threadgroup 1 --buffer 0=t.npy --save 0=out.npy"
    ingot(corner)
    assert ingot.load("out.npy").tolist() == [[0, 0, 7], [0, 0, 0]]
    assert "version 3.2 lacks" in ingot(f"{corner} --language 3.2", status=1).stderr


def test_the_manual_shows_what_its_example_makes(ingot):
    root = Path(__file__).parents[2]
    shutil.copytree(root / "examples/picture", ingot.folder, dirs_exist_ok=True)

    def pixels(name):
        size = "--threads 320,200 --threadgroup 16,16"
        ingot(f"run k.metal copy {size} --texture 0={name}.png --save-texture 1=out.npy")
        return ingot.load("out.npy")[..., :3]

    shown = [pixels("before"), pixels("after")]
    commands = (root / "docs/textures.md").read_text().split("```")[1].replace("\\\n", "")
    for command in commands.split("\ningot ")[1:]:
        ingot(command)
    before, after = pixels("before"), pixels("after")
    np.testing.assert_allclose([before, after], shown, atol=5 / 255)
    framed = np.pad(before, ((1, 1), (1, 1), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(framed, (3, 3), (0, 1))
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    change = np.hypot((windows * sobel).sum((3, 4)), (windows * sobel.T).sum((3, 4)))
    np.testing.assert_allclose(after, change.clip(0, 1), atol=0.51 / 255)
