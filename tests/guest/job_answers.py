"""Runs inside the guest: job_answers.py NIC IB_WRITE_BW UCX_PERFTEST. It prints what /run/gdr says of each program:
watched, and seen from outside while it sends.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

JOB = ["/run/gdr", "job", "--json"]
ADDRESS = "127.0.0.1"
LISTENING = "0A"


def await_listener(server, port):
    while server.poll() is None and not any(
        fields[1].endswith(f":{port:04X}") and fields[3] == LISTENING
        for fields in map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    ):
        time.sleep(0.2)


def inspect_once_connected(server, client):
    while True:
        report = subprocess.run([*JOB, "--pid", str(server.pid)], stdout=subprocess.PIPE, text=True).stdout
        nics = [nic for process in json.loads(report)["processes"] for nic in process["open_nics"]]
        if client.poll() is not None or any(nic["connections"] for nic in nics):
            return report


def ask(server_command, client_command, port, settings):
    """The server is watched and looked at, until a signal to gdr-doctor ends it."""
    quiet = {"env": os.environ | settings, "stdout": subprocess.DEVNULL}
    server = subprocess.Popen([*JOB, "-o", "/run/watched.json", "--", *server_command], **quiet)
    await_listener(server, port)
    client = subprocess.Popen([*client_command, ADDRESS], **quiet)
    inspected = inspect_once_connected(server, client)
    server.terminate()
    status = server.wait(timeout=60)
    client.kill()
    client.wait()
    return {"status": status, "watched": Path("/run/watched.json").read_text(), "inspected": inspected}


def ask_about_jobs(nic, ib_write_bw, ucx_perftest):
    perftest = [ib_write_bw, "-F", "-d", nic, "-x", "1", "-s", "4096", "-D", "120", "-p", "18515"]
    ucx = [ucx_perftest, "-p", "13337"]
    ucx_test = ["-t", "ucp_put_bw", "-s", "4096", "-n", "10000000"]
    ucx_settings = {"UCX_TLS": "rc_v", "UCX_NET_DEVICES": f"{nic}:1", "UCX_IB_GID_INDEX": "1"}
    return {"perftest": ask(perftest, perftest, 18515, {}), "ucx": ask(ucx, [*ucx, *ucx_test], 13337, ucx_settings)}


if not Path("/run/stage2").exists():
    sys.exit("run this inside guest-run")
print(json.dumps(ask_about_jobs(*sys.argv[1:])))
