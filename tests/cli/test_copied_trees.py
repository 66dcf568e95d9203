"""A healthy node's tree, as tar and cp leave it, is not failed."""

import os
import stat
from pathlib import Path

import pytest
from harness import alarms, need, report_of, run, write_node


def entries(tree, is_kind):
    paths = (Path(folder, name) for folder, folders, files in os.walk(tree) for name in folders + files)
    return [path for path in paths if is_kind(path.lstat().st_mode)]


def pad_with_nuls(tree):
    for path in entries(tree / "sys", stat.S_ISREG):
        path.write_bytes(path.read_bytes().ljust(4096, b"\0"))


def drop_device_nodes(tree):
    for path in entries(tree, stat.S_ISCHR):
        path.unlink()


def copy_device_nodes_as_files(tree):
    for path in entries(tree, stat.S_ISCHR):
        path.unlink()
        path.touch(0o600)


def drop_links(tree):
    for path in entries(tree, stat.S_ISLNK):
        path.unlink()


def copy_links_as_text(tree):
    for path in entries(tree, stat.S_ISLNK):
        target = os.readlink(path)
        path.unlink()
        path.write_text(target)


def copy_links_as_folders(tree):
    """Like cp -rL, stopped before it goes round sysfs's loops."""

    def copy(source, target, links_left):
        target.mkdir()
        for entry in source.iterdir():
            if entry.is_file():
                (target / entry.name).write_bytes(entry.read_bytes())
            elif not entry.is_symlink():
                copy(entry, target / entry.name, links_left)
            elif links_left and entry.name != "subsystem":
                copy(entry, target / entry.name, links_left - 1)

    copy(tree / "sys", tree / "copy", 2)
    (tree / "sys").rename(tree / "original")
    (tree / "copy").rename(tree / "sys")


@pytest.mark.parametrize(
    "damage, verdict",
    [
        (pad_with_nuls, "likely-ready"),
        (drop_device_nodes, "likely-ready"),
        (copy_device_nodes_as_files, "likely-ready"),
        (copy_links_as_folders, "likely-ready"),
        (drop_links, "unknown"),
        (copy_links_as_text, "unknown"),
    ],
)
def test_a_copied_tree_raises_no_alarm(tmp_path, damage, verdict):
    need(os.geteuid() == 0, "device nodes need root")
    tree = write_node(tmp_path, "one-switch", {})
    damage(tree)
    report = report_of(run("--json", "--sysroot", tree, "--user", "65534"))
    assert (report["verdict"], alarms(report)) == (verdict, set())
