"""Files and exit statuses; the unit tests have what counts as a difference."""

import json

import pytest
from harness import CAPTURES, ROOT, run, valid

pytestmark = pytest.mark.files

HEALTHY = CAPTURES / "ready/staged-roce.json"
FIRST_RELEASE = ROOT / "tests/formats/report-1.json"


def test_a_capture_and_its_report_do_not_differ():
    result = run("diff", HEALTHY, "-", "--json", input=run("--from", HEALTHY, "--json").stdout)
    assert (result.returncode, valid("diff", result.stdout)["changes"]) == (0, [])


def test_a_report_of_the_first_release():
    """What only a later release records is no difference."""
    later = json.loads(FIRST_RELEASE.read_text())
    firmware = later["nics"][0]["firmware"]
    later["nics"][0] |= {"firmware": "99.1", "board_id": "MT_0000000001", "rail": True}
    result = run("diff", FIRST_RELEASE, "-", "--json", input=json.dumps(later, indent=1))
    assert result.returncode == 1
    assert valid("diff", result.stdout)["changes"] == [
        {"kind": "fact", "fact": "firmware", "subject": later["nics"][0]["name"], "from": firmware, "to": "99.1"}
    ]


@pytest.mark.parametrize(
    "words, status, message",
    [
        ([HEALTHY], 64, "OLD NEW"),
        (["-", "-"], 64, "standard input"),
        ([HEALTHY, "/no/such/file"], 65, "/no/such/file"),
        ([HEALTHY, ROOT / "LICENSE"], 65, "LICENSE: has no report"),
    ],
)
def test_refusals(words, status, message):
    result = run("diff", *words, input="")
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
