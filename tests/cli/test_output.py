"""Files and terminals."""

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


@pytest.mark.slow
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
        assert run(*HEALTHY, "-o", path.name, cwd=scratch).stdout == ""
        assert reader.read() == "old"
    assert path.read_text() == run(*HEALTHY).stdout and path.stat().st_mode & 0o777 == 0o640
    assert os.listdir(scratch) == ["report"]


@pytest.mark.files
@pytest.mark.parametrize(
    "words, kind",
    [
        ("--from in -o in", "capture"),
        ("capture --from in -o ./hard-link", "capture"),
        ("topo --from symlink -o in", "capture"),
        ("--from - -o in", "capture"),
        ("--from capture --config in -o in", "config"),
        ("explain --log in -o in", "log"),
        ("fleet report --hosts in -o in", "hosts"),
        ("fleet . -o in", "report"),
        ("diff report in -o in", "report"),
    ],
)
def test_never_over_an_input(scratch, words, kind):
    texts = {
        "capture": HEALTHY[1].read_text(),
        "report": (CAPTURES.parent / "formats/report-1.json").read_text(),
        "config": "expect-gpus = 1\n",
        "log": "ibv_reg_mr failed\n",
        "hosts": "n1\n",
    }
    for name, text in (texts | {"in": texts[kind]}).items():
        (scratch / name).write_text(text)
    (scratch / "symlink").symlink_to("in")
    os.link(scratch / "in", scratch / "hard-link")
    with (scratch / "in").open() as file:
        result = run(*words.split(), cwd=scratch, stdin=file)
    assert result.returncode == 74 and "is an input" in result.stderr
    assert {(scratch / name).read_text() for name in ("in", "hard-link")} == {texts[kind]}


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


def test_roots_own_link_is_followed_only_as_far_as_it_is_roots(tree, scratch):
    (scratch / "real").mkdir()
    (scratch / "own").symlink_to("real")
    (scratch / "planted").symlink_to("real")
    os.lchown(scratch / "planted", 65534, 65534)
    (scratch / "own-to-planted").symlink_to("planted")
    assert run(*HEALTHY, "-o", scratch / "own-to-planted/first").returncode == 74
    assert run(*HEALTHY, "-o", scratch / "own/second").returncode == 0
    assert os.listdir(scratch / "real") == ["second"]


def test_root_writes_through_the_descriptor_of_the_folder_that_it_checked(tree, scratch):
    need_programs("strace")
    command = ["strace", "-e", "trace=%file", BINARY, *HEALTHY, "-o", scratch / "report"]
    calls = execute(command, env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr.splitlines()
    assert [call for call in calls if str(scratch) in call and not call.startswith("execve")] == []
    assert (scratch / "report").read_text() == run(*HEALTHY).stdout


def test_a_closed_pipe_or_a_full_device():
    reader, writer = os.pipe()
    os.close(reader)
    assert run(*HEALTHY, stdout=writer).returncode == 74
    os.close(writer)
    assert run(*HEALTHY, "-o", "/dev/full").returncode == 74
