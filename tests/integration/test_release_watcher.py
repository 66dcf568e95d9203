"""The released watcher, in a program of the oldest C library that the release supports."""

import os
from pathlib import Path

import pytest
from harness import ROOT, execute, need, need_programs, valid

pytestmark = pytest.mark.release
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "gdr-doctor")
SOURCE = ROOT / "tests/benchmarks/watched_calls.cpp"


def succeed(*command):
    result = execute(command)
    assert result.returncode == 0, result.stderr
    return result


def build_for(arch, folder):
    """Gives the folder that is / to the program. The program registers host memory 50,000 times."""
    need((ROOT / f"dist/gdr-doctor-{arch}").exists(), "packaging/release has not run")
    target = f"{arch}-conda-linux-gnu"
    toolchain = CACHE / f"toolchain-{arch}"
    compiler = [toolchain / f"bin/{target}-g++", "-std=c++20", "-static-libstdc++", "-static-libgcc", SOURCE]
    compiler += ["-isystem", ROOT / "build-release/include"]
    succeed(*compiler, "-DLIBRARY", "-shared", "-fPIC", "-o", folder / "libibverbs.so.1")
    succeed(*compiler, folder / "libibverbs.so.1", "-ldl", "-o", folder / "program")
    return toolchain / target / "sysroot"


def registrations(binary, *command):
    (process,) = valid("job", succeed(binary, "job", "--json", "--", *command).stderr)["processes"]
    return [(call["call"], call["memory"], call["nic"], call["count"]) for call in process["calls"]]


def test_from_the_package_under_glibc_2_28(scratch):
    libraries = build_for("x86_64", scratch) / "lib64"
    succeed("dpkg-deb", "--extract", *(ROOT / "dist").glob("*_amd64.deb"), scratch / "deb")
    program = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, scratch / "program", "host"]
    assert registrations(scratch / "deb/usr/bin/gdr-doctor", *program) == [("ibv_reg_mr", "host", "mlx5_0", 50_000)]


def test_on_aarch64(scratch):
    """The emulator cannot start the programs that gdr-doctor would, so the report is made by the native binary."""
    need_programs("qemu-aarch64")
    root = build_for("aarch64", scratch)
    watcher = ROOT / "build-release/aarch64/libgdr-watcher.so"
    assert watcher.read_bytes() in (ROOT / "dist/gdr-doctor-aarch64").read_bytes()
    program = ["qemu-aarch64", "-L", root, "-E", f"LD_AUDIT={watcher}", scratch / "program", "host"]
    assert registrations(ROOT / "dist/gdr-doctor-x86_64", *program) == [("ibv_reg_mr", "host", "mlx5_0", 50_000)]
