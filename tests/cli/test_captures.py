import json

import pytest
from harness import CAPTURES, EXIT, outcome, report_of, run, valid

pytestmark = pytest.mark.files
HEALTHY = CAPTURES / "ready/staged-roce.json"
FORMATS = CAPTURES.parent / "formats"


@pytest.mark.parametrize("path", sorted(CAPTURES.glob("*/*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_kept_capture(path):
    """VERDICT/NAME.json, or VERDICT/ROOT-CAUSE.NAME.json."""
    valid("capture", path.read_text())
    verdict, cause = outcome(report_of(run("--from", path, "--json")))
    assert verdict == path.parent.name and verdict in EXIT
    assert "." not in path.stem or cause == path.stem.split(".")[0]
    assert run("topo", "--from", path).returncode == 0


@pytest.mark.parametrize(
    "name, answer, network, words",
    [
        ("ready/real-h100-staged-nic-nccl", "yes", "IB", "through mlx5_0 with GDR"),
        ("not-ready/no-rdma-nic.real-h100-nccl-sockets", "no", "Socket", "there is no usable RDMA NIC"),
        ("not-ready/env-disables-gdr.real-h100-nccl-level-loc", "no", "IB", "NCCL_NET_GDR_LEVEL=LOC"),
    ],
)
def test_what_the_real_nccl_did_is_replayed(name, answer, network, words):
    nccl = report_of(run("--from", CAPTURES / f"{name}.json", "--json"))["consumers"]["nccl"]
    assert (nccl["basis"], nccl["uses_gdr"], nccl["runs"][0]["network"]) == ("measured", answer, network)
    assert words in nccl["reason"]


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda text: text[:5000], "cut off"),
        (lambda text: "", "empty"),
        (lambda text: "Hello,\n", "not a gdr-doctor capture"),
        (lambda text: "Hello,\n" + text[:5000], "cut off"),
        (lambda text: text + text.replace("mlx5_0", "mlx5_1"), "more than one capture"),
        (lambda text: '{"name": "x"}', "not a gdr-doctor capture"),
        (lambda text: text.replace("capture/1", "capture/2"), "later format"),
        (lambda text: text.replace("capture/1", "report/1"), "a report, not a capture"),
        (lambda text: text.replace('"live"', "7"), "damaged"),
        (lambda text: text.replace(":", ";", 1), "not valid JSON"),
    ],
)
def test_bad_capture_is_refused_with_its_cause(change, cause):
    result = run("--from", "-", input=change(HEALTHY.read_text()))
    assert (result.returncode, result.stdout) == (65, "") and cause in result.stderr


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: "[sudo] password for alice: " + text,
        lambda text: "$ sudo gdr-doctor capture\r\n[sudo] password for alice: \r\n" + text + "\r\n$ ",
        lambda text: f"Here it is:\n\n```json\n{text}\n```\nThanks!\n",
        lambda text: "".join(f"[pod/gdr-x7/capture] {line}\n" for line in text.splitlines()),
        lambda text: "".join(docker_record(piece) for piece in pieces(text)),
    ],
    ids=["sudo", "terminal", "markdown", "kubectl", "docker"],
)
def test_capture_as_it_arrives(wrap, indent):
    text = wrap(json.dumps(json.loads(HEALTHY.read_text()), indent=indent))
    assert run("--from", "-", input=text).stdout == run("--from", HEALTHY).stdout
    assert run("diff", HEALTHY, "-", input=text).returncode == 0


def docker_record(piece):
    return json.dumps({"log": piece, "stream": "stdout"}, separators=(",", ":")) + "\n"


def pieces(text, size=50):
    """As Docker cuts a program's output into records, but small enough that some end in an escape."""
    return [line[at : at + size] for line in (text + "\n").splitlines(True) for at in range(0, len(line), size)]


def test_capture_as_windows_saves_it(scratch):
    (scratch / "a").write_bytes(b"\xef\xbb\xbf" + HEALTHY.read_bytes().replace(b"\n", b"\r\n"))
    assert run("--from", scratch / "a").stdout == run("--from", HEALTHY).stdout
    (scratch / "b").write_text(HEALTHY.read_text(), encoding="utf-16")
    assert run("--from", scratch / "b").stdout == run("--from", HEALTHY).stdout


def test_a_replay_can_be_narrowed_and_judged_anew():
    broken = CAPTURES / "not-ready/acs-redirect.staged-dgx-a100.json"
    assert outcome(report_of(run("--from", broken, "--json", "--gpu", "7"))) == ("ready", None)
    assert outcome(report_of(run("--from", broken, "--json", "--gpu", "0", "--nic", "mlx5_9")))[0] == "unknown"


def test_nothing_private_is_collected(tree):
    secrets = {
        "proc/modules": "nvidia 100 0 - Live 0xffffffffc0de0000 (OE)\n",
        "proc/kallsyms": "ffffffffc0de0000 T ib_umem_dmabuf_get\n",
        "proc/cmdline": "root=UUID=c0de0000-1111-2222-3333-444444444444 ip=192.0.2.9 iommu=pt\n",
        "etc/nccl.conf": "NCCL_COMM_ID=192.0.2.9:1\n# c0de0000\n",
    }
    root = tree(write=secrets)
    config = root / "sys/bus/pci/devices/0000:17:00.0/config"
    space = bytearray(config.read_bytes())
    space[0x100:0x10C] = bytes.fromhex("03008114" + "0000dec0" * 2)  # a serial number, then ACS
    config.write_bytes(space)
    capture = run("capture", "--no-redact", "--sysroot", root).stdout
    assert "c0de0000" not in capture and "192.0.2.9" not in capture and "148=" in capture


def test_kept_report_and_config_still_open():
    report = FORMATS / "report-1.json"
    valid("report", report.read_text())
    summary = valid("fleet", run("fleet", report, "--json").stdout)
    assert ([group["root_cause"] for group in summary["groups"]], summary["problems"]) == (["acs-redirect"], [])
    policy = report_of(run("--from", HEALTHY, "--json", "--config", FORMATS / "config-1.conf"))["policy"]
    assert (policy["expect_nics"], policy["require"], policy["fail"]) == (
        8,
        ["nccl"],
        ["link-degraded", "acs-redirect"],
    )
