import pytest

ARGUMENTS = "--in x=T --in gain=float32,scalar --out y=T --template T=float16 --template N=4"
BODY = "uint i = thread_position_in_grid.x;\ny[i] = T(twice(x[i]) * gain + N);\n"


@pytest.fixture
def ingot(ingot):
    ingot.write("k.body", "\ufeff" + BODY)
    ingot.write("k.h", '#include "twice.h"')
    ingot.write("include/twice.h", "inline float twice(float x) { return 2 * x; }")
    return ingot


def check(ingot, options="", status=0):
    return ingot(f"check-body k.body --header k.h -I include {ARGUMENTS} {options}", status).stderr


def test_a_good_body_prints_nothing_and_lists_its_files(ingot):
    assert check(ingot, "--embed k -o k.cpp --depfile k.d") == ""
    for name in ["k.body", "k.h", "include/twice.h"]:
        assert name in (ingot.folder / "k.d").read_text()


def test_an_error_is_at_the_bodys_own_line(ingot):
    ingot.write("k.body", BODY + "z[i] = 1;")
    assert "k.body:3:" in check(ingot, status=1)
    assert "k.body:3:" in check(ingot, "--in z=int32", status=1)
    assert check(ingot, "--in z=int32,in_place") == ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--in z=double", "'double' is neither"),
        ("--out z=N", "'N' is neither"),
        ("--in z=int32,sideways", "scalar, in_place or atomic"),
        ("--template M=1.5", "an integer"),
        ("-o k.cpp", "--embed"),
    ],
)
def test_wrong_usage(ingot, options, cause):
    assert cause in check(ingot, options, status=2)
