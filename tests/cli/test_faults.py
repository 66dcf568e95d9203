"""Drivers that fail, hang and crash; callers that die; many runs at once."""

import json
import os
import re
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from harness import BINARY, ROOT, environment, faults, finding, need_programs, outcome, report_of

TIMEOUT = 3
# For setting the stage on a busy machine. A hung call would sleep for ten minutes.
SLACK = 10


def driver_calls():
    """From the source, so that a new call joins the sweep."""
    source = "".join(path.read_text() for path in (ROOT / "src/system/drivers").iterdir())
    names = re.findall(r'"((?:cu|nvml|nccl)[A-Z]\w+?)(?:_v\d)?"', source)
    return sorted({*names, *re.findall(r'(?:GDR_VERB\(|GDR_SYMBOL\(|guarded\(")(ibv_\w+)', source)})


GPU = "0000:18:00.0"
INSTANCE = {"CUDA_VISIBLE_DEVICES": f"MIG-{uuid.uuid5(uuid.NAMESPACE_OID, GPU)}"}
# What it takes for a call to be made at all: stage options, node, environment.
PRECONDITIONS = {
    "cuFlushGPUDirectRDMAWrites": (faults("attribute118=0"), {}, {}),
    "cuGetErrorName": (faults("cuPointerSetAttribute=801"), {}, {}),
    "cuDeviceGetByPCIBusId": (
        (),
        {"write": {f"proc/driver/nvidia/gpus/{GPU}/information": "Model: H100\nDevice Minor: 0\n"}},
        {},
    ),
    "ibv_query_gid": ((), {"link_layer": {"all": "Ethernet"}}, {}),
    "ncclGetVersion": (("--unnumbered", "libnccl"), {}, {}),
    **dict.fromkeys(
        ["nvmlDeviceGetHandleByUUID", "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", "nvmlDeviceGetPciInfo"],
        (faults("mig=1"), {}, INSTANCE),
    ),
}
# They come after the proof, which must survive them.
LATE_CALLS = {
    "cuMemFree",
    "cuDevicePrimaryCtxRelease",
    "cuMemCreate",
    "cuMemMap",
    "cuMemUnmap",
    "ibv_close_device",
    "ibv_dealloc_pd",
    "nvmlInit",
}
CANNOT_REPORT_FAILURE = {"ibv_free_device_list", "cuGetErrorName"}
NEEDED = {
    "cuInit",
    "cuMemAlloc",
    "cuMemcpyHtoD",
    "cuMemcpyDtoH",
    "ibv_open_device",
    "ibv_reg_mr",
    "ibv_post_send",
    "ibv_poll_cq",
}


def survivors(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
        except OSError:  # it has just ended
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def proven(report):
    return {pair["nic"] for pair in report["pairs"] if pair["routes"]["dmabuf"]["status"] == "works"}


@pytest.mark.parametrize("effect", ["5", "hang", "crash"])
@pytest.mark.parametrize("call", driver_calls())
def test_sweep(staged, call, effect):
    options, node, env = PRECONDITIONS.get(call, ((), {}, {}))
    machine, mark = staged("one-switch", *options, *faults(f"{call}={effect}"), **node), str(uuid.uuid4())
    timeout = TIMEOUT if effect == "hang" else 20
    report = machine.report("--timeout", timeout, env=env | {"MARK": mark}, timeout=timeout + SLACK)
    assert survivors(mark) == []
    if effect != "5":
        assert call in finding(report, "probe-timeout" if effect == "hang" else "probe-crashed")["message"]
        assert report["verdict"] == "unknown" or call.startswith(("nvml", "nccl"))
    elif call not in CANNOT_REPORT_FAILURE:
        assert call in json.dumps([report["failed_calls"], report["findings"]])
    assert call not in LATE_CALLS or proven(report) == {"mlx5_0"}
    assert call not in NEEDED or report["verdict"] != "ready"


def test_the_sweep_found_the_calls():
    assert len(driver_calls()) > 50 and LATE_CALLS | NEEDED | set(PRECONDITIONS) <= set(driver_calls())


@pytest.mark.parametrize("fault", ["context=hang,gpu=2", "ibv_open_device=hang,nic=mlx5_2"])
def test_one_hang_loses_one_pair(staged, fault):
    report = staged("dgx-a100", *faults(fault)).report("--timeout", 8)
    assert outcome(report) == ("unknown", "probe-timeout") and "0000:47:00.0" in finding(report)["subjects"]
    assert proven(report) == {f"mlx5_{number}" for number in (0, 1, 3, 4, 5, 6, 7)}


def test_a_file_that_blocks_is_one_unknown_fact(staged):
    report = staged("one-switch", "--block", "/proc/driver/nvidia/params").report("--timeout", 8)
    assert report["verdict"] == "ready" and "/proc/driver/nvidia/params" in finding(report, "probe-timeout")["message"]


def test_a_library_path_that_blocks(staged):
    result = staged().shell("mkfifo /run/libcuda.so.1; LD_LIBRARY_PATH=/run $GDR --json --timeout 3", timeout=3 + SLACK)
    assert finding(report_of(result))["message"].startswith("dlopen libcuda.so.1")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("user", [(), ("--user", "nobody")])
def test_workers_die_with_their_parent(staged, scratch, ending, user):
    mark = str(uuid.uuid4())
    command = staged("one-switch", *faults("context=hang")).command(
        BINARY, *user, "--timeout", "100", "-o", scratch / "report"
    )
    before = set(os.listdir(scratch))

    def holds_a_lock_and_cuda(pid):
        try:
            return (
                "libcuda" in Path(f"/proc/{pid}/maps").read_text()
                and "FLOCK" in Path(f"/proc/{pid}/fdinfo/3").read_text()
            )
        except OSError:
            return False

    with subprocess.Popen(
        command, env=environment({"MARK": mark}), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as parent:
        wait_until(lambda: any(map(holds_a_lock_and_cuda, survivors(mark))))
        parent.send_signal(ending)
    assert parent.returncode == -ending
    wait_until(lambda: survivors(mark) == [])
    assert set(os.listdir(scratch)) == before


def test_a_held_lock_is_waited_for_and_then_reported(staged):
    script = """$GDR --timeout 100 >/dev/null & until flock -n /run/gdr-doctor/*.lock true 2>/dev/null; [ $? = 1 ]; do sleep 0.1; done
                $GDR --json --timeout 3; status=$?; kill $!; exit $status"""
    report = report_of(staged("one-switch", *faults("context=hang")).shell(script))
    assert outcome(report) == ("unknown", "probe-in-progress")


def test_64_runs_at_once_probe_one_at_a_time(staged):
    script = "for i in $(seq 64); do $GDR --format line --timeout 100 & done; wait"
    result = staged("one-switch", *faults("exclusive=1", "cuMemAlloc=delay:20")).shell(script)
    assert result.stdout.splitlines() == ["ready: bytes compared on 1 GPU"] * 64


@pytest.mark.parametrize(
    "launch",
    [
        "env -i $GDR",
        "$GDR <&- >&- 2>&-",
        "env --ignore-signal=CHLD $GDR",
        "env --block-signal $GDR",
        "mount -o remount,ro,bind / && $GDR",
    ],
)
def test_hostile_surroundings(staged, launch):
    result = staged().shell(f"{launch} --json -o /dev/shm/report && cat /dev/shm/report")
    assert report_of(result)["verdict"] == "ready"


def traced(machine, *arguments):
    """(process, call) for each system call that names a file or changes the user."""
    need_programs("strace")
    script = f"strace -ff -o /dev/shm/trace -e trace=%file,setresuid $GDR {' '.join(arguments)}; cd /dev/shm; grep '' trace.*"
    lines = machine.shell(script, env={"ASAN_OPTIONS": "detect_leaks=0", "LD_LIBRARY_PATH": ""}).stdout.splitlines()
    return [tuple(line.split(":", 1)) for line in lines]


def test_root_loads_no_library_of_the_job(staged):
    dropped, loaded = set(), set()
    for process, call in traced(staged("one-switch", "--unnumbered", "libnccl"), "--user nobody -o /dev/null"):
        if call.startswith("setresuid(65534, 65534, 65534)"):
            dropped.add(process)
        if library := re.search(r"lib(cuda|nvidia-ml|ibverbs|nccl|kmod|pci)\.so|\.nccl\.conf|ucx\.conf", call):
            assert process in dropped, call
            loaded.add(library[1])
    assert {"cuda", "nvidia-ml", "ibverbs", "nccl"} <= loaded


def test_a_run_writes_only_its_lock_and_its_output(staged):
    writes = r"O_WRONLY|O_RDWR|O_CREAT|^(mkdir|mknod|rename|link|symlink|unlink|chmod|chown|truncate)"
    calls = [call for _, call in traced(staged(), "-o /run/lock/report") if re.search(writes, call)]
    paths = {path for call in calls for path in re.findall(r'"([^"]*)"', call)}
    others = {path for path in paths if not path.startswith(("/run/lock", "/run/gdr-doctor", "/proc/self/fd/"))}
    assert others == {"/dev/null", "/dev/infiniband/uverbs0"} and "/run/lock/report" in paths
