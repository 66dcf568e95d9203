"""Accepting a rack: 128 staged nodes, 11 of them with different faults, by `fleet` and by --like."""

import json
import re

import pytest
from harness import ROOT, Staged, finding, outcome, run, valid, write_node

pytestmark = [pytest.mark.slow, pytest.mark.same_paths]


def nic_file(nic, name, text):
    return {"write": {f"sys/class/infiniband/{nic}/{name}": f"{text}\n"}}


# On a DGX A100: the fault, the code that it fails under, and a word of the line that names it.
FAULTS = {
    "gpu003": ({"ports": {"mlx5_2": "down"}}, "port-down", "mlx5_2"),
    "gpu011": ({"ports": dict.fromkeys(["mlx5_1", "mlx5_3", "mlx5_5", "mlx5_7"], "disabled")}, "port-down", "mlx5_1"),
    "gpu024": ({"unplug": ["0000:bd:00.0"]}, "device-count-low", "7 of 8"),
    "gpu037": ({"unplug": ["0000:0c:00.0"]}, "device-count-low", "NIC"),
    "gpu042": (nic_file("mlx5_3", "ports/1/rate", "100 Gb/sec (2X HDR)"), "port-slow", "mlx5_3"),
    "gpu058": ({"link": {"0000:47:00.0": "16x8"}}, "link-degraded", "0000:47:00.0"),
    "gpu066": (nic_file("mlx5_4", "ports/1/counters/symbol_error", 65535), "port-errors", "mlx5_4"),
    "gpu071": ({"modules": {"nvidia_peermem": "installed"}}, "peermem-not-loaded", "nvidia_peermem"),
    "gpu090": ({"driver": "proprietary"}, "driver-proprietary", "proprietary"),
    "gpu104": ({"iommu": "translating"}, "iommu-translating", "iommu"),
    "gpu127": ({"driver": "none"}, "driver-not-loaded", "driver"),
}
HOSTS = [f"gpu{number:03}" for number in range(1, 129)]


@pytest.fixture(scope="module")
def rack(tmp_path_factory, can_stage):
    """A folder with a capture of each kind of node, the reports of all hosts, and good.json."""
    folder = tmp_path_factory.mktemp("rack")
    (folder / "reports").mkdir()
    reports = {}
    for name, overrides in [("good", {}), *((host, fault[0]) for host, fault in FAULTS.items())]:
        node = Staged(write_node(folder, "dgx-a100", {"counters": True} | overrides), ())
        (folder / f"{name}.capture").write_text(node.run("capture", "--no-redact").stdout)
        reports[name] = run("--from", folder / f"{name}.capture", "--json").stdout
    (folder / "good.json").write_text(reports["good"])
    for host in HOSTS:
        (folder / f"reports/{host}.json").write_text(reports.get(host, reports["good"]).replace("node01", host))
    return folder


def judged(rack, name, like="good.json"):
    return valid("report", run("--from", rack / f"{name}.capture", "--like", rack / like, "--json").stdout)


@pytest.mark.parametrize("like", [False, True])
def test_one_screen_names_each_faulty_host_once(rack, like):
    result = run("fleet", rack / "reports", *(["--like", rack / "good.json"] if like else []))
    lines = result.stdout.splitlines()
    assert sorted(re.findall(r"gpu\d+", result.stdout)) == list(FAULTS), result.stdout
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, result.stdout
    for host, (_, code, word) in FAULTS.items():
        assert re.search(rf"{host} .*{code if like else word}", result.stdout), result.stdout
    assert result.returncode == 1


def test_the_long_form_says_where_the_cable_is_and_what_to_do(rack):
    text = " ".join(run("fleet", rack / "reports/gpu003.json", "-v").stdout.split())
    assert re.search(r"gpu003 port-down: .*; at mlx5_2.* GUID 0x.* fix", text, re.I), text


def test_the_hosts_to_drain(rack):
    words = ("fleet", rack / "reports", "--format", "hosts")
    assert run(*words).stdout == "gpu[003,024,037,127]\n"
    assert run(*words, "--like", rack / "good.json").stdout == "gpu[003,011,024,037,042,058,066,071,090,104,127]\n"
    healthy = run("fleet", rack / "good.json", "--format", "hosts")
    assert (healthy.returncode, healthy.stdout) == (0, "")


@pytest.mark.parametrize("host", FAULTS)
def test_a_degraded_node_fails_alike_in_check_and_in_fleet(rack, host):
    expected = ("not-ready", FAULTS[host][1])
    assert outcome(judged(rack, host)) == outcome(judged(rack, host, like="good.capture")) == expected
    summary = run("fleet", rack / f"reports/{host}.json", "--like", rack / "good.json", "--json").stdout
    assert outcome(valid("fleet", summary)["groups"][0]) == expected


def test_a_healthy_node_passes_with_a_record_of_one_page(rack, tmp_path):
    result = run("--from", rack / "good.capture", "--like", rack / "good.json", "-o", tmp_path / "record")
    lines = (tmp_path / "record").read_text().splitlines()
    assert result.returncode == 0 and len(lines) <= 24
    assert lines[0].startswith("node01") and "570.124.06" in " ".join(lines[1:4]) and lines[-1].startswith("READY")


def test_the_first_releases_report_serves_as_the_good_one(rack):
    old = json.loads((ROOT / "tests/formats/report-1.json").read_text())
    (rack / "old.json").write_text(json.dumps(old | {"verdict": "ready", "root_cause": None, "findings": []}))
    assert judged(rack, "good", like="old.json")["verdict"] == "ready"
    for host in "gpu011", "gpu037", "gpu042", "gpu058", "gpu071":
        assert outcome(judged(rack, host, like="old.json")) == ("not-ready", FAULTS[host][1])


def test_one_fault_is_said_once(rack):
    for host in "gpu042", "gpu058", "gpu071":
        alarms = [item["code"] for item in judged(rack, host)["findings"] if item["status"] in ("warn", "fail")]
        assert alarms == [FAULTS[host][1]]
    assert "200 Gb/s" in json.dumps(finding(judged(rack, "gpu042"))["evidence"])


def test_two_folders_end_with_the_hosts_that_got_worse(rack):
    (rack / "before").mkdir()
    good = (rack / "good.json").read_text()
    for host in HOSTS:
        (rack / f"before/{host}.json").write_text(good.replace("node01", host))
    result = run("diff", rack / "before", rack / "reports")
    assert result.returncode == 1
    assert "; worse on gpu[003,011,024,037,042,058,066,071,090,104,127]: " in result.stdout.splitlines()[-1]
    repaired = valid("diff", run("diff", rack / "reports", rack / "before", "--json").stdout)
    assert {change["host"] for change in repaired["changes"]} == set(FAULTS)
    assert [change for change in repaired["changes"] if change["worse"]] == []
