"""`fabric` on a real kernel RDMA stack: soft-RoCE devices on one Linux bridge. One boot serves all."""

import pytest
from fabric_hosts import advice, ends, fabric_report
from harness import BINARY, execute, finding, need_programs, outcome
from test_guest import HERE, MACHINE

# While the guest computes, its clock counts 4 ns for each instruction. So a busy machine makes no host time out.
STEADY_CLOCK = "-icount shift=2"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need_programs("qemu-system-x86_64", "rdma", "ss", "ib_write_bw")
    folder = tmp_path_factory.mktemp("fabric-guest")
    boot = [HERE / "guest-run", "--qemu", f"{MACHINE} {STEADY_CLOCK}", "--", HERE / "fabric-scenarios", BINARY]
    for command in [HERE / "build-standins"], boot:
        done = execute(command, cwd=folder, env={"GUEST_TIMEOUT": "900"}, timeout=1000)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def report(results):
    return lambda name, rank=0: fabric_report((results / f"{name}-{rank}.json").read_text())


def test_gpu_memory_crosses_a_healthy_switch_and_is_timed(report):
    assert [outcome(report("healthy", rank)) for rank in range(3)] == [("ready", None)] * 3
    links = report("healthy")["links"]
    assert [(link["status"], link["memory"], link["gbps"] > 0) for link in links] == [("works", "gpu", True)] * 3


@pytest.mark.parametrize(
    "name, cause, culprit, words",
    [
        ("switch-mtu", "roce-mtu-mismatch", 1, "MTU of the switch port"),
        ("cut-off", "peer-unreachable", 1, "VLAN"),
        ("link-local", "roce-gid-missing", 0, "its address on this rail"),
        ("ipv6", "peer-unreachable", 0, "NCCL_IB_ADDR_FAMILY"),
    ],
)
def test_every_host_names_the_faulty_end(report, name, cause, culprit, words):
    for seen in (report(name, rank) for rank in range(3)):
        assert (outcome(seen), ends(seen["suspects"])) == (("not-ready", cause), [(culprit, f"rail{culprit}")])
        assert words in advice(seen)


def test_ends_with_different_mtus_use_the_smaller(report):
    warning = next(item for item in report("ends-mtu")["findings"] if item["check"] == "fabric.mtu")
    assert outcome(report("ends-mtu")) == ("likely-ready", None)
    assert (warning["status"], ends(warning["ends"])) == ("warn", [(2, "rail2")])


def test_nics_of_one_host_with_default_settings_are_no_fault(report):
    assert (report("one-host")["verdict"], report("one-host")["suspects"]) == ("unknown", [])
    assert any("NICs of one host" in item["message"] for item in report("one-host")["findings"])


@pytest.mark.parametrize("name, writer, gone, reason", [("late", "whole", 0, "unreached"), ("killed", 0, 1, "lost")])
def test_the_others_are_tested_without_a_missing_host(report, name, writer, gone, reason):
    seen = report(name, writer)
    assert (seen["verdict"], seen["suspects"]) == ("unknown", [])
    assert [(item["rank"], item["reason"]) for item in seen["missing"]] == [(gone, reason)]
    working = [{link["from"]["rank"], link["to"]["rank"]} for link in seen["links"] if link["status"] == "works"]
    assert {0, 1, 2} - {gone} in working


def test_a_late_host_speaks_only_of_itself(report):
    late = report("late")
    assert (late["covers"], late["missing"], ends(finding(late)["ends"])) == ("host", [], [(0, None)])


def test_two_halves_are_a_split(report):
    assert outcome(report("split")) == ("not-ready", "fabric-split")
    groups = [seen["value"] for seen in finding(report("split"))["evidence"][:2]]
    assert groups == ["127.0.0.[1-2] on rail0 rail1", "127.0.0.[3-4] on rail2 rail3"]


def test_the_load_has_the_rate_that_perftest_measures(report, results):
    ours = report("load")["links"][0]["from"]["sent_gbps"]
    assert ours == pytest.approx(float((results / "perftest.out").read_text()), rel=0.1)


def test_no_process_listener_or_queue_pair_is_left(results):
    assert (results / "left-behind").read_text() == ""
