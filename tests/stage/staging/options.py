"""The command line, and the table of faults that it becomes."""

import glob
import os
import re
from types import SimpleNamespace

from .files import read
from .standins import LIBRARIES, SOURCES

LIMITS = {
    "gpu": "",
    "nic": "",
    "route": "dmabuf peermem data-direct gpu host",
    "direction": "to-gpu from-gpu",
    "memory": "plain vmm",
}
SETTINGS = """bar1-used memory-used network efa-caps mig processes exclusive nccl-gdr nccl-refused nccl-corrupts
    gdrcopy-corrupts ack-floor recovery-action strict-cap relaxed-corrupts""".split()
NUMBER = r"(0x[0-9a-f]+|\d+)"
UNLIMITED = 2**64 - 1


def is_stood_in(call):
    source = "".join(read(path) for path in glob.glob(f"{SOURCES}/*.cpp"))
    return re.match("cu|nvml|nccl|gdr_|ibv_|efadv_|mlx5dv_", call) and re.search(
        rf'\b{re.escape(call)}(_v\d)?[("]', source
    )


def fault_table(rows):
    return "".join(" ".join(row) + "\n" for row in rows)


def missing_calls(rows):
    return sorted({call for call, effect, *_ in rows if effect == "missing"})


def parse_fault(spec, tree):
    """One row for standins/faults.cpp per call: what, effect, two numbers, and the limits."""
    head, *rest = spec.split(",")
    what, _, effect = head.partition("=")
    limits = dict(limit.partition("=")[::2] for limit in rest)
    gpus = sorted(os.path.basename(path) for path in glob.glob(f"{tree}/proc/driver/nvidia/gpus/*"))
    nics = [os.path.basename(path) for path in glob.glob(f"{tree}/sys/class/infiniband/*")]
    if "gpu" in limits:
        limits["gpu"] = {str(index): gpu for index, gpu in enumerate(gpus)}.get(limits["gpu"], limits["gpu"])
    choices = {key: words.split() for key, words in LIMITS.items()} | {"gpu": gpus, "nic": nics}
    calls = what.replace("context", "cuDevicePrimaryCtxRetain").split("+")
    if what == "transfer":
        effects = rf"unreachable|stall|lost|corrupt|(cap|delay):[1-9]\d*|status:{NUMBER}/{NUMBER}"
    elif what in SETTINGS or re.fullmatch(r"attribute\d+", what):
        effects = NUMBER
    elif all(is_stood_in(call) for call in calls):
        effects = rf"{NUMBER}|hang|crash|missing|delay:\d+"
    else:
        raise ValueError(f"--fault {spec}: no such call or setting")
    if not re.fullmatch(effects, effect) or any(value not in choices.get(key, ()) for key, value in limits.items()):
        raise ValueError(f"--fault {spec}: unknown effect, limit or device")
    kind, *numbers = re.split("[:/]", f"value:{effect}" if effect[0].isdigit() else effect)
    numbers = [str(int(number, 0)) for number in [*numbers, "0", "0"][:2]]
    return [[call, kind, *numbers, *(limits.get(key, "*") for key in LIMITS)] for call in calls]


def parse(words):
    if "--" not in words[1:-1]:
        raise ValueError("usage: stage TREE [OPTION]... -- COMMAND...; see --help")
    end = words.index("--")
    tree = os.path.realpath(words[0])
    if not os.path.isdir(f"{tree}/sys"):
        raise ValueError(f"{words[0]} has no sys folder")
    driver = f"{tree}/sys/module/nvidia/version"
    versions = {"libcuda": read(driver).strip() if os.path.exists(driver) else "570.124.06", "libnccl": "2.27.7"}
    options = SimpleNamespace(
        tree=tree,
        command=words[end + 1 :],
        versions=versions,
        faults=[],
        without=["libgdrapi"],
        user=0,
        pids=1500,
        memlock=UNLIMITED,
        unnumbered="",
        block="",
        hangs="wait",
        on_transfer="",
    )
    for option, value in zip(words[1:end:2], words[2 : end + 1 : 2]):
        name, _, version = value.partition("=")
        if option in ("--user", "--pids") and value.isdigit():
            setattr(options, option[2:], int(value))
        elif option == "--memlock" and (value.isdigit() or value == "unlimited"):
            options.memlock = int(value) if value.isdigit() else UNLIMITED
        elif option == "--without" and value in (*LIBRARIES, "providers"):
            options.without.append(value)
        elif option == "--with" and value in options.without:
            options.without.remove(value)
        elif option == "--library" and name in versions and re.fullmatch(r"\d+(\.\d+)+", version):
            versions[name] = version
        elif option in ("--unnumbered", "--block", "--on-transfer"):
            setattr(options, option[2:].replace("-", "_"), value)
        elif option == "--hangs" and value in ("wait", "skip"):
            options.hangs = value
        elif option == "--fault":
            options.faults += parse_fault(value, tree)
        else:
            raise ValueError(f"cannot understand {option} {value}; see --help")
    return options
