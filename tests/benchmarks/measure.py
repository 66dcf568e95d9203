"""Timing in turns, so that both sides of a ratio meet the same machine."""

import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent


def output(command, **options):
    """Through a pipe: grep stops at the first match when it writes to /dev/null."""
    return subprocess.run(
        [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
    ).stdout


def timed(command, **options):
    def measure():
        start = time.perf_counter()
        output(command, **options)
        return time.perf_counter() - start

    return measure


def compare(title, ours, yardstick, target, rounds):
    """`ours` and `yardstick` each return seconds. The first round only warms the caches."""
    samples = [(ours(), yardstick()) for _ in range(rounds + 1)][1:]
    mine, theirs = (statistics.median(column) for column in zip(*samples))
    print(f"{title:62} {mine:8.3f} s / {theirs:7.3f} s = {mine / theirs:5.2f}  (target {target})", flush=True)


def peak_memory(title, command, target):
    """Of the largest process."""
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], capture_output=True, text=True)
    print(f"{title:62} {int(result.stderr.split()[-1]) / 1024:8.1f} MiB  (target {target})", flush=True)
