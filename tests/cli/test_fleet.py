"""Files, folders and options; the unit tests have the parsing."""

import csv
import json
import os
import re
import time

import pytest
from harness import CAPTURES, run, valid

pytestmark = pytest.mark.files


@pytest.fixture
def reports(scratch):
    report = json.loads(run("--from", CAPTURES / "ready/staged-roce.json", "--json").stdout)
    (scratch / "rack").mkdir()
    (scratch / "rack/a.json").write_text(
        json.dumps(report | {"host": "n1", "time": time.strftime("%FT%TZ", time.gmtime())}, indent=4, sort_keys=True)
    )
    (scratch / "n2.json").write_text(json.dumps(report | {"host": None, "time": "2001-01-01T00:00:00Z"}))
    (scratch / ".draft").write_text("{")
    return scratch


def test_folders(reports):
    result = run("fleet", reports, "--json")
    assert result.returncode == 0 and valid("fleet", result.stdout)["groups"][0]["hostlist"] == "n[1-2]"


def test_silent_stale_and_bad_are_listed_and_stop_nothing(reports):
    (reports / "empty").touch()
    (reports / "capture").write_text('{"schema": "gdr-doctor.capture/1"}')
    os.mkfifo(reports / "fifo")
    words = ("fleet", reports, reports / "gone", "--hosts", "-", "--max-age", "7d")
    result = run(*words, "--json", input="n[1-3]\r\n")
    summary = valid("fleet", result.stdout)
    assert (result.returncode, summary["nodes"], summary["missing"], summary["stale"]) == (2, 2, ["n3"], ["n2"])
    assert [os.path.basename(path) for path in summary["unreadable"]] == ["capture", "empty", "fifo", "gone"]
    rows = list(csv.DictReader(run(*words, "--format", "csv", input="n[1-3]").stdout.splitlines()))
    assert [row["report"] for row in rows] == ["current", "stale", "missing", *["unreadable"] * 4]


def test_hosts_as_a_list_and_fail_on(reports):
    words = ("fleet", reports, "--hosts", "n[1-4]")
    result = run(*words, "--json")
    assert (result.returncode, valid("fleet", result.stdout)["missing"]) == (2, ["n3", "n4"])
    assert run(*words, "--fail-on", "never").returncode == 0
    assert [run("fleet", reports, "--hosts", hosts).returncode for hosts in ("gone.txt", "n[4-1]")] == [65, 64]


@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_its_own_summary_in_the_folder(reports, form):
    words = ("fleet", reports, "--format", form, "--hosts", "n[1-2]")
    expected = run(*words).stdout
    for _ in range(2):
        assert run(*words, "-o", reports / "summary").returncode == 0
        assert (reports / "summary").read_text() == expected
    with (reports / "redirected").open("w") as file:
        assert run(*words, stdout=file).returncode == 0
    assert (reports / "redirected").read_text() == expected
    assert run("fleet", reports / "summary").returncode == 2


def test_captures_count_and_redacted_ones_take_their_files_names(scratch):
    (scratch / "n1.json").write_text((CAPTURES / "ready/staged-roce.json").read_text())
    (scratch / "n2.json").write_text((CAPTURES / "not-ready/no-rdma-nic.real-h200.json").read_text())
    groups = valid("fleet", run("fleet", scratch, "--json").stdout)["groups"]
    assert [(group["hosts"], group["root_cause"]) for group in groups] == [(["n2"], "no-rdma-nic"), (["n1"], None)]


def test_reports_of_the_first_release_stay_two_nodes():
    report = (CAPTURES.parent / "formats/report-1.json").read_text()
    summary = valid("fleet", run("fleet", "-", "--json", input=report + report).stdout)
    assert [node["host"] for node in summary["namesakes"]] == ["redacted-host"] * 2


def port_file(nic, name, text):
    return {"write": {f"sys/class/infiniband/{nic}/{name}": f"{text}\n"}}


# On a DGX A100. Beside each fault is the device to name. Only a lost rail and a lost GPU fail their nodes.
ON_ANY_RACK = {
    "gpu002": (port_file("mlx5_3", "ports/1/rate", "100 Gb/sec (2X HDR)"), "mlx5_3"),
    "gpu005": (port_file("mlx5_1", "ports/1/counters/link_downed", 212), "mlx5_1"),
    "gpu009": (port_file("mlx5_4", "ports/1/counters/symbol_error", 65535), "mlx5_4"),
    "gpu011": (port_file("mlx5_7", "fw_ver", "20.31.1014"), "mlx5_7"),
    "gpu013": (port_file("mlx5_8", "board_id", "MT_0000000594"), "mlx5_8"),
    "gpu022": ({"ports": {"mlx5_2": "down"}}, "mlx5_2"),
    "gpu024": ({"link": {"0000:47:00.0": "16x8"}}, "0000:47:00.0"),
    "gpu027": ({"unplug": ["0000:bd:00.0"]}, "0000:bd:00.0"),
    "gpu029": ({"link": {"0000:0c:00.0": "16x4"}}, "mlx5_0"),
    "gpu030": ({"driver_version": "570.86.15"}, None),
}
QUIET_FAULTS = {
    "InfiniBand": {
        "gpu007": (port_file("mlx5_0", "ports/1/pkeys/0", "0x7fff"), "mlx5_0"),
        "gpu008": (port_file("mlx5_2", "ports/1/sm_lid", "0x9"), "mlx5_2"),
    },
    "Ethernet": {
        "gpu016": ({"mtu": {"mlx5_6": "1500"}}, "mlx5_6"),
        "gpu019": ({"gids": {"mlx5_5": "link-local"}}, "mlx5_5"),
    },
}


@pytest.mark.slow
@pytest.mark.same_paths
@pytest.mark.parametrize("link_layer", QUIET_FAULTS)
def test_accepting_a_rack(tree, link_layer):
    rack = {"counters": True, "link_layer": {"all": link_layer}}
    faulty = ON_ANY_RACK | QUIET_FAULTS[link_layer]

    def report(overrides):
        return run("--sysroot", tree("dgx-a100", **rack, **overrides), "--json").stdout

    healthy = report({})
    hosts = [f"gpu{n:03}" for n in range(1, 33)]
    texts = {host: report(faulty[host][0]) if host in faulty else healthy for host in hosts}
    stream = "".join(text.replace("node01", host) for host, text in texts.items())
    words = ("fleet", "-", "--hosts", "gpu[001-032]", "--fail-on", "warn")

    result = run(*words, "--json", input=stream)
    summary = valid("fleet", result.stdout)
    failed = {group["root_cause"]: group["hosts"] for group in summary["groups"] if group["verdict"] != "likely-ready"}
    assert (result.returncode, failed) == (1, {"port-down": ["gpu022"], "device-count-low": ["gpu027"]})
    named = {(host, outlier["subject"]) for outlier in summary["outliers"] for host in outlier["hosts"]}
    for cause in summary["warnings"] + summary["groups"]:
        named |= {(host, subject) for on in cause["devices"] for host in on["hosts"] for subject in on["subjects"]}
    assert {host for host, _ in named} == set(faulty)
    for host, (_, device) in faulty.items():
        assert (host, device) in named
        if device and device.startswith("mlx5"):
            assert {subject for name, subject in named if name == host and "mlx5" in str(subject)} == {device}

    entries = re.split(r"\n(?!   )", run(*words, input=stream).stdout)
    for host, (_, device) in faulty.items():
        assert [(device or "driver") in entry for entry in entries if host in entry] == [True], entries
