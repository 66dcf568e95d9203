"""Builds the stand-in libraries, once for each set of missing calls."""

import fcntl
import glob
import hashlib
import os

from .files import read, write

SOURCES = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "standins")
CACHE = os.path.realpath(os.environ.get("STAGE_CACHE", os.path.join(SOURCES, "../../../build/stage-cache")))
# Library -> its soname's number and its sources.
LIBRARIES = {
    "libstandin": (0, ["node"]),
    "libstandin-kernel": (0, ["kernel"]),
    "libstandin-empty": (0, []),
    "libcuda": (1, ["cuda"]),
    "libnvidia-ml": (1, ["nvml"]),
    "libibverbs": (1, ["verbs", "queues"]),
    "libnccl": (2, ["nccl"]),
}


def compile_all(commands):
    children = [os.posix_spawnp("g++", ["g++", *command], {"PATH": os.defpath, **os.environ}) for command in commands]
    if any([os.waitpid(child, 0)[1] for child in children]):
        raise ValueError("the stand-ins did not build; they need g++ 10 or later and libibverbs-dev")


def build(missing):
    """The folder of built libraries that lack the given calls."""
    files = sorted(glob.glob(f"{SOURCES}/*")) + [os.path.realpath(__file__)]
    objects = f"{CACHE}/{hashlib.sha256(b''.join(read(path, 'rb') for path in files)).hexdigest()[:16]}"
    folder = f"{objects}/{'-'.join(['lib', *missing])}"
    if os.path.exists(f"{folder}/done"):  # no need to wait while another run links other libraries
        return folder
    os.makedirs(folder, exist_ok=True)
    with open(f"{objects}/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(f"{objects}/done"):
            names = [name for _, sources in LIBRARIES.values() for name in sources]
            flags = ["-std=c++20", "-O1", "-fPIC", "-w", "-c"]
            compile_all([*flags, f"{SOURCES}/{name}.cpp", "-o", f"{objects}/{name}.o"] for name in names)
            write(f"{objects}/done", "")
        if not os.path.exists(f"{folder}/done"):
            verbs = [line for line in read(f"{SOURCES}/verbs.map").splitlines() if line.strip(" ;") not in missing]
            write(f"{folder}/verbs.map", "\n".join(verbs))
            hidden = "".join(f"{call}; {call}_v?; " for call in missing)
            write(f"{folder}/other.map", f"{{ local: {hidden}none; }};")
            for name, (number, sources) in LIBRARIES.items():
                script = f"{folder}/{'verbs' if name == 'libibverbs' else 'other'}.map"
                inputs = [f"{objects}/{source}.o" for source in sources] or ["-xc", os.devnull]
                inputs += [] if name.startswith("libstandin") else [f"{folder}/libstandin"]
                flags = f"-Wl,--as-needed,-Bsymbolic-functions,-z,nodelete,-soname,{name}.so.{number},--version-script,{script}"
                compile_all([["-shared", "-pthread", flags, *inputs, "-ldl", "-o", f"{folder}/{name}"]])
            write(f"{folder}/done", "")
    return folder
