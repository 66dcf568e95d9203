"""Files, folders and options; the unit tests have the parsing."""

import csv
import json
import os

import pytest
from harness import CAPTURES, run, valid

pytestmark = pytest.mark.files


@pytest.fixture
def reports(scratch):
    report = json.loads(run("--from", CAPTURES / "ready/staged-roce.json", "--json").stdout)
    (scratch / "rack").mkdir()
    (scratch / "rack/a.json").write_text(
        json.dumps(report | {"host": "n1", "time": "2999-01-01T00:00:00Z"}, indent=4, sort_keys=True)
    )
    (scratch / "n2.json").write_text(json.dumps(report | {"host": None, "time": "2001-01-01T00:00:00Z"}))
    (scratch / ".draft").write_text("{")
    return scratch


def test_folders(reports):
    result = run("fleet", reports, "--json")
    assert result.returncode == 0 and valid("fleet", result.stdout)["groups"][0]["hostlist"] == "n[1-2]"


def test_silent_stale_and_bad_are_listed_and_stop_nothing(reports):
    (reports / "empty").touch()
    (reports / "capture").write_text((CAPTURES / "ready/staged-roce.json").read_text())
    os.mkfifo(reports / "fifo")
    words = ("fleet", reports, reports / "gone", "--hosts", "-", "--max-age", "7d")
    result = run(*words, "--json", input="n[1-3]\r\n")
    summary = valid("fleet", result.stdout)
    assert (result.returncode, summary["nodes"], summary["missing"], summary["stale"]) == (2, 2, ["n3"], ["n2"])
    assert [os.path.basename(path) for path in summary["unreadable"]] == ["capture", "empty", "fifo", "gone"]
    rows = list(csv.DictReader(run(*words, "--format", "csv", input="n[1-3]").stdout.splitlines()))
    assert [row["report"] for row in rows] == ["current", "stale", "missing", *["unreadable"] * 4]
