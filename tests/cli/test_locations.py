"""A technician can find a faulty rail from the report alone."""

import json

import pytest
from fabric_hosts import ON_THE_NETWORK, Hosts
from harness import finding, report_of, run

pytestmark = pytest.mark.slow

XE = "xe9680-h100"
SLOT_38 = {"sys/bus/pci/slots/38/address": "0000:4d:00\n", "sys/bus/pci/slots/2/address": "0000:01:00\n"}
DEAD = {"ports": {"mlx5_4": "down"}, "write": SLOT_38}
INFINIBAND = {"link_layer": {"all": "InfiniBand"}}
GUID, MAC = "0x020000fffe000005", "02:00:00:00:00:05"


def judged(*arguments, **options):
    return report_of(run("--json", *arguments, **options))


@pytest.mark.parametrize("layer, address", [(INFINIBAND, f"port GUID {GUID}"), ({}, f"MAC {MAC}")], ids=["ib", "roce"])
def test_a_dead_rail(tree, layer, address):
    root = tree(XE, **DEAD, **layer)
    where = f"mlx5_4: enp77s0f0, slot 38 (0000:4d:00.0), {address}"
    summary = "port-down: mlx5_4 is down, 7 of 8 rails left (enp77s0f0, slot 38)"
    report = judged("--sysroot", root)
    assert (report["summary"], finding(report)["where"]) == (summary, where)
    assert finding(report)["locations"] == [
        {
            "nic": "mlx5_4",
            "interface": "enp77s0f0",
            "slot": "38",
            "slot_is_empty": False,
            "pci": "0000:4d:00.0",
            "port_guid": GUID if layer else None,
            "mac": None if layer else MAC,
        }
    ]
    assert f"At: {where}" in " ".join(run("--sysroot", root).stdout.split())
    assert run("--sysroot", root, "--format", "line", "-v").stdout == f"{summary} [at {where}]\n"
    assert "topology-far" not in json.dumps(report["findings"])


@pytest.mark.parametrize("layer, secret", [(INFINIBAND, "fffe000005"), ({}, MAC)], ids=["ib", "roce"])
def test_only_a_capture_without_redaction_has_the_address(tree, layer, secret):
    root = tree(XE, **DEAD, **layer)
    for words, is_kept in ((["--no-redact"], True), ([], False)):
        where = finding(judged("--from", "-", input=run("capture", "--sysroot", root, *words).stdout))["where"]
        assert "slot 38" in where and (secret in where) == is_kept


def test_a_virtual_machine_has_no_slots(tree):
    assert finding(judged("--sysroot", tree(XE, vm="kvm", **DEAD)))["locations"][0]["slot"] is None


@pytest.mark.parametrize("words", [[], ["--expect-rails", "8"]])
def test_a_card_that_is_gone_leaves_an_empty_slot(tree, words):
    report = judged("--sysroot", tree(XE, unplug=["0000:4d:00.0"], write=SLOT_38), *words)
    assert (report["root_cause"], finding(report)["where"]) == ("device-count-low", "empty slot 38 (0000:4d:00)")


def test_all_rails_down(tree):
    report = judged("--sysroot", tree(XE, ports={"all": "down"}))
    assert report["summary"] == "port-down: all 8 compute NICs are down"
    assert (len(finding(report)["locations"]), finding(report)["where"]) == (8, None)


def test_fabric_says_where_another_hosts_dead_rail_is(staged):
    nodes = [staged(XE, *ON_THE_NETWORK), staged(XE, *ON_THE_NETWORK, **DEAD)]
    with Hosts(len(nodes)) as hosts:
        for rank, node in enumerate(nodes):
            hosts.start(rank, node, "--json")
        report = hosts.report(0)
    assert finding(report, "port-down")["where"].endswith(f"/mlx5_4: enp77s0f0, slot 38 (0000:4d:00.0), MAC {MAC}")


def test_a_tickets_files(scratch):
    (scratch / "lspci").write_text(
        "18:00.0 3D controller: NVIDIA Corporation GH100 [H100 SXM5 80GB] (rev a1)\n\n"
        "19:00.0 Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]\n\tPhysical Slot: 7\n\n"
    )
    (scratch / "ibstat").write_text(
        "CA 'mlx5_0'\n\tCA type: MT4129\n\tPort 1:\n\t\tState: Down\n\t\tPhysical state: Polling\n"
        f"\t\tPort GUID: {GUID}\n\t\tLink layer: InfiniBand\n"
    )
    report = judged("--from", scratch / "lspci", scratch / "ibstat")
    assert finding(report, "port-down")["where"] == f"mlx5_0: slot 7 (0000:19:00.0), port GUID {GUID}"
