"""The SDK's headers beside metal-cpp, which is generated from Apple's."""

import re


def text_of(folder, pattern):
    return "\n".join(file.read_text() for file in sorted(folder.glob(pattern)))


def test_every_enumerator_has_apples_value(shell, root, metal_cpp):
    ours = text_of(root / "sdk/include/Metal", "*.h")
    theirs = set(re.findall(r"^\s+(\w+) = ", text_of(metal_cpp / "Metal", "*.hpp"), re.MULTILINE))
    bodies = re.findall(r"NS_(?:ENUM|OPTIONS)\(.*?\{(.*?)\}", ours, re.DOTALL)
    names = [name for body in bodies for name in re.findall(r"\bMTL(\w+)", body)]
    assert len(names) > 250
    assert set(names) <= theirs
    shell.write(
        "check.mm",
        "#include <Metal/Metal.h>\nint main() {"
        + "".join(f'printf("{name} %ld\\n", (long)MTL{name});' for name in names)
        + "}",
    )
    lines = shell("clang++ check.mm && ./a.out").stdout.splitlines()
    shell.write(
        "check.cpp",
        "#include <Metal/Metal.hpp>\n"
        + "".join("static_assert(MTL::{} == {});\n".format(*line.split()) for line in lines),
    )
    shell(f"clang++ -std=c++17 -fsyntax-only -I '{metal_cpp}' check.cpp")


def test_every_method_has_apples_selector(root, metal_cpp):
    theirs = set(re.findall(r'"([\w:]+)"\)', text_of(metal_cpp, "*/*.hpp")))
    ours = set()
    for method in re.findall(
        r"^\s*[-+] \(.*?;", text_of(root / "sdk/include/Metal", "*.h"), re.M | re.S
    ):
        while (bare := re.sub(r"\([^()]*\)", " ", method)) != method:
            method = bare
        ours.add("".join(re.findall(r"\w+:", method)) or re.findall(r"\w+", method)[0])
    assert len(ours) > 120
    assert ours - theirs == set()
