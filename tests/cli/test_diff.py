"""Files and exit statuses; the unit tests have what counts as a difference."""

import json

import pytest
from harness import CAPTURES, ROOT, run, valid

HEALTHY = CAPTURES / "ready/staged-roce.json"
FIRST_RELEASE = ROOT / "tests/formats/report-1.json"


@pytest.mark.files
def test_a_capture_and_its_report_do_not_differ():
    result = run("diff", HEALTHY, "-", "--json", input=run("--from", HEALTHY, "--json").stdout)
    assert (result.returncode, valid("diff", result.stdout)["changes"]) == (0, [])


@pytest.mark.files
def test_a_report_of_the_first_release():
    """What only a later release records is no difference."""
    later = json.loads(FIRST_RELEASE.read_text())
    firmware = later["nics"][0]["firmware"]
    later["nics"][0] |= {"firmware": "99.1", "board_id": "MT_0000000001", "rail": True}
    result = run("diff", FIRST_RELEASE, "-", "--json", input=json.dumps(later, indent=1))
    assert result.returncode == 1
    assert valid("diff", result.stdout)["changes"] == [
        {"kind": "fact", "fact": "firmware", "subject": "mlx5_0", "from": firmware, "to": "99.1", "worse": False}
    ]


@pytest.mark.files
@pytest.mark.parametrize(
    "words, status, message",
    [
        ([], 64, "OLD [NEW]"),
        ([CAPTURES, HEALTHY], 64, "another folder"),
        (["-", "-"], 64, "standard input"),
        ([HEALTHY, "/no/such/file"], 65, "/no/such/file"),
        ([HEALTHY, ROOT / "LICENSE"], 65, "LICENSE: has no report"),
    ],
)
def test_refusals(words, status, message):
    result = run("diff", *words, input="")
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


@pytest.mark.parametrize(
    "now, status, ending",
    [
        ({}, 0, "No difference"),
        ({"kernel": "6.8.0-1-generic"}, 1, "1 difference; nothing got worse"),
        ({"link": {"0000:19:00.0": "32x8"}}, 1, "worse: link-degraded on "),
        ({"modules": {"nvidia_peermem": "installed"}}, 1, "worse: peermem-not-loaded"),
    ],
)
def test_old_alone_is_compared_with_this_node(staged, now, status, ending):
    result = staged(**now).run("diff", "-", input=staged().run("--json").stdout)
    assert result.returncode == status and ending in result.stdout.splitlines()[-1], result.stdout


def test_this_node_is_judged_as_the_old_one_was_but_runs_no_library_for_it(staged):
    node = staged(iommu="translating")
    old = node.report("--ignore", "iommu-translating")
    old["policy"] |= {"prove": ["nccl"], "nccl_library": "/no/such/library", "require": ["nccl"]}
    assert node.run("diff", "-", input=json.dumps(old)).stdout.endswith("No difference\n")


@pytest.mark.files
def test_folders_share_a_line_and_miss_no_host(scratch):
    report = json.loads(run("--from", HEALTHY, "--json").stdout)
    upgraded = report | {"node": report["node"] | {"kernel": "9.1"}}
    for folder, content, hosts in ("before", report, ["n1", "n2", "n3"]), ("after", upgraded, ["N1.site", "n2"]):
        (scratch / folder).mkdir()
        (scratch / folder / "all").write_text("".join(json.dumps(content | {"host": host}) + "\n" for host in hosts))
    (scratch / "after/notes").write_text("to do")
    result = run("diff", scratch / "before", scratch / "after")
    assert f"  n[1-2]: kernel: {report['node']['kernel']} -> 9.1\n" in result.stdout
    assert result.stdout.endswith("2 differences; worse on n3: report now absent\n")
    assert result.returncode == 1 and "left out" in result.stderr and "notes" in result.stderr
