"""The copies of libraries that Python wheels bring are the ones judged, also in a redacted capture."""

import pytest
from harness import report_of, run

PACKAGES = "etc/venv/lib/python3.12/site-packages"
WHEELS = [
    "mooncake_transfer_engine-0.3.11.dist-info/METADATA",
    "nvidia_nvshmem_cu12-3.4.5.dist-info/METADATA",
    "nvidia/nvshmem/lib/libnvshmem_host.so.3",
    "nixl_cu12.libs/libucp-1a2b3c.so.0.0.0",
    "nixl_cu12.libs/ucx/libuct_ib.so.0.0.0",
]
SYSTEM_UCX = ["etc/ucx-lib/libucp.so.0", "etc/ucx-lib/ucx/libuct_ib.so.0", "etc/ucx-lib/ucx/libuct_cuda.so.0"]


@pytest.mark.parametrize("env", [{"VIRTUAL_ENV": "/etc/venv"}, {"PYTHONPATH": f"/{PACKAGES}"}], ids=str)
def test_the_wheels_are_judged(staged, env):
    files = dict.fromkeys([*(f"{PACKAGES}/{name}" for name in WHEELS), *SYSTEM_UCX], "a file\n")
    capture = staged(write=files).run("capture", env=env | {"LD_LIBRARY_PATH": "/etc/ucx-lib"}).stdout
    consumers = report_of(run("--from", "-", "--json", input=capture))["consumers"]
    assert (consumers["mooncake"]["version"], consumers["mooncake"]["reason"]) == ("0.3.11", "by dma-buf")
    assert consumers["ibgda"]["version"] == "3.4.5"
    assert consumers["ucx"]["reason"] == "the copy on the library path has no CUDA module"
