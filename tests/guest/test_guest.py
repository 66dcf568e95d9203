"""A real kernel's answers: Debian's, under QEMU, with soft RoCE and the real libibverbs. One boot serves all."""

import json

import pytest
from harness import BINARY, ROOT, alarms, execute, finding, need_programs, outcome, valid

HERE = ROOT / "tests/guest"
# An IOMMU, and three root ports with ACS: one for the "GPU", and one for each "NIC". Nothing shows that it is a VM.
MACHINE = """-cpu Nehalem,hypervisor=off -smbios type=1,manufacturer=Example,product=Server
    -device intel-iommu,intremap=on -device pxb-pcie,id=host,bus=pcie.0,addr=2,bus_nr=0x40
    -device pcie-root-port,id=first,bus=host,chassis=1 -device bochs-display,bus=first,romfile=
    -device pcie-root-port,id=second,bus=host,chassis=2 -device e1000e,bus=second,romfile=
    -device pcie-root-port,id=third,bus=host,chassis=3 -device e1000e,bus=third,romfile="""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need_programs("qemu-system-x86_64", "rdma", "setpci", "dkms", "sudo")
    folder = tmp_path_factory.mktemp("guest")
    boot = [HERE / "guest-run", "--qemu", MACHINE, "--", HERE / "scenarios", BINARY]
    for command in [HERE / "build-standins"], [HERE / "build-packages"], boot:
        done = execute(command, cwd=folder, env={"GUEST_TIMEOUT": "1500"}, timeout=1600)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def report(results):
    return lambda name: valid("report", (results / f"{name}.json").read_text())


@pytest.fixture
def fix(results):
    """What fixes.py saw when it pasted a fix."""
    return lambda name: json.loads((results / f"fix-{name}.json").read_text())


def codes(report):
    return {item["code"] for item in report["findings"]}


@pytest.mark.parametrize(
    "name, verdict, cause",
    [
        ("without-gpu", "not-ready", "no-gpu"),
        ("pages", "ready", None),
        ("user", "ready", None),
        ("unpinnable", "not-ready", "nic-unsupported"),
        ("memlock-0", "not-ready", "memlock-low"),
        ("memlock-64k", "not-ready", "memlock-low"),
        ("wedged", "unknown", "probe-timeout"),
        ("wedged-again", "unknown", "probe-in-progress"),
        ("stuck", "not-ready", "probe-stuck"),
        ("freed", "ready", None),
        ("blocked-read", "ready", None),
        ("twins", "ready", None),
        ("small-mtu", "ready", None),
        ("lost-address", "ready", None),
        ("log-as-root", "ready", None),
        ("log-closed", "ready", None),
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


def test_registration_needs_no_link(fix):
    assert fix("port")["before"]["pairs"][0]["routes"]["peermem"]["status"] == "registers"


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


@pytest.mark.parametrize("name, code", [("small-mtu", "roce-mtu-mismatch"), ("lost-address", "roce-gid-missing")])
def test_a_rail_that_differs_from_its_twin_is_named(report, name, code):
    assert alarms(report(name)) - alarms(report("twins")) == {code}
    assert finding(report(name), code)["subjects"] == ["rxe1"]


@pytest.mark.parametrize("name", ["log-as-root", "log-open"])
def test_a_fault_that_the_kernel_logged_is_quoted(report, name):
    assert "DMAR" not in json.dumps(report("twins")["findings"])
    quoting = [item for item in report(name)["findings"] if "Request device [43:00.0]" in json.dumps(item["evidence"])]
    assert [item["status"] for item in quoting] == ["warn"]


def test_a_closed_log_changes_nothing(report):
    assert "DMAR" not in json.dumps(report("log-closed"))
    assert codes(report("log-closed")) == codes(report("log-open")) - {"kernel-log-errors"}


FATAL_FAULTS = ["node-closed", "node-missing", "provider", "port", "driver-not-loaded", "driver-not-built"]
PEERMEM_FAULTS = ["rebuild", "peermem-not-loaded"]
LESSER_FAULTS = ["memlock", "acs", "gdrdrv-missing", "gdrdrv-closed", "gdrdrv-stale"]


@pytest.mark.parametrize("name", FATAL_FAULTS + PEERMEM_FAULTS + LESSER_FAULTS)
def test_the_pasted_fix_removes_its_finding(fix, name):
    trial = fix(name)
    assert trial["code"] in alarms(trial["before"])
    assert trial["status"] == 0, trial["steps"] + trial["output"]
    assert trial["code"] not in codes(trial["after"]), trial["steps"] + trial["output"]


@pytest.mark.parametrize("name", PEERMEM_FAULTS + LESSER_FAULTS)
def test_the_pasted_fix_raises_no_other_alarm(fix, name):
    assert alarms(fix(name)["after"]) < alarms(fix(name)["before"])


@pytest.mark.parametrize("name", FATAL_FAULTS)
def test_the_fix_of_the_root_cause_makes_the_node_ready(fix, name):
    trial = fix(name)
    assert outcome(trial["before"]) == ("not-ready", trial["code"])
    assert outcome(trial["after"]) == ("ready", None)


@pytest.mark.parametrize("name, module", [("driver-not-loaded", "nvidia"), ("peermem-not-loaded", "nvidia-peermem")])
def test_a_loaded_module_is_also_listed_for_the_next_boot(fix, name, module):
    assert fix(name)["seen"].split() == [module]


@pytest.mark.parametrize("name", ["rebuild", "rebuild-that-fails"])
def test_a_rebuild_keeps_the_driver_of_the_only_kernel(fix, name):
    status, version = fix(name)["seen"].splitlines()
    assert status.startswith("nvidia/570.1") and status.endswith("installed") and version == "570.1"


def test_a_rebuild_that_fails_leaves_the_node_as_it_was(fix):
    trial = fix("rebuild-that-fails")
    assert "Bad return status for module build" in trial["output"]
    assert codes(trial["after"]) == codes(trial["before"])


def test_only_the_redirecting_acs_bits_are_cleared_and_not_while_the_iommu_translates(fix):
    assert fix("acs-while-translating")["seen"].split() == ["001d", "001d"]
    assert fix("acs")["seen"].split() == ["0011", "0011"]
