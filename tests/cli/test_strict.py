from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "src/ops/kernels"
HEAD = "#include <metal_stdlib>\nusing namespace metal;\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('kernel void k() { printf("%d", 1); }', "'printf' is an extension"),
        ("namespace inner = __ingot;", "'__ingot' is an extension"),
        ("void f(float& x) {}", "needs an address space"),
        ("void f(thread int* a, const array<int, 2>* b) {}", "needs an address space"),
        ("float f(int (&x)[2]) { return x[0]; }", "needs an address space"),
        ("int f(float x) { return *(int*)&x; }", "needs an address space"),
        ("kernel void k(device bfloat* x) { *x = x[1] * 2.0f; }", "bfloat only in a cast"),
        (
            "template <class T> void f(device T* x) { *x = 0.5f; } "
            "kernel void k(device bfloat* x) { f(x); }",
            "bfloat only in a cast",
        ),
        ("struct S { int a; }; int f(S s) { return as_type<int>(s); }", "only scalars and vectors"),
        ("long f(long x) { return simd_shuffle_xor(x, 1); }", "no 64-bit integers"),
        ("struct S { simdgroup_half8x8 a[2]; }; constant int n = sizeof(S);", "all 64 elements"),
        ("void f(simdgroup_float8x8 m) { m.thread_elements() = float2(1); }", "no vector of 2"),
        ("void f(simdgroup_float8x8 m) { float2 v = m.thread_elements(); }", "no vector of 2"),
        ("template <auto N> struct S {};", "before C++17"),
        ("template <class T> struct S { S(T) {} }; void f() { S s(1); }", "before C++17"),
    ],
)
def test_an_extension_is_an_error_only_when_strict(ingot, source, message):
    ingot.write("k.metal", HEAD + source)
    ingot("check k.metal")
    language = "3.2" if "C++17" in message else "4.0"
    errors = ingot(f"check --strict k.metal --language {language}", status=1).stderr
    assert "k.metal:3:" in errors
    assert message in errors


def test_portable_spellings_pass(ingot):
    ingot.write(
        "k.metal",
        HEAD
        + """
        #define OWN thread const
        struct Pair { int a, b; thread Pair& same() thread { return *this; } };
        int sum(OWN array<vec<int, 2>, 2>& x, thread int (&y)[2], Pair thread* p) {
          auto& first = x[0];
          if constexpr (sizeof(int) == 4) return first.x + y[0] + *(thread int*)p;
        }
        kernel void k(device bfloat* x, constant float& gain) { *x = bfloat(x[1] * gain); }""",
    )
    assert ingot("check --strict k.metal").stderr == ""


def test_the_built_in_kernels_are_strict(ingot):
    """The tests of the Metal back end check their instantiations."""
    files = sorted(KERNELS.glob("*.metal"))
    assert len(files) > 10
    ingot("check --strict " + " ".join(f"'{file}'" for file in files))
