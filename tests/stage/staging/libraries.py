"""Puts the stand-ins where the loader looks."""

import bisect
import glob
import os
import re
import struct

from .files import link, read, remove, write
from .mounts import mount, overlay
from .options import fault_table
from .standins import LIBRARIES, PROVIDERS

REPLACED = re.compile(r"lib(cuda|nvidia-ml|ibverbs|nccl|nccl-net.*|ucp|gdrapi|mlx4|mlx5|efa)\.so")


def rewrite_loader_cache(root, folder, sonames):
    """Make ld.so.cache, and so `ldconfig -p`, list the stand-ins in place of the real libraries."""
    data = read("/etc/ld.so.cache", "rb")
    if not data.startswith(b"glibc-ld.so.cache1.1"):
        raise ValueError("/etc/ld.so.cache has a format from before glibc 2.32")

    def text(offset):
        return os.fsdecode(data[offset : data.index(0, offset)])

    def order(entry):
        return [
            (-1, -int(part)) if part.isdigit() else (0, -ord(part)) for part in re.findall(r"\d+|.", entry[1] + "\0")
        ]

    table = struct.iter_unpack("=iIIIQ", data[48 : 48 + 24 * struct.unpack_from("=I", data, 20)[0]])
    entries = [(flags, text(name), text(path)) for flags, name, path, _, hardware in table if not hardware]
    entries = [entry for entry in entries if not REPLACED.match(entry[1])]
    native = next(
        flags
        for flags, name, path in entries
        if name == "libc.so.6" and os.path.realpath(os.path.dirname(path)) == folder
    )
    for soname in sonames:
        bisect.insort(entries, (native, soname, f"{folder}/{soname}"), key=order)
    rows, strings, start = bytearray(), bytearray(), 48 + 24 * len(entries)
    for flags, name, path in entries:
        name, path, at = os.fsencode(name), os.fsencode(path), start + len(strings)
        rows += struct.pack("=iIIIQ", flags, at, at + len(name) + 1, 0, 0)
        strings += name + b"\0" + path + b"\0"
    write(
        f"{root}/etc/ld.so.cache",
        data[:20] + struct.pack("=II", len(entries), len(strings)) + data[28:32] + bytes(16) + rows + strings,
    )


def installed_libraries(options):
    absent = {"libibverbs-real-gpu", *options.without}
    if absent & {"providers", "libibverbs"}:
        absent |= {*PROVIDERS}
    return [name for name in LIBRARIES if name not in absent]


def install(root, folder, options, built):
    """Put the stand-ins into the system's library folder, in place of the real libraries."""
    for name in filter(REPLACED.match, os.listdir(folder)):
        remove(f"{root}{folder}/{name}")
    if {"providers", "libibverbs"} & {*options.without}:
        remove(f"{root}{folder}/libibverbs")
        remove(f"{root}/etc/libibverbs.d")
    versions = {"libnvidia-ml": options.versions["libcuda"], "libibverbs": "1.14.44.0", **options.versions}
    sonames = []
    for name in installed_libraries(options):
        soname = LIBRARIES[name].soname
        file = f"{name}.so.{versions[name]}" if name in versions and name != options.unnumbered else soname
        write(f"{root}{folder}/{file}", read(f"{built}/{name}", "rb"), 0o755)
        link(file, f"{root}{folder}/{soname}")
        sonames.append(soname)
    # A provider's plug-in is a link to its library. Keep it from dangling.
    for plugin in glob.glob(f"{root}{folder}/libibverbs/*"):
        if os.path.islink(plugin) and not os.path.exists(plugin):
            write(plugin, read(f"{built}/libstandin-empty", "rb"))
    rewrite_loader_cache(root, folder, sonames)
    preloaded = ["libstandin-kernel", *(["libstandin-clock"] if options.hangs == "skip" else [])]
    write(f"{root}/etc/ld.so.preload", "".join(f"{folder}/{LIBRARIES[name].soname}\n" for name in preloaded))


def hide_real_libraries():
    search = os.environ.pop("LD_LIBRARY_PATH", "").split(":")
    if search := [path for path in search if os.path.isdir(path) and not any(map(REPLACED.match, os.listdir(path)))]:
        os.environ["LD_LIBRARY_PATH"] = ":".join(search)


def stage_libraries(root, options, built):
    lib = os.path.realpath("/lib")
    folder = os.path.dirname(re.search(r"/\S*/libc[.-]\S*", read("/proc/self/maps"))[0])
    for top in [lib] if folder.startswith(f"{lib}/") else {lib, folder}:
        overlay(root, top, top)
    if os.path.isdir(f"{options.tree}/lib/modules"):
        overlay(root, f"{options.tree}/lib/modules", f"{lib}/modules")
    elif os.path.isdir(f"{lib}/modules"):
        mount("tmpfs", "tmpfs", f"{root}{lib}/modules")
    install(root, folder, options, built)
    for name, version in options.versions.items():
        write(f"{root}/.stage/version/{name}", version)
    write(f"{root}/.stage/block", f"{options.block}\n")
    write(f"{root}/.stage/on-transfer", options.on_transfer)
    write(f"{root}/.stage/faults", fault_table(options.faults))
    hide_real_libraries()
    os.environ["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}"
