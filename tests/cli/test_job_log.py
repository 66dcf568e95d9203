"""job --log on files. What it makes of a log's lines is tested in tests/unit."""

import json

import pytest
from harness import run, valid

CHANNEL = "{}:42:43 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0{}\n"
WITH_GDR = CHANNEL.format("far-n1", "/GDRDMA")
WITHOUT_GDR = CHANNEL.format("far-n2", "")


@pytest.mark.parametrize("arguments", [["--log", "a", "b"], ["--log", "a", "--log", "b"], ["--log=a", "b"]])
def test_files_are_read_as_one_job(tmp_path, arguments):
    (tmp_path / "a").write_text(WITH_GDR)
    (tmp_path / "b").write_text(WITHOUT_GDR)
    result = run("job", "--json", *arguments, cwd=tmp_path)
    assert (result.returncode, valid("job", result.stdout)["uses_gdr"]) == (1, "partly")


@pytest.mark.parametrize("log, status, start", [(WITH_GDR, 0, "yes: "), ("", 2, "not-observed: ")])
def test_the_status_follows_the_answer(log, status, start):
    result = run("job", "--format", "line", "--log", "-", input=log)
    assert result.returncode == status
    assert result.stdout.startswith(start)


def test_mistakes_are_refused(tmp_path):
    assert run("job").returncode == 64
    assert run("job", "--log", "-", "--", "true").returncode == 64
    assert run("job", "--log", "absent", cwd=tmp_path).returncode == 65


def test_explain_gives_the_answer_for_a_log_without_errors():
    assert run("explain", "-", input=WITH_GDR).stdout.endswith("YES  GDR on 1 of 1 GPU\n")
    assert "NCCL_DEBUG=INFO" in run("explain", "-", input="step 1\n").stdout
    answer = json.loads(run("explain", "--json", "-", input=WITH_GDR + WITHOUT_GDR).stdout)
    assert answer["job"]["uses_gdr"] == "partly"
    assert "job" not in json.loads(run("explain", "--json", "-", input="Couldn't allocate MR with error=93").stdout)


def test_fleet_adds_the_reports_up():
    reports = "".join(run("job", "--json", "--log", "-", input=log).stdout for log in (WITH_GDR, WITHOUT_GDR))
    summary = valid("fleet", run("fleet", "--json", "-", input=reports).stdout)
    assert [(group["hosts"], group["uses_gdr"]) for group in summary["groups"]] == [
        (["far-n2"], "no"),
        (["far-n1"], "yes"),
    ]
    assert summary["job_gpus"] == {"all": 2, "with_gdr": 1}
