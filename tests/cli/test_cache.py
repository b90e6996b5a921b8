"""The disk cache, seen from outside: a script in the compiler's place counts its runs."""

import os
import resource
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

SOURCE = """
#include <value.h>
constant int kOffset [[function_constant(0)]];
kernel void k(device int* y) {
  y[0] = VALUE + kOffset;
#ifdef __FAST_MATH__
  y[0] += 1000;
#endif
}
"""


class Project:
    def __init__(self, ingot, compiler):
        self.ingot = ingot
        self.cache = ingot.folder / "cache"
        self.log = ingot.folder / "runs"
        self.compiler = ingot.folder / "tree/libexec/ingot/counting-compiler"
        ingot.write(self.compiler, f'#!/bin/sh\necho >> "{self.log}"\nexec "{compiler}"\n')
        self.compiler.chmod(0o700)
        ingot.environment |= {
            "INGOT_CACHE_DIR": str(self.cache),
            "INGOT_COMPILER": str(self.compiler),
        }
        ingot.write("k.metal", SOURCE)
        ingot.write("second/value.h", "#define VALUE 1")
        ingot.save("y.npy", np.zeros(1, np.int32))

    def value(self, options="--math safe", device="cpu", output="out.npy"):
        self.ingot(
            "run k.metal k --threads 1 --threadgroup 1 -I first -I second --buffer 0=y.npy "
            f"--constant 0=0 --save 0={output} --device {device} {options}"
        )
        return self.ingot.load(output)[0]

    def runs(self):
        """How often the compiler started since the last call."""
        count = len(self.log.read_text()) if self.log.exists() else 0
        self.log.unlink(missing_ok=True)
        return count

    def entries(self):
        return [path for path in self.cache.rglob("*") if path.is_file() and path.name != "tally"]


@pytest.fixture
def project(ingot, compiler):
    return Project(ingot, compiler)


@pytest.fixture
def warm(project):
    assert project.value() == 1
    assert project.runs() > 0
    return project


def test_a_warm_cache_starts_no_compiler_and_needs_none(project, device):
    assert project.value(device=device) == 1
    assert project.runs() > 0
    assert project.value(device=device) == 1
    assert project.runs() == 0
    project.compiler.unlink()
    assert project.value(device=device) == 1


def test_options_are_part_of_the_key(warm):
    assert warm.value("--math fast") == 1001
    assert warm.value("--math safe --constant 0=5") == 6
    warm.ingot.write("second/value.h", "")
    assert warm.value("--math safe -D VALUE=7") == 7
    assert warm.value("--math safe -D VALUE=8") == 8


def test_an_edit_is_noticed_even_with_the_same_size_and_time(warm):
    header = warm.ingot.folder / "second/value.h"
    before = header.stat()
    header.write_text("#define VALUE 2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert warm.value() == 2
    warm.ingot.write("k.metal", SOURCE.replace("VALUE +", "-VALUE +"))
    assert warm.value() == -2


def test_a_header_that_now_shadows_another_is_noticed(warm):
    warm.ingot.write("first/value.h", "#define VALUE 3")
    assert warm.value() == 3
    (warm.ingot.folder / "first/value.h").unlink()
    assert warm.value() == 1


@pytest.mark.parametrize(
    "probe",
    [
        '__has_include("sub/extra.h")',
        "__has_include(EXTRA)",
        "HAS(<sub/extra.h>)",
        '__has_include /* optional */ ("sub/extra.h")',
        'JOIN(__has_, include)("sub/extra.h")',
    ],
)
def test_a_header_that_was_probed_for_is_noticed(project, probe):
    project.ingot.write(
        "second/value.h",
        '#define EXTRA "sub/extra.h"\n#define HAS __has_include\n#define JOIN(a, b) a##b\n'
        f"#if {probe}\n#define VALUE 4\n#else\n#define VALUE 1\n#endif",
    )
    assert project.value() == 1
    project.runs()
    assert project.value() == 1
    assert project.runs() == 0
    header = project.ingot.folder / "second/sub/extra.h"
    header.mkdir(parents=True)
    assert project.value() == 1
    header.rmdir()
    header.touch()
    assert project.value() == 4
    header.unlink()
    assert project.value() == 1


@pytest.mark.parametrize("part", ["libexec/ingot/counting-compiler", "share/ingot/metal/a/b.h"])
def test_a_new_compiler_or_standard_library_starts_afresh(warm, part):
    path = warm.ingot.folder / "tree" / part
    warm.ingot.write(path, (path.read_text() if path.exists() else "") + "\n")
    assert warm.value() == 1
    assert warm.runs() > 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ],
    ids=["emptied", "truncated", "flipped"],
)
def test_a_damaged_entry_is_rebuilt(warm, damage):
    for entry in warm.entries():
        entry.write_bytes(damage(entry.read_bytes()))
    assert warm.value() == 1
    assert warm.runs() > 0
    assert warm.value() == 1
    assert warm.runs() == 0


@pytest.mark.parametrize(
    "setting", [{"INGOT_CACHE_DIR": "k.metal/cache"}, {"INGOT_CACHE_MIB": "0"}]
)
def test_an_unwritable_or_disabled_cache_only_costs_time(project, setting):
    project.ingot.environment |= setting
    for _ in range(2):
        assert project.value() == 1
        assert project.runs() > 0


def test_a_limit_that_is_not_a_number_is_named(project):
    project.ingot.environment["INGOT_CACHE_MIB"] = "1G"
    assert "INGOT_CACHE_MIB" in project.ingot("check k.metal", status=1).stderr


def test_the_cache_is_private(warm):
    for path in [warm.cache, *warm.cache.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    (folder,) = warm.cache.iterdir()
    folder.chmod(0o777)
    assert warm.value() == 1
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    os.chown(path, 54321, -1)


def replace_with_link(path):
    moved = path.rename(path.with_name(path.name + ".moved"))
    path.symlink_to(moved)


def replace_with_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    "tamper", [give_away, replace_with_link, replace_with_pipe, lambda path: path.chmod(0o666)]
)
def test_an_entry_that_another_user_may_have_written_is_rebuilt(warm, tamper):
    for entry in list(warm.entries()):
        tamper(entry)
    assert warm.value() == 1
    assert warm.runs() > 0
    assert warm.value() == 1
    assert warm.runs() == 0


@pytest.mark.parametrize("tamper", [give_away, replace_with_link])
@pytest.mark.parametrize("folders", ["kernels-*", "kernels-*/?"])
def test_a_folder_that_is_not_the_users_own_is_left_alone(warm, folders, tamper):
    for folder in list(warm.cache.glob(folders)):
        tamper(folder)
    before = {entry: entry.stat().st_mtime_ns for entry in warm.entries()}
    assert warm.value() == 1
    assert warm.runs() > 0
    assert {entry: entry.stat().st_mtime_ns for entry in warm.entries()} == before


def test_old_entries_and_a_killed_writers_leftovers_make_room(warm):
    (folder,) = warm.cache.iterdir()
    warm.ingot.write("cache/notes.txt", "not Ingot's")
    for shard in "0123456789abcdef":
        leftover = folder / shard / "leftover.Ab12Cd"
        warm.ingot.write(leftover, "x" * 60_000)
        os.utime(leftover, (0, 0))
        (folder / shard / "tally").unlink(missing_ok=True)
    warm.ingot.environment["INGOT_CACHE_MIB"] = "1"
    warm.ingot.write("second/value.h", "#define VALUE 9 //" + "x" * 30_000)
    assert warm.value() == 9
    assert len(list(folder.rglob("leftover.*"))) < 16
    for shard in folder.iterdir():
        assert sum(entry.stat().st_size for entry in shard.iterdir()) <= 2**20 / 16
    assert (warm.cache / "notes.txt").exists()
    warm.runs()
    assert warm.value() == 9
    assert warm.runs() == 0


def test_many_stores_stay_within_the_limit_and_the_last_is_kept(project):
    project.ingot.environment["INGOT_CACHE_MIB"] = "1"
    for value in range(48):
        project.ingot.write("big.h", f"#define VALUE {value} //" + "x" * 30_000)
        project.ingot.write("big.metal", f'#include "big.h"\nconstant int unused = {value};')
        project.ingot("check big.metal")
    (folder,) = project.cache.iterdir()
    for shard in folder.iterdir():
        assert sum(entry.stat().st_size for entry in shard.iterdir()) <= 2**20 / 16
    project.runs()
    project.ingot("check big.metal")
    assert project.runs() == 0


@pytest.mark.parametrize("written", [1, 40, 300])
def test_a_writer_killed_inside_an_entry_leaves_a_usable_cache(project, written):
    def kill_at_that_size():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (written, written))

    project.ingot(
        "check k.metal -I first -I second --math safe",
        status=-signal.SIGXFSZ,
        preexec_fn=kill_at_that_size,
    )
    assert any(entry.stat().st_size == written for entry in project.entries())
    assert project.value() == 1
    project.runs()
    assert project.value() == 1
    assert project.runs() == 0


def test_a_slow_check_shows_progress_on_a_terminal(project, compiler):
    project.ingot.write(project.compiler, f'#!/bin/sh\nsleep 0.8\nexec "{compiler}"\n')
    screen, terminal = os.openpty()
    project.ingot("check k.metal -I second", capture_output=False, stderr=terminal)
    os.close(terminal)
    assert b"checking k.metal (1 of 1, " in os.read(screen, 4096)
    os.close(screen)


def test_processes_fill_one_cache_at_once(project):
    with ThreadPoolExecutor(6) as pool:
        values = list(pool.map(lambda i: project.value(output=f"{i}.npy"), range(6)))
    assert values == [1] * 6
    project.runs()
    assert project.value() == 1
    assert project.runs() == 0
