"""A real kernel's answers: Debian's, under QEMU, with soft RoCE and the real libibverbs. One boot serves all."""

import json

import pytest
from harness import BINARY, ROOT, alarms, execute, finding, need_programs, outcome, valid

HERE = ROOT / "tests/guest"
# An IOMMU, and two root ports with ACS: one for the "GPU", one for the "NIC".
MACHINE = """-device intel-iommu,intremap=on -device pxb-pcie,id=host,bus=pcie.0,addr=2,bus_nr=0x40
    -device pcie-root-port,id=first,bus=host,chassis=1 -device bochs-display,bus=first,romfile=
    -device pcie-root-port,id=second,bus=host,chassis=2 -device e1000e,bus=second,romfile="""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need_programs("qemu-system-x86_64", "rdma", "setpci")
    folder = tmp_path_factory.mktemp("guest")
    for command in [HERE / "build-standins"], [HERE / "guest-run", "--qemu", MACHINE, "--", HERE / "scenarios", BINARY]:
        done = execute(command, cwd=folder, env={"GUEST_TIMEOUT": "900"}, timeout=1000)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def report(results):
    return lambda name: valid("report", (results / f"{name}.json").read_text())


@pytest.mark.parametrize(
    "name, verdict, cause",
    [
        ("without-gpu", "not-ready", "no-gpu"),
        ("pages", "ready", None),
        ("user", "ready", None),
        ("unpinnable", "not-ready", "nic-unsupported"),
        ("memlock-0", "not-ready", "memlock-low"),
        ("memlock-64k", "not-ready", "memlock-low"),
        ("node-closed", "not-ready", "uverbs-node-denied"),
        ("node-missing", "not-ready", "uverbs-node-missing"),
        ("no-provider", "not-ready", "verbs-provider-missing"),
        ("port-down", "not-ready", "port-down"),
        ("wedged", "unknown", "probe-timeout"),
        ("wedged-again", "unknown", "probe-in-progress"),
        ("stuck", "not-ready", "probe-stuck"),
        ("freed", "ready", None),
        ("blocked-read", "ready", None),
    ],
)
def test_verdict(report, name, verdict, cause):
    assert outcome(report(name)) == (verdict, cause)


def test_the_control_passes_without_a_gpu(report):
    assert {"id": "proof.control", "status": "pass"} in report("without-gpu")["checks"]
    assert report("pages")["pairs"][0]["host_memory"] == {"status": "works"}


def test_the_real_errnos_are_diagnosed(report):
    routes = report("as-mlx5")["pairs"][0]["routes"]
    assert (routes["peermem"]["errno"], routes["dmabuf"]["errno"]) == (14, 95)
    assert {"peermem-api-missing", "dmabuf-nic-unsupported"} <= alarms(report("as-mlx5"))
    assert "EPERM" in json.dumps(finding(report("memlock-0"))) and "ENOMEM" in json.dumps(
        finding(report("memlock-64k"))
    )


def test_registration_needs_no_link(report):
    assert report("port-down")["pairs"][0]["routes"]["peermem"]["status"] == "registers"


def test_real_acs_bits_and_iommu_groups(report):
    assert finding(report("pages"), "acs-redirect")["subjects"] == ["0000:40:00.0", "0000:40:01.0"]
    assert finding(report("changed"), "acs-redirect")["subjects"] == ["0000:40:01.0"]
    assert finding(report("user"), "acs-unreadable")["status"] == "unknown"
    assert finding(report("pages"), "iommu-translating")["evidence"][0]["value"].startswith("DMA")


def test_a_real_module_through_libkmod(report):
    assert report("pages")["driver"] == {
        "version": "570.1",
        "flavour": "open",
        "version_on_disk": "570.1",
        "flavour_on_disk": "open",
        "license_on_disk": "Dual MIT/GPL",
    }
    assert "driver-disk-mismatch" in alarms(report("changed")) - alarms(report("pages"))


def test_real_transfers_are_timed(report):
    rates = report("pages")["pairs"][0]["bandwidth"]
    assert min(rates["to_gpu_gbps"], rates["from_gpu_gbps"], rates["host_gbps"]) > 0


def test_workers_do_not_pile_up_on_a_wedged_gpu(report, results):
    assert "cuInit" in finding(report("wedged"))["message"]
    assert (results / "wedged-workers.json").read_text() == "1\n"


def test_a_read_that_blocks_in_the_kernel_is_named(report):
    assert "/proc/driver/nvidia/params" in finding(report("blocked-read"), "probe-timeout")["message"]
