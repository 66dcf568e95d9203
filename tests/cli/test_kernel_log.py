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
    private = "6,1,1000,-;audit: user=alice\n4,2,2000,-;NVRM: Xid (PCI:0000:18:00): 74, pid=7, name=alice, NVLink\n"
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


def test_an_xid_fails_a_passive_run_until_the_reset_is_noted(staged):
    xid = "4,900,2000000,-;NVRM: Xid (PCI:0000:18:00): 119, pid=7, name=python, Timeout\n"
    report = staged("one-switch", write={"dev/kmsg": xid}).report("--passive")
    assert outcome(report) == ("not-ready", "gpu-error")
    note = "gdr-doctor: reset 0000:18:00.0"
    assert any(note in step for step in finding(report)["fix"]["steps"])

    report = staged("one-switch", write={"dev/kmsg": f"{xid}12,901,3000000,-;{note}\n"}).report("--passive")
    assert outcome(report) == ("likely-ready", None)


def test_a_nic_without_memory_keys_gets_that_fix(staged):
    line = "3,900,5000,-;mlx5_core 0000:19:00.0: CREATE_MKEY(0x200) op_mod(0x0) failed, status no resources(0xf)\n"
    report = staged("one-switch", *faults("ibv_reg_mr+ibv_reg_dmabuf_mr=11"), write={"dev/kmsg": line}).report()
    assert "rdma resource show" in finding(report)["fix"]["steps"]


def test_a_pipe_in_its_place_does_not_block(tree):
    root = tree()
    os.mkfifo(root / "dev/kmsg")
    assert outcome(report_of(run("--json", "--sysroot", root))) == ("likely-ready", None)
