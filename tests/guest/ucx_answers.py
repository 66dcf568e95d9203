"""ucx_answers.py PREFIX COMMAND...

Runs the command with each combination, and prints as JSON what it answered to each. PREFIX is the parent of the folder
with UCX's libraries. It writes into /etc and PREFIX/etc, so it runs only in the guest or on a staged node.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from ucx_combinations import COMBINATIONS, PLACES

HOME = Path("/run/home")


def write_files(prefix, files):
    for place, template in PLACES.items():
        path = Path(template.format(home=HOME, prefix=prefix), "ucx.conf")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if place in files:
            path.write_bytes(files[place].encode())


def ask(prefix, command, combination):
    write_files(prefix, combination.files)
    env = os.environ | {"HOME": str(HOME), "UCX_CONFIG_DIR": f"{HOME}/config"} | combination.environment
    options = {"env": env, "cwd": HOME / "job", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, **options).stdout


if not (Path("/run/stage2").exists() or Path("/.stage").exists()):
    sys.exit("run this inside guest-run or stage")
print(json.dumps({each.name: ask(sys.argv[1], sys.argv[2:], each) for each in COMBINATIONS}))
write_files(sys.argv[1], {})
