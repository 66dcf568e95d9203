"""explain on files. What it makes of lines and words is tested in tests/unit."""

import json

from harness import run

LOST = "{}:1:2 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.9<1> with status=12 opcode=0\n"
BROKEN = "n9:1:2 [0] NCCL INFO Bootstrap: Using eno1:192.0.2.9<0>\nn9:1:2 [0] NCCL WARN Got async event : port error"


def test_files_are_read_as_one_job(tmp_path):
    for name, text in {"a.out": LOST.format("n1"), "b.out": LOST.format("n2"), "c": BROKEN}.items():
        (tmp_path / name).write_text(text)
    answer = json.loads(run("explain", "--json", "a.out", "b.out", "c", cwd=tmp_path).stdout)
    first = answer["matches"][0]
    assert (first["file"], first["line"], first["host"], first["candidates"][0]) == ("c", 2, "n9", "port-down")
    assert answer["common_peer"] == {"host": "n9", "lost_by": 2}
    assert answer["next_command"] == "gdr-doctor --require nccl"


def test_a_dash_is_standard_input():
    assert "port-down" in run("explain", "-", input=BROKEN).stdout


def test_a_word_wins_over_a_file_of_its_name(tmp_path):
    (tmp_path / "acs").write_text(BROKEN)
    assert "acs-redirect" in run("explain", "acs", cwd=tmp_path).stdout
    assert "port-down" in run("explain", "./acs", cwd=tmp_path).stdout


def test_a_missing_file_is_not_read_as_words(tmp_path):
    result = run("explain", "job.log", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (65, "")
    assert "job.log: No such file" in result.stderr
