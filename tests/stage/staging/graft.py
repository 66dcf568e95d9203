"""Adds files to the real file system, /sys included, as this mount namespace alone sees it."""

import os

from .files import copy, link
from .mounts import bind, mount


def is_folder(path):
    return os.path.isdir(path) and not os.path.islink(path)


def cover(folder, left_out):
    """Make a folder writable: put a tmpfs over it, and bring back its entries but those left out."""
    mode = os.stat(folder).st_mode & 0o7777
    names = set(os.listdir(folder)) - left_out
    real = os.open(folder, os.O_PATH)
    mount("tmpfs", "tmpfs", folder, data=f"mode={mode:o}")
    for name in names:
        source = f"/proc/self/fd/{real}/{name}"
        if os.path.islink(source):
            link(os.readlink(source), f"{folder}/{name}")
        else:
            bind(source, f"{folder}/{name}")
    os.close(real)


def graft(source, target, hidden):
    """Merge the folder `source` into `target`. The real files that are in its way vanish, and so do those `hidden`."""
    names = set(os.listdir(source))
    gone = {name for name in os.listdir(target) if f"{target}/{name}" in hidden}
    merged = {name for name in names - gone if is_folder(f"{source}/{name}") and is_folder(f"{target}/{name}")}
    if names - merged or gone:
        cover(target, left_out=names - merged | gone)
    for name in names - merged:
        copy(f"{source}/{name}", f"{target}/{name}")
    for name in merged:
        graft(f"{source}/{name}", f"{target}/{name}", hidden)
