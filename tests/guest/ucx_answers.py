"""Runs inside the guest: ucx_answers.py BINARY PREFIX... It asks each UCX, and gdr-doctor, about each combination.

It leaves ucx.json: for each prefix and combination, what UCX printed and the report.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

from ucx_combinations import COMBINATIONS, PLACES

HOME = Path("/run/home")


def write_files(prefix, files):
    for place, template in PLACES.items():
        path = Path(template.format(home=HOME, prefix=prefix), "ucx.conf")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if place in files:
            path.write_bytes(files[place].encode())


def ask_both(prefix, combination):
    write_files(prefix, combination.files)
    job = {"HOME": str(HOME), "UCX_CONFIG_DIR": f"{HOME}/config", "LD_LIBRARY_PATH": f"/run/lib:{prefix}/lib"}
    options = {"env": os.environ | job | combination.environment, "cwd": HOME / "job", "text": True}
    ucx = subprocess.Popen([f"{prefix}/bin/ucx_info", "-p", "-u", "t"], stdout=PIPE, stderr=STDOUT, **options)
    report = subprocess.run(["/run/gdr", "--json", "--timeout", "60"], stdout=PIPE, **options).stdout
    return {"ucx": ucx.communicate()[0], "report": report}


def prepare(binary):
    """Under this name, soft RoCE passes for a NIC that can do GDR and has only UCX's plain verbs transports."""
    Path("/.dockerenv").unlink(missing_ok=True)  # the guest sees the files of a host that may be a container
    shutil.copy(binary, "/run/gdr")
    os.mkdir("/run/lib")
    shutil.copy("libcuda.so.1", "/run/lib")
    for package in Path().glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, "/"], check=True)
    subprocess.run(["insmod", "module-570.1/nvidia.ko", "gpu=0000:41:00.0", "nic=0000:42:00.0"], check=True)
    subprocess.run(["rdma", "dev", "set", "rxe0", "name", "bnxt_re0"], check=True)


prepare(sys.argv[1])
answers = {prefix: {each.name: ask_both(prefix, each) for each in COMBINATIONS} for prefix in sys.argv[2:]}
Path("ucx.json").write_text(json.dumps(answers))
