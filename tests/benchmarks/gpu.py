"""On a real GPU."""

import ctypes
import json
import os
import shutil
import subprocess
import time

from measure import ROOT, compare, output, timed


def at_once(command, **options):
    def measure():
        start = time.perf_counter()
        for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) for _ in range(8)]:
            process.wait()
        return time.perf_counter() - start

    return measure


def memory_taken(binary):
    nvml, device, sizes = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), (ctypes.c_ulonglong * 3)()
    assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device)) == 0

    def used():
        assert nvml.nvmlDeviceGetMemoryInfo(device, sizes) == 0
        return sizes[2] >> 20

    before, samples = used(), []
    with subprocess.Popen([binary, "--gpu", "0"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            samples.append((time.perf_counter(), used() - before))
            time.sleep(0.002)
    left = used() - before
    held = [when for when, taken in samples if taken > 16]
    print(
        f"GPU memory: at most {max(taken for _, taken in samples)} MiB, for {held[-1] - held[0]:.2f} s; {left} MiB left at exit"
    )


def whole_run(binary, folder):
    floor = os.environ.get("CUDA_FLOOR") or folder / "floor"
    if not os.path.exists(floor):
        subprocess.run(
            ["g++", "-std=c++20", "-O2", f"-I{ROOT}/src", ROOT / "tests/benchmarks/cuda_floor.cpp", "-o", floor],
            check=True,
        )
    env = os.environ | {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
    subprocess.run([floor], env=env, check=True, stdout=subprocess.DEVNULL)
    report = json.loads(output([binary, "--json", "--gpu", "0"]))
    assert report["gpus"][0]["probe"]["allocation"]
    print(f"{report['gpus'][0]['name']}, driver {report['driver']['version']}, {len(report['nics'])} RDMA NICs")
    compare(
        "whole run / CUDA's steps alone", timed([binary, "--json", "--gpu", "0"]), timed([floor], env=env), "1.25", 21
    )

    # An ordinary user takes no lock, so these eight meet inside the driver.
    binary, floor = (shutil.copy(program, folder / f"copy-{number}") for number, program in enumerate((binary, floor)))
    unlocked = [binary, "--json", "--gpu", "0", "--allow-busy"]
    assert json.loads(output(unlocked, user=65534))["gpus"][0]["probe"]["allocation"]
    compare(
        "8 workers at once / CUDA's steps alone, 8 at once",
        at_once(unlocked, user=65534),
        at_once([floor], env=env, user=65534),
        "none",
        5,
    )
    memory_taken(binary)
