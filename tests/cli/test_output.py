"""Files, terminals and pictures."""

import os
import pty
import subprocess

import pytest
from harness import BINARY, CAPTURES, environment, execute, need_programs, run

HEALTHY = ("--from", CAPTURES / "ready/staged-roce.json")


def on_terminal(command, **env):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [str(word) for word in command], stdout=theirs, stderr=theirs, env=environment({"TERM": "xterm"} | env)
    ):
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 65536):
                shown += piece
        except OSError:  # the other side has closed
            os.close(ours)
    return shown.decode()


def test_colour_and_layout_follow_the_terminal():
    assert "\x1b[32m" in on_terminal([BINARY, *HEALTHY])
    assert (
        "\x1b"
        not in on_terminal([BINARY, *HEALTHY], NO_COLOR="0")
        + on_terminal([BINARY, *HEALTHY], TERM="dumb")
        + run(*HEALTHY).stdout
    )
    assert "\x1b" in run(*HEALTHY, "--color", "always", env={"NO_COLOR": "1"}).stdout
    assert (
        on_terminal([BINARY, *HEALTHY, "--json"]).count("\n") > 100 and run(*HEALTHY, "--json").stdout.count("\n") == 1
    )


def test_a_slow_run_shows_progress_on_a_terminal_only(staged):
    machine = staged("one-switch", "--fault", "cuInit=delay:2000")
    assert "waiting for cuInit" in on_terminal(machine.command(BINARY))
    assert machine.run().stderr == ""


@pytest.mark.files
def test_a_file_is_replaced_whole_and_keeps_its_mode(scratch):
    path = scratch / "report"
    path.write_text("old")
    path.chmod(0o640)
    with path.open() as reader:
        assert run(*HEALTHY, "-o", path).stdout == ""
        assert reader.read() == "old"
    assert path.read_text() == run(*HEALTHY).stdout and path.stat().st_mode & 0o777 == 0o640
    assert os.listdir(scratch) == ["report"]


def test_a_full_disk_leaves_the_old_file(staged):
    script = "mount -t tmpfs -o size=4k none /mnt; cd /mnt; echo old >r; $GDR --json -o r; echo $? $(ls -A) $(cat r)"
    assert staged().shell(script).stdout == "74 r old\n"


def test_a_mount_point_is_written_in_place(staged, scratch):
    (scratch / "log").write_text("a longer old text, " * 9)
    staged().shell(
        f"touch /dev/termination-log; mount --bind {scratch}/log /dev/termination-log; $GDR --format line -o /dev/termination-log"
    )
    assert (scratch / "log").read_text() == "ready: bytes compared on 1 GPU\n"


def test_root_follows_no_link(tree, scratch):
    (scratch / "precious").write_text("kept")
    (scratch / "link").symlink_to("precious")
    (scratch / "folder").symlink_to(".")
    os.lchown(scratch / "folder", 65534, 65534)
    assert [run(*HEALTHY, "-o", scratch / name).returncode for name in ("link", "folder/precious")] == [74, 74]
    assert (scratch / "precious").read_text() == "kept"


def test_a_closed_pipe_or_a_full_device():
    reader, writer = os.pipe()
    os.close(reader)
    assert run(*HEALTHY, stdout=writer).returncode == 74
    os.close(writer)
    assert run(*HEALTHY, "-o", "/dev/full").returncode == 74


@pytest.mark.files
@pytest.mark.parametrize("machine", ["xe9680-h100", "dgx-a100", "aws-p5", "azure-ndv5", "oci-gb200"])
def test_topology_fits_80_columns(tree, machine):
    text = run("topo", "--sysroot", tree(machine, acs={"all": "001d"})).stdout
    assert max(map(len, text.splitlines())) <= 80 and "GPU3" in text and "*" in text


def test_picture_marks_the_pairs_and_the_faults(tree):
    need_programs("dot")
    root = tree("xe9680-h100", acs={"0000:4a:02.0": "001d"}, link={"0000:3c:00.0": "32x8"})
    dot = run("topo", "--format", "dot", "--sysroot", root).stdout
    assert dot.count("dashed") == 12
    assert [line.split('"')[1] for line in dot.splitlines() if "#d62728" in line] == ["0000:4a:02.0", "0000:39:02.0"]
    drawn = execute(["dot", "-Tsvg"], input=dot)
    assert (drawn.returncode, drawn.stderr) == (0, "")
