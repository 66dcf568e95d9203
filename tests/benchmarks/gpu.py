"""On a real GPU."""

import ctypes
import json
import os
import shutil
import subprocess
import time

from measure import ROOT, compare, output, timed

NOBODY = 65534
# As gdr-doctor sets it, so that both make the same kind of context.
FLOOR_ENVIRONMENT = os.environ | {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}


def build_floor(folder):
    floor = os.environ.get("CUDA_FLOOR") or folder / "floor"
    if not os.path.exists(floor):
        source = ROOT / "tests/benchmarks/cuda_floor.cpp"
        subprocess.run(
            ["g++", "-std=c++20", "-O2", f"-I{ROOT}/src", f"-I{ROOT}/include", source, "-o", floor], check=True
        )
    subprocess.run([floor], env=FLOOR_ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
    return floor


def at_once(command, **options):
    def measure():
        start = time.perf_counter()
        for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) for _ in range(8)]:
            process.wait()
        return time.perf_counter() - start

    return measure


def eight_at_once(binary, floor, folder):
    """An ordinary user takes no lock, so these eight meet inside the driver."""
    command = [shutil.copy(binary, folder / "binary-copy"), "--json", "--gpu", "0", "--allow-busy"]
    assert json.loads(output(command, user=NOBODY))["gpus"][0]["probe"]["allocation"]
    ours = at_once(command, user=NOBODY)
    yardstick = at_once([shutil.copy(floor, folder / "floor-copy")], env=FLOOR_ENVIRONMENT, user=NOBODY)
    compare("8 workers at once / CUDA's steps alone, 8 at once", ours, yardstick, "none", 5)


def memory_taken(binary):
    nvml = ctypes.CDLL("libnvidia-ml.so.1")
    device = ctypes.c_void_p()
    assert nvml.nvmlInit_v2() == 0
    assert nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device)) == 0

    def used_mib():
        sizes = (ctypes.c_ulonglong * 3)()
        assert nvml.nvmlDeviceGetMemoryInfo(device, sizes) == 0
        return sizes[2] >> 20

    before = used_mib()
    samples = []
    with subprocess.Popen([binary, "--gpu", "0"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            samples.append((time.perf_counter(), used_mib() - before))
            time.sleep(0.002)
    left = used_mib() - before
    most = max(taken for _, taken in samples)
    held = [when for when, taken in samples if taken > 16]
    print(f"GPU memory: at most {most} MiB, for {held[-1] - held[0]:.2f} s; {left} MiB left at exit")


def whole_run(binary, folder):
    floor = build_floor(folder)
    command = [binary, "--json", "--gpu", "0"]
    report = json.loads(output(command))
    assert report["gpus"][0]["probe"]["allocation"]
    print(f"{report['gpus'][0]['name']}, driver {report['driver']['version']}, {len(report['nics'])} RDMA NICs")
    print(report["summary"])
    compare("whole run / CUDA's steps alone", timed(command), timed([floor], env=FLOOR_ENVIRONMENT), "1.15", 21)
    eight_at_once(binary, floor, folder)
    memory_taken(binary)
