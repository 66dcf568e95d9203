"""Hangs beside work that must go on, callers that die, many runs at once, and what a run may touch."""

import os
import re
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from harness import BINARY, environment, faults, finding, need_programs, outcome, report_of
from processes import NOTICE_OF_HANG, SKIP_HANGS, SLACK, TIMEOUT, survivors


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def proven(report):
    return {pair["nic"] for pair in report["pairs"] if pair["routes"]["dmabuf"]["status"] == "works"}


@pytest.mark.parametrize("fault", ["context=hang,gpu=2", "ibv_open_device=hang,nic=mlx5_2"])
def test_one_hang_loses_one_pair(staged, fault):
    report = staged("dgx-a100", *SKIP_HANGS, *faults(fault)).report("--timeout", TIMEOUT)
    assert outcome(report) == ("unknown", "probe-timeout") and "0000:47:00.0" in finding(report)["subjects"]
    assert proven(report) == {f"mlx5_{number}" for number in (0, 1, 3, 4, 5, 6, 7)}


def test_a_file_that_blocks_is_one_unknown_fact(staged):
    report = staged("one-switch", *SKIP_HANGS, "--block", "/proc/driver/nvidia/params").report("--timeout", TIMEOUT)
    assert report["verdict"] == "ready" and "/proc/driver/nvidia/params" in finding(report, "probe-timeout")["message"]


def test_a_library_path_that_blocks(staged):
    script = f"{NOTICE_OF_HANG}; mkfifo /run/libcuda.so.1; LD_LIBRARY_PATH=/run $GDR --json --timeout {TIMEOUT}"
    result = staged("one-switch", *SKIP_HANGS).shell(script, timeout=TIMEOUT + SLACK)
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


@pytest.mark.slow
def test_a_held_lock_is_waited_for_and_then_reported(staged):
    script = """$GDR --timeout 100 >/dev/null & until flock -n /run/gdr-doctor/*.lock true 2>/dev/null; [ $? = 1 ]; do sleep 0.1; done
                $GDR --json --timeout 3; status=$?; kill $!; exit $status"""
    report = report_of(staged("one-switch", *faults("context=hang")).shell(script))
    assert outcome(report) == ("unknown", "probe-in-progress")


@pytest.mark.slow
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
    # The output and its draft are named relative to their folder.
    drafts = {path for path in others if path.startswith(".gdr-doctor.")}
    assert others - drafts == {"/dev/null", "/dev/infiniband/uverbs0", ".", "report"}
