"""Builds the stand-in libraries, and links them anew for each set of missing calls."""

import fcntl
import glob
import hashlib
import os
from collections import namedtuple

from .files import read, write

SOURCES = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "standins")
CACHE = os.path.realpath(os.environ.get("STAGE_CACHE", os.path.join(SOURCES, "../../../build/stage-cache")))

Library = namedtuple("Library", "soname sources needs", defaults=[""])
VERBS_SOURCES = "devices regions queues transfers buffer responder network"
# Each comes after those that it needs.
LIBRARIES = {
    "libstandin": Library("libstandin.so.0", "files gpus faults memory"),
    "libstandin-kernel": Library("libstandin-kernel.so.0", "kernel"),
    "libstandin-clock": Library("libstandin-clock.so.0", "clock"),
    "libstandin-empty": Library("libstandin-empty.so.0", ""),
    "libcuda": Library("libcuda.so.1", "cuda", needs="libstandin"),
    "libnvidia-ml": Library("libnvidia-ml.so.1", "nvml", needs="libstandin"),
    "libibverbs": Library("libibverbs.so.1", f"{VERBS_SOURCES} pretend_dma", needs="libstandin"),
    "libibverbs-real-gpu": Library("libibverbs.so.1", f"{VERBS_SOURCES} real_dma", needs="libstandin"),
    "libmlx5": Library("libmlx5.so.1", "mlx5", needs="libibverbs libstandin"),
    "libefa": Library("libefa.so.1", "efa", needs="libibverbs libstandin"),
    "libnccl": Library("libnccl.so.2", "nccl", needs="libstandin"),
    "libgdrapi": Library("libgdrapi.so.2", "gdrapi", needs="libstandin"),
}
PROVIDERS = ("libmlx5", "libefa")


def digest(*paths):
    return hashlib.sha256(b"".join(read(path, "rb") for path in sorted(paths))).hexdigest()[:16]


def run_compiler(*commands):
    children = [os.posix_spawnp("g++", ["g++", *command], {"PATH": os.defpath, **os.environ}) for command in commands]
    if any([os.waitpid(child, 0)[1] for child in children]):
        raise ValueError("the stand-ins did not build; they need g++ 10 or later and libibverbs-dev")


def compile_changed():
    """Source's name -> its object file. One that is cached for this source and these headers is used again."""
    headers = glob.glob(f"{SOURCES}/*.h")
    names = {name for library in LIBRARIES.values() for name in library.sources.split()}
    objects = {name: f"{CACHE}/{name}-{digest(f'{SOURCES}/{name}.cpp', *headers)}.o" for name in names}
    changed = [name for name in names if not os.path.exists(objects[name])]
    flags = ["-std=c++20", "-O1", "-fPIC", "-w", "-c"]
    run_compiler(*([*flags, f"{SOURCES}/{name}.cpp", "-o", f"{objects[name]}.part"] for name in changed))
    for name in changed:
        os.rename(f"{objects[name]}.part", objects[name])
    return objects


def version_script(library, missing):
    path = f"{SOURCES}/{library.soname.partition('.')[0]}.map"
    if os.path.exists(path):
        return "\n".join(line for line in read(path).splitlines() if line.strip(" ;") not in missing)
    hidden = "".join(f"{call}; {call}_v?; " for call in missing)
    return f"{{ local: {hidden}none; }};"


def link_libraries(folder, objects, missing):
    for name, library in LIBRARIES.items():
        script = f"{folder}/{name}.map"
        write(script, version_script(library, missing))
        inputs = [objects[source] for source in library.sources.split()] or ["-xc", os.devnull]
        inputs += [f"{folder}/{other}" for other in library.needs.split()]
        flags = f"-Wl,--as-needed,-Bsymbolic-functions,-z,nodelete,-soname,{library.soname},--version-script,{script}"
        run_compiler(["-shared", "-pthread", flags, *inputs, "-ldl", "-o", f"{folder}/{name}"])


def build(missing):
    """The folder of built libraries that lack the given calls."""
    version = digest(os.path.realpath(__file__), *glob.glob(f"{SOURCES}/*"))
    folder = f"{CACHE}/{version}/{'-'.join(['lib', *missing])}"
    if os.path.exists(f"{folder}/done"):  # no need to wait while another run links other libraries
        return folder
    os.makedirs(folder, exist_ok=True)
    with open(f"{CACHE}/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(f"{folder}/done"):
            link_libraries(folder, compile_changed(), missing)
            write(f"{folder}/done", "")
    return folder
