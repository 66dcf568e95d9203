"""What `job` costs the job that it watches, and how long it takes to look at a running one."""

import os
import statistics
import subprocess
import sys

from measure import ROOT, output

ROUNDS = 15
# Runs on the staged node: LOOK_AT_PID BINARY JOB. The job has a GPU and a NIC open.
LOOK_AT_PID = """
import statistics, subprocess, sys, time
job = subprocess.Popen([sys.argv[2], *"gpu nic dmabuf connect say wait".split()], stdin=-1, stdout=-1)
job.stdout.readline()
def look():
    start = time.perf_counter()
    subprocess.run([sys.argv[1], "job", "--pid", str(job.pid)], capture_output=True)
    return time.perf_counter() - start
print(statistics.median(look() for _ in range(15)))
"""


def compile_program(*arguments):
    subprocess.run(["g++", "-std=c++20", "-O2", "-w", *map(str, arguments), "-ldl"], check=True)


def added_to_calls(binary, folder):
    source, library, program = ROOT / "tests/benchmarks/watched_calls.cpp", folder / "libibverbs.so.1", folder / "calls"
    compile_program("-DLIBRARY", "-shared", "-fPIC", source, "-o", library)
    compile_program(source, library, "-o", program)
    kinds = {"host": ("a registration of host memory", "2000 ns more"), "unwatched": ("any other call", "no more")}
    if os.path.exists("/dev/nvidiactl"):
        kinds["gpu"] = ("a registration of GPU memory", "2000 ns more")
    for kind, (title, target) in kinds.items():
        watched = [binary, "job", "-o", folder / "report", "--", program, kind]
        samples = [(float(output(watched)), float(output([program, kind]))) for _ in range(ROUNDS)]
        mine, theirs = (statistics.median(column) for column in zip(*samples))
        print(f"{title + ', watched and not':62} {mine:8.1f} ns / {theirs:5.1f} ns  (target {target})", flush=True)


def look_at_pid(binary, folder):
    import node

    compile_program("-DBY_DLVSYM", ROOT / "tests/cli/scripted_job.cpp", "-o", folder / "job")
    (folder / "tree").mkdir()
    node.build(node.load("dgx-a100"), folder / "tree", {})
    staged = [ROOT / "tests/stage/stage", folder / "tree", "--", sys.executable, "-c", LOOK_AT_PID]
    seconds = float(output([*staged, binary, folder / "job"]))
    print(f"{'job --pid on a staged DGX A100':62} {seconds:8.3f} s  (target 0.1 s)", flush=True)
