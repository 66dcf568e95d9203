"""For each code that explain can put first: the command that it advises finds that code on a node with that fault."""

import json
import shlex

import pytest
from fabric_hosts import ON_THE_NETWORK, Hosts
from harness import ROOT, faults, run
from scenarios import FROM_FILES, LIVE
from scenarios.common import INBOX, NO_PEERMEM, ROCE, S, XE

pytestmark = [pytest.mark.slow, pytest.mark.same_paths]
ROWS = [row.split("\t") for file in sorted(ROOT.glob("tests/messages/*.tsv")) for row in file.read_text().splitlines()]
LINES = {}
for reading, line, *_ in (row for row in ROWS if len(row) > 1 and not row[0].startswith("#")):
    LINES.setdefault(reading, []).append(line)
# No run of gdr-doctor reports the last two. Their pages say what to compare, and that none is needed.
NOT_OF_A_NODE = {"nothing", "unrelated", "gdrcopy-version-mismatch", "shm-too-small"}
BETWEEN_HOSTS = {"peer-unreachable", "roce-mtu-mismatch", "job-settings-differ"}

NIC_IS_STALLED = "3,900,2000000,-;mlx5_core 0000:19:00.0: poll_health:819:(pid 0): device's health compromised\n"
AER_FATAL = {"sys/bus/pci/devices/0000:19:00.0/aer_dev_fatal": "TOTAL_ERR_FATAL 900\n"}
GDRCOPY = ("--with", "libgdrapi")
# The faults that no scenario has, or has only with options of its own.
NODES = {
    "bandwidth-low": S("", "", stage=faults("transfer=cap:1,route=gpu")),
    "device-missing": S("", ""),
    "gdrcopy-failed": S("", "", stage=(*GDRCOPY, *faults("gdrcopy-corrupts=1"))),
    "gdrcopy-library-missing": S("", ""),
    "gdrdrv-not-loaded": S("", "", {"modules": {"gdrdrv": "installed"}}, GDRCOPY),
    "ibgda-not-enabled": S("", ""),
    "job-without-gdr": S("", "", stage=faults("nccl-gdr=0")),
    "kernel-log-errors": S("", "", {"write": {"dev/kmsg": NIC_IS_STALLED}}),
    "link-layer-mismatch": S("", "", {"link_layer": {"all": "InfiniBand", "mlx5_1": "Ethernet"}}, machine=XE),
    "nccl-plugin-missing": S("", "", machine="aws-p4d"),
    "pcie-errors": S("", "", {"counters": True, "write": AER_FATAL}),
    "uverbs-not-loaded": S("", "", {"remove": ["sys/*/*_*verbs", "dev/infiniband", "proc/modules"]}),
    "scatter-to-cqe-on": S("", ""),
}


def advice_for(log):
    answer = json.loads(run("explain", "--json", "-", input=log).stdout)
    words = shlex.split(answer["next_command"].removeprefix("sudo "))
    assert words[0] == "gdr-doctor"
    return answer["matches"][0]["candidates"][0], words[1:]


def node_with(code):
    has_it = (each for each in LIVE + FROM_FILES if code in each.answer.replace("+", "").split() and not each.args)
    return NODES.get(code) or next(has_it)


def fits(code, arguments):
    """The staged nodes have no real UCX, and only for a missing NIC does the name in the line not matter."""
    names_a_nic = "--nic" in arguments
    asks_another_library = code == "job-without-gdr" and arguments[:2] != ["--prove", "nccl"]
    return "fabric" not in arguments and names_a_nic == (code == "device-missing") and not asks_another_library


def shown_codes(report, arguments):
    """Those that the text report spells out."""
    return {item["code"] for item in report["findings"] if item["status"] != "info" or "-v" in arguments}


@pytest.mark.parametrize("code", sorted(set(LINES) - NOT_OF_A_NODE - BETWEEN_HOSTS))
def test_the_advised_command_finds_the_code(staged, code):
    arguments = next(words for _, words in map(advice_for, LINES[code]) if fits(code, words))
    scenario = node_with(code)
    report = staged(scenario.machine, *scenario.stage, **scenario.node).report(*arguments, env=scenario.env)
    assert code in shown_codes(report, arguments), arguments


@pytest.mark.parametrize("node, code", [(NO_PEERMEM, "peermem-not-loaded"), (INBOX, "peermem-api-missing")])
def test_a_node_with_only_dmabuf_is_no_dead_end_for_mooncake(staged, node, code):
    _, arguments = advice_for("E rdma_context.cpp:261] Failed to register memory 0x7f00: Bad address [14]")
    report = staged(**node).report(*arguments)
    assert (report["verdict"], report["root_cause"]) == ("not-ready", code)
    assert staged(**node).report(*arguments, env={"WITH_NVIDIA_PEERMEM": "0"})["verdict"] == "ready"


def fabric_codes(code, nodes):
    first, arguments = advice_for(LINES[code][0])
    assert (first, arguments[0]) == (code, "fabric")
    with Hosts(len(nodes)) as hosts:
        for rank, node in enumerate(nodes):
            hosts.start(rank, node, "--json", env={"LD_LIBRARY_PATH": "/etc"})
        return shown_codes(hosts.report(0), [])


def test_fabric_finds_an_unreachable_peer(staged):
    assert "peer-unreachable" in fabric_codes("peer-unreachable", [staged("one-switch", *ON_THE_NETWORK), staged()])


def test_fabric_finds_two_mtus(staged):
    nodes = [staged("one-switch", *ON_THE_NETWORK, mtu={"all": mtu}, **ROCE) for mtu in ("1500", "4200")]
    assert "roce-mtu-mismatch" in fabric_codes("roce-mtu-mismatch", nodes)


def test_fabric_finds_a_plugin_that_one_host_lacks(staged):
    nodes = [staged("one-switch", *ON_THE_NETWORK, write=files) for files in ({"etc/libnccl-net.so": "a file\n"}, {})]
    assert "job-settings-differ" in fabric_codes("job-settings-differ", nodes)
