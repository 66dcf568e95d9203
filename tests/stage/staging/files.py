"""Small operations on files."""

import ctypes
import os
import stat


libc = ctypes.CDLL(None, use_errno=True)


def system(call, *arguments):
    if getattr(libc, call)(*(os.fsencode(a) if isinstance(a, str) else a for a in arguments)):
        raise OSError(ctypes.get_errno(), f"{call}{arguments[:2]}: {os.strerror(ctypes.get_errno())}")


def read(path, mode="r"):
    with open(path, mode) as file:
        return file.read()


def write(path, content, mode=0o644):
    remove(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    os.chmod(path, mode)


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            remove(f"{path}/{name}")
        os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)


def link(target, path):
    if not os.path.lexists(path):
        os.symlink(target, path)


def copy(source, target):
    """Merge source into target. A device becomes the null device."""
    status = os.lstat(source)
    if stat.S_ISLNK(status.st_mode):
        remove(target)
        return link(os.readlink(source), target)
    if stat.S_ISDIR(status.st_mode):
        os.makedirs(target, exist_ok=True)
        for name in os.listdir(source):
            copy(f"{source}/{name}", f"{target}/{name}")
    elif stat.S_ISREG(status.st_mode):
        write(target, read(source, "rb"))
    else:
        os.mknod(target, stat.S_IFCHR, os.makedev(1, 3))
    os.chown(target, status.st_uid, status.st_gid)
    os.chmod(target, stat.S_IMODE(status.st_mode))
