"""Starts `gdr-doctor fabric` on several staged hosts, which reach each other over loopback."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess

from harness import BINARY, EXIT, HANG_SECONDS, environment, valid
from staging.options import fault_table, parse_fault

ON_THE_NETWORK = ("--fault", "network=1")
TOKEN = {"GDR_DOCTOR_TOKEN": "test"}  # so that no test makes a key file in the real home folder


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wire_fault(tree, spec):
    """Stage options for a fault that the host's own check does not meet. Its first transfer of GPU memory adds the
    fault to the table, which only processes that start later read."""
    return "--on-transfer", f"printf %s {shlex.quote(fault_table(parse_fault(spec, tree)))} >>/.stage/faults"


def fabric_report(text, status=None):
    report = valid("fabric", text)
    assert report["summary"].startswith(report["root_cause"] or report["verdict"])
    assert status in (None, EXIT[report["verdict"]])
    return report


def ends(items):
    return [(item["rank"], item["nic"]) for item in items]


def advice(report):
    causes = [item for item in report["findings"] if item["code"] == report["root_cause"]]
    return " ".join(step for item in causes for step in item["fix"]["steps"])


class Hosts(contextlib.ExitStack):
    """A run of so many hosts. What is still running at the end is killed."""

    def __init__(self, count):
        super().__init__()
        self.ports = free_ports(count)
        self.processes = {}

    def start(self, rank, staged, *arguments, timeout=100, command=(BINARY,), env=None, stderr=subprocess.PIPE):
        hosts = ",".join(f"127.0.0.1:{port}" for port in self.ports)
        words = [*command, "fabric", "--hosts", hosts, "--rank", rank, "--timeout", timeout, *arguments]
        self.processes[rank] = subprocess.Popen(
            staged.command(*words),
            env=environment(TOKEN | (env or {})),
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            start_new_session=True,
        )
        self.callback(self.kill, rank)

    def kill(self, rank):
        if self.processes[rank].poll() is None:
            os.killpg(self.processes[rank].pid, signal.SIGKILL)
            self.processes[rank].communicate()

    def output(self, rank, timeout=HANG_SECONDS):
        """Also checks that the host left no process behind."""
        process = self.processes[rank]
        text, errors = process.communicate(timeout=timeout)
        assert not errors, errors
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, 0)
            raise AssertionError(f"host {rank} left a process behind")
        return text

    def report(self, rank, timeout=HANG_SECONDS):
        return fabric_report(self.output(rank, timeout), self.processes[rank].returncode)
