"""What packaging/release has written to dist/."""

import re
import stat

import pytest
from harness import BINARY, ROOT, execute, need, need_programs

pytestmark = pytest.mark.release
DIST = ROOT / "dist"
DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}


@pytest.fixture(params=DEBIAN_NAMES)
def arch(request):
    need((DIST / f"gdr-doctor-{request.param}").exists(), "packaging/release has not run")
    return request.param


def output(*command):
    result = execute(command)
    assert result.returncode == 0, result.stderr
    return result.stdout


def files(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


def test_binary_is_portable(arch):
    binary = DIST / f"gdr-doctor-{arch}"
    elf = output("readelf", "--wide", "--dynamic", "--version-info", "--section-headers", "--program-headers", binary)
    assert binary.stat().st_size < 5 * 2**20 and not re.search(r"RPATH|RUNPATH|\.symtab", elf)
    assert max(tuple(map(int, version.split("."))) for version in re.findall(r"GLIBC_([\d.]+)", elf)) <= (2, 28)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", elf))
    assert "libc.so.6" in needed and all(
        re.match(r"(libc|libm|libdl|librt|libpthread|ld-linux[\w-]*)\.so", name) for name in needed
    )
    assert arch != "aarch64" or set(re.findall(r"LOAD.* (0x\w+)$", elf, re.M)) == {"0x10000"}


def test_packages_hold_what_cmake_installs(arch, scratch):
    need_programs("rpm", "dpkg-deb")
    (deb,), (rpm,), (tarball,) = (
        DIST.glob(pattern) for pattern in (f"*_{DEBIAN_NAMES[arch]}.deb", f"*.{arch}.rpm", f"*-{arch}.tar.gz")
    )
    output("cmake", "--install", BINARY.rpartition("/")[0], "--prefix", scratch / "installed")
    output("dpkg-deb", "--raw-extract", deb, scratch / "deb")
    output("tar", "-xf", tarball, "--strip-components=1", "--one-top-level=" + str(scratch / "tar"))
    installed = set(files(scratch / "installed"))
    assert {"bin/gdr-doctor", "share/man/man1/gdr-doctor.1", "share/gdr-doctor/examples/slurm/gdr-prolog"} <= installed
    for unpacked in files(scratch / "deb/usr"), files(scratch / "tar"):
        assert set(unpacked) == installed
        assert unpacked["bin/gdr-doctor"].read_bytes() == (DIST / f"gdr-doctor-{arch}").read_bytes()
        assert not any(path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID) for path in unpacked.values())
    assert set(files(scratch / "deb/DEBIAN")) == {"control", "md5sums"}
    assert (
        "libibverbs1" in output("dpkg-deb", "-f", deb, "Recommends")
        and output("dpkg-deb", "-f", deb, "Depends") == "libc6 (>= 2.28)\n"
    )

    listed = {
        line.split()[-1].removeprefix("/usr/")
        for line in output("rpm", "-qplv", rpm).splitlines()
        if line.startswith("-")
    }
    assert listed == installed and output("rpm", "-qp", "--scripts", rpm) == ""
    assert (
        "libibverbs" in output("rpm", "-qp", "--recommends", rpm)
        and output("rpm", "-qp", "--qf", "%{ARCH}", rpm) == arch
    )
