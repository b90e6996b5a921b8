"""The ways to build a whole program, and what the environment then chooses for it."""

import re
import shutil

import pytest

SCALE = "kernel void scale(device int* x, uint i [[thread_position_in_grid]]) { x[i] *= 3; }"


def test_the_commands_of_the_readme_build_and_run_the_example(shell, root):
    shutil.copytree(root / "examples/metal_program", shell.folder / "examples/metal_program")
    blocks = re.findall(r"```sh\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    (commands,) = (block for block in blocks if "ingot sdk" in block)
    clang = shutil.which("clang-22") or shutil.which("clang")
    result = shell(f'set -e; clang() {{ {clang} "$@"; }}\n{commands}', with_tools=False)
    assert result.stdout == "1 4 9 16\n" * commands.count("./square")


@pytest.mark.parametrize("counting", ["-fobjc-arc", "-fno-objc-arc -O2"])
def test_a_macs_own_command_builds_it(shell, root, counting):
    shutil.copy(root / "examples/metal_program/main.m", shell.folder)
    shell(f"xcrun clang {counting} -Wall -Werror main.m -framework Metal -framework Foundation")
    assert shell("./a.out").stdout == "1 4 9 16\n"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_cmake_project_finds_frameworks_and_embeds_a_library(shell, generator):
    if generator != "Ninja" and not shutil.which("make"):
        pytest.skip("there is no make")
    shell.write("k.metal", SCALE)
    shell.write(
        "embed.s",
        '.section __DATA,__kernels\n.globl _first\n_first:\n.incbin "k.metallib"\n'
        ".globl _last\n_last:\n",
    )
    shell.write(
        "main.m",
        """
        #import <Metal/Metal.h>
        extern const char first[], last[];
        int main(void) {
          dispatch_data_t data = dispatch_data_create(first, last - first, NULL, ^{});
          id<MTLDevice> device = MTLCreateSystemDefaultDevice();
          id<MTLLibrary> library = [device newLibraryWithData:data error:nil];
          puts(library.functionNames[0].UTF8String);
        }""",
    )
    shell.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(embedding C ASM)
        find_library(METAL Metal REQUIRED)
        execute_process(COMMAND xcrun --show-sdk-version COMMAND_ERROR_IS_FATAL ANY)
        add_custom_command(OUTPUT k.metallib COMMAND
          xcrun metal -c ${PROJECT_SOURCE_DIR}/k.metal -o - | xcrun metallib - -o k.metallib)
        set_property(SOURCE embed.s PROPERTY OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/k.metallib)
        add_executable(main main.m embed.s)
        target_link_libraries(main ${METAL} "-framework Foundation")""",
    )
    configure = f'cmake -B build -G "{generator}" --toolchain "$(ingot sdk --cmake)"'
    shell(f"{configure} && cmake --build build", with_tools=False)
    assert shell("build/main").stdout == "scale\n"


def test_the_environment_picks_the_device_the_family_and_the_sanitizer(shell, loader):
    shell.write("k.metal", SCALE)
    shell(f"metal k.metal && cp {loader} load")
    assert shell("INGOT_DEVICE=cpu ./load 4").stdout == "3 6 9 12 on applegpu_g15s\n"
    assert shell("INGOT_METAL_FAMILY=apple10 ./load 3").stdout == "3 6 9 4 on applegpu_g17s\n"
    assert "expected apple7" in shell("INGOT_METAL_FAMILY=m1 ./load 4", status=2).stderr
    assert "names no device" in shell("INGOT_DEVICE=tpu ./load 4", status=2).stderr
    assert shell("INGOT_SANITIZE=1 ./load 4").stderr == ""
    assert "k.metal:1:" in shell("INGOT_SANITIZE=1 ./load 5", status=3).stderr


@pytest.mark.parametrize("options", ["", "--cmake --libs"])
def test_wrong_usage(shell, options):
    assert "ingot: error:" in shell(f"ingot sdk {options}", status=2).stderr
