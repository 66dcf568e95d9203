"""The kernel's log on staged nodes, where /dev/kmsg is a plain file of records."""

import json
import os

from harness import alarms, faults, finding, outcome, report_of, run

STALLED = "3,900,2000000,-;mlx5_core 0000:19:00.0: poll_health:819:(pid 0): device's health compromised\n"
BLOCKED = "3,901,3000000,-;DMAR: [DMA Write NO_PASID] Request device [19:00.0] fault addr 0x28000000000"


def test_a_line_that_comes_during_a_failed_transfer_is_quoted(staged):
    append = f"echo '{BLOCKED}' >> /dev/kmsg"
    options = [*faults("transfer=unreachable,route=gpu"), "--on-transfer", append]
    report = staged("one-switch", *options, write={"dev/kmsg": "6,1,1000,-;Linux version 6.1\n"}).report()
    assert outcome(report) == ("not-ready", "transfer-failed")
    assert {"source": "kernel log, during this run", "value": BLOCKED.partition(";")[2]} in finding(report)["evidence"]
    assert "kernel-log-errors" not in alarms(report)


def test_a_capture_keeps_only_known_lines_and_replays(staged, scratch):
    private = "6,1,1000,-;audit: user=alice\n4,2,2000,-;NVRM: Xid (PCI:0000:18:00): 119, pid=7, name=alice, Timeout\n"
    capture = staged("one-switch", write={"dev/kmsg": private + STALLED}).run("capture").stdout
    assert "alice" not in capture
    (scratch / "capture.json").write_text(capture)
    report = report_of(run("--json", "--from", scratch / "capture.json"))
    assert outcome(report) == ("ready", None)
    assert [item["subjects"] for item in report["findings"] if item["code"] == "kernel-log-errors"] == [
        ["mlx5_0"],
        ["0000:18:00.0"],
    ]


def test_a_sysroot_gives_only_its_own_log(tree):
    root = tree(write={"dev/kmsg": STALLED})
    assert alarms(report_of(run("--json", "--sysroot", root))) == {"kernel-log-errors"}

    (root / "dev/kmsg").unlink()
    os.mknod(root / "dev/kmsg", 0o20644, os.makedev(1, 11))
    checks = json.loads(run("--json", "--sysroot", root).stdout)["checks"]
    assert [check["status"] for check in checks if check["id"] == "gpu.log"] == ["skip"]


def test_a_pipe_in_its_place_does_not_block(tree):
    root = tree()
    os.mkfifo(root / "dev/kmsg")
    assert outcome(report_of(run("--json", "--sysroot", root))) == ("likely-ready", None)
