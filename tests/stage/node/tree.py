"""Files, links and device nodes, held in memory until they are saved."""

import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple


class Link(NamedTuple):
    target: str


class CharNode(NamedTuple):
    major: int
    minor: int


class Tree(dict[str, str | bytes | Link | CharNode | None]):
    """Path -> what is there; None is a folder."""

    def attrs(self, folder: str, **values: object) -> None:
        self.update({f"{folder}/{name}": f"{value}\n" for name, value in values.items()})

    def link(self, path: str, target: str) -> None:
        """Link as sysfs does: relative, and always ending in the target's name."""
        here, there = path.split("/")[:-1], target.split("/")
        shared = len(os.path.commonprefix([here, there[:-1]]))
        self[path] = Link("../" * (len(here) - shared) + "/".join(there[shared:]))

    def class_device(self, kind: str, name: str, parent: str | None) -> str:
        path = f"{parent or 'sys/devices/virtual'}/{kind}/{name}"
        self.link(f"sys/class/{kind}/{name}", path)
        self.link(f"{path}/subsystem", f"sys/class/{kind}")
        if parent:
            self.link(f"{path}/device", parent)
        return path

    def resolve(self, path: str) -> str:
        """The path with the links among its folders followed."""
        done = ""
        for name in path.split("/")[:-1]:
            step = os.path.join(done, name)
            entry = self.get(step)
            done = os.path.normpath(os.path.join(done, entry.target)) if isinstance(entry, Link) else step
        return os.path.join(done, os.path.basename(path))

    def matching(self, pattern: str) -> list[str]:
        paths = [p for p in self if fnmatchcase(p, pattern) or fnmatchcase(p, f"{pattern}/*")]
        if not paths:
            raise ValueError(f"no path matches {pattern}")
        return paths

    def save(self, dest: Path) -> None:
        for folder in sorted({p if entry is None else os.path.dirname(p) for p, entry in self.items()}):
            os.makedirs(f"{dest}/{folder}", exist_ok=True)
        for name, entry in self.items():
            path = f"{dest}/{name}"
            if isinstance(entry, Link):
                os.symlink(entry.target, path)
            elif isinstance(entry, CharNode):
                os.mknod(path, stat.S_IFCHR, os.makedev(*entry))
                os.chmod(path, 0o666)
            elif entry is not None:
                with open(path, "wb", buffering=0) as file:
                    file.write(entry.encode() if isinstance(entry, str) else entry)
