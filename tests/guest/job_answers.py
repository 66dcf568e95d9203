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
PATIENCE_SECONDS = 200


def wait_for(what, look, *programs):
    """Returns the first answer that is not empty. Ends the script if a program ends first, or at the deadline."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (answer := look()):
        if time.monotonic() > deadline or any(program.poll() is not None for program in programs):
            sys.exit(f"{programs[0].args}: gave up waiting for {what}")
        time.sleep(0.2)
    return answer


def is_listening(port):
    sockets = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return any(fields[1].endswith(f":{port:04X}") and fields[3] == LISTENING for fields in sockets)


def report_if_connected(pid):
    report = subprocess.run([*JOB, "--pid", str(pid)], stdout=subprocess.PIPE, text=True).stdout
    nics = [nic for process in json.loads(report)["processes"] for nic in process["open_nics"]]
    return report if any(nic["connections"] for nic in nics) else None


def ask(server_command, client_command, port, settings):
    """The server is watched and looked at, until a signal to gdr-doctor ends it."""
    quiet = {"env": os.environ | settings, "stdout": subprocess.DEVNULL}
    server = subprocess.Popen([*JOB, "-o", "/run/watched.json", "--", *server_command], **quiet)
    wait_for("its port", lambda: is_listening(port), server)
    client = subprocess.Popen([*client_command, ADDRESS], **quiet)
    inspected = wait_for("a connection", lambda: report_if_connected(server.pid), server, client)
    server.terminate()
    status = server.wait(timeout=60)
    client.kill()
    client.wait()
    return {"status": status, "watched": Path("/run/watched.json").read_text(), "inspected": inspected}


def ask_about_jobs(nic, ib_write_bw, ucx_perftest):
    perftest = [ib_write_bw, "-F", "-d", nic, "-x", "1", "-s", "4096", "-D", "120", "-p", "18515"]
    ucx = [ucx_perftest, "-p", "13337"]
    # One message at a time: under a flood of them, soft RoCE on one emulated CPU often breaks the connection.
    ucx_test = ["-t", "ucp_put_lat", "-s", "4096", "-n", "10000000"]
    ucx_settings = {"UCX_TLS": "rc_v", "UCX_NET_DEVICES": f"{nic}:1", "UCX_IB_GID_INDEX": "1"}
    return {"perftest": ask(perftest, perftest, 18515, {}), "ucx": ask(ucx, [*ucx, *ucx_test], 13337, ucx_settings)}


if not Path("/run/stage2").exists():
    sys.exit("run this inside guest-run")
print(json.dumps(ask_about_jobs(*sys.argv[1:])))
