import functools
import json
import re

import node
import pytest
from harness import ROOT, alarms, execute, finding, outcome, report_of, run, valid
from scenarios import FROM_FILES, LIVE


# What no command of a fix may do, unless it is held back behind "#".
HARMFUL = re.compile(r"\breboot\b|rmmod|modprobe -r|dkms (remove|uninstall)|opensm|--allowerasing|--allow-busy|dmesg")
# A command that changes something, or a sentence that asks for a change or for a person.
REMEDY = re.compile((ROOT / "tests/remedy.pattern").read_text().strip())


@functools.cache
def declared_codes():
    return {check["id"]: check["codes"] for check in json.loads(run("list", "--json").stdout)["checks"]}


def check_findings(report):
    """Each comes from a check that declares its code, and has a fix that changes something and is safe to paste whole."""
    commands = []
    for item in report["findings"]:
        assert item["code"] in declared_codes()[item["check"]]
        assert all(step.startswith("#") for step in item["fix"].get("alternative", []))
        if item["status"] in ("warn", "fail") and not item["fix"]["reboot"]:
            assert any(map(REMEDY.search, item["fix"]["steps"])), item["fix"]
        commands += [step for step in item["fix"]["steps"] if not step.startswith("#")]
    assert [command for command in commands if HARMFUL.search(command)] == []
    assert execute(["/bin/sh", "-n"], input="\n".join(commands)).returncode == 0


def check_answer(scenario, report):
    verdict, *codes = scenario.answer.split()
    cause = next((code for code in codes if not code.startswith("+")), None)
    assert outcome(report) == (verdict, cause)
    assert alarms(report) - {cause} == {code[1:] for code in codes if code.startswith("+")}
    for library, expected in scenario.consumers.items():
        assert report["consumers"][library]["uses_gdr"] == expected
    check_findings(report)
    if cause:
        assert scenario.advises, "a scenario with a root cause must say what its fix advises"
        fix = json.dumps(finding(report)["fix"])
        assert re.search(scenario.advises, fix) and not re.search(scenario.never, fix)
        assert not scenario.subjects or tuple(finding(report)["subjects"]) == scenario.subjects


def identifiers(tree):
    """Host name, UUIDs, GUIDs, GIDs and MAC addresses, as the node's files have them."""
    patterns = ["sys/class/net/*/address", "sys/class/infiniband/*/node_guid", "sys/class/infiniband/*/ports/*/gids/*"]
    found = {path.read_text().strip() for pattern in patterns for path in tree.glob(pattern)}
    for path in tree.glob("proc/driver/nvidia/gpus/*/information"):
        found.update(re.findall(r"GPU-(\w{8})", path.read_text()))
    return {text for text in found if text.strip("0:")} | {"node01", "192.0.2.", "c000:02", "ff:fe00"}


def judgement(report):
    """Without UUIDs, GUIDs and MAC addresses, which redaction replaces."""
    text = json.dumps([report[key] for key in ("findings", "pairs", "consumers")])
    return re.sub(r"\w{8}(-\w{4}){3}-\w{12}|0x\w{16}|(\w\w:){5}\w\w", "ID", text)


def check_replay(report, replay, capture, tree):
    redacted = run("capture", "--from", "-", input=capture).stdout
    assert [text for text in identifiers(tree) if text in redacted] == []
    for other in replay, report_of(run("--from", "-", "--json", input=redacted)):
        assert outcome(other) == outcome(report) and other["source"] == "capture"
        if report["policy"]["bandwidth"]:  # two runs measure different rates
            assert alarms(other) == alarms(report)
        else:
            assert judgement(other) == judgement(report)


def check_text(capture, report):
    """What is wrong and what to do stand in the last 16 lines, which any terminal shows at once."""
    lines = run("--from", "-", input=capture).stdout.splitlines()
    tail = "\n".join(lines[-16:])
    assert report["verdict"].upper().replace("-", " ") in tail
    assert not re.search(r"^info .*(not use GDR|only in part|needs it|GDRCopy|gdrcopy)|more: ", "\n".join(lines), re.M)
    if report["root_cause"]:
        assert report["root_cause"] in tail and "Fix:" in tail
    elif not alarms(report):
        assert len(lines) <= 20


@pytest.fixture
def check_scenario(pytestconfig):
    """`observe` runs the program on the scenario's node, with more arguments."""

    def check(scenario, tree, observe):
        capture = observe("capture", "--no-redact").stdout
        valid("capture", capture)
        replay = report_of(run("--from", "-", "--json", input=capture))
        report = replay if pytestconfig.getoption("observe_once") else report_of(observe("--json"))
        check_answer(scenario, report)
        check_replay(report, replay, capture, tree)
        check_text(capture, report)

    return check


def is_whole_server(scenario):
    """That takes four times as long as one GPU with its NIC."""
    return not scenario.machine.startswith("one-switch")


def case_from_files(scenario):
    marks = [pytest.mark.slow] if is_whole_server(scenario) else []
    # The emulator is slow, so it gets only the scenarios about ACS, which decode raw bytes.
    if "acs" in scenario.name:
        marks.append(pytest.mark.files)
    return pytest.param(scenario, id=scenario.name, marks=marks)


def live_case(scenario):
    """The sweep and the tests of the live proof take a whole server's paths too."""
    marks = [pytest.mark.slow, pytest.mark.same_paths] if is_whole_server(scenario) else []
    return pytest.param(scenario, id=scenario.name, marks=marks)


@pytest.mark.parametrize("scenario", [case_from_files(scenario) for scenario in FROM_FILES])
def test_from_files(tree, check_scenario, scenario):
    root = tree(scenario.machine, **scenario.node)
    check_scenario(scenario, root, lambda *words: run(*words, "--sysroot", root, *scenario.args, env=scenario.env))


@pytest.mark.parametrize("scenario", [live_case(scenario) for scenario in LIVE])
def test_live(staged, check_scenario, scenario):
    machine = staged(scenario.machine, *scenario.stage, **scenario.node)
    check_scenario(scenario, machine.tree, lambda *words: machine.run(*words, *scenario.args, env=scenario.env))


@pytest.mark.files
@pytest.mark.parametrize("name", ["dgx-a100", "xe9680-h100", "asus-esc8000a", "oci-gb200"])
def test_distances_are_those_that_nvidia_smi_printed(tree, name):
    pairs = json.loads(run("topo", "--json", "--sysroot", tree(name)).stdout)["pairs"]
    matrix = dict(node.load(name)["matrix"])
    nics = matrix.pop("nics").split()
    assert len(pairs) == len(matrix) * len(nics)
    for pair in pairs:
        assert pair["distance"] in matrix[pair["gpu"]].split()[nics.index(pair["nic"])].split("|")


def test_redaction_keeps_references_whole(staged):
    machine = staged("dgx-a100", hostname="trainer7.corp.example")
    gpu = machine.report("--passive")["gpus"][2]
    env = {
        "CUDA_VISIBLE_DEVICES": gpu["uuid"][:12],
        "HOME": "/nfs/people/alice",
        "NCCL_TOPO_FILE": "/nfs/people/alice/trainer7.xml",
        "NCCL_CONF_FILE": "/home/bob/n.conf",
    }
    capture = machine.run("capture", env=env).stdout
    assert [word for word in ("trainer7", "corp.example", "alice", "bob", gpu["uuid"][4:12]) if word in capture] == []
    replay = json.loads(run("--from", "-", "--json", input=capture).stdout)
    assert replay["selection"]["gpus"] == [gpu["pci"]] and replay["verdict"] == "ready"
    assert "no such file" in json.dumps(replay["findings"])


def test_a_mig_instance_is_probed_on_its_own_gpu(staged):
    machine = staged("dgx-a100", "--fault", "mig=1,gpu=3", "--fault", "transfer=corrupt,gpu=0")
    gpu = machine.report("--passive")["gpus"][3]
    report = machine.report(env={"CUDA_VISIBLE_DEVICES": gpu["uuid"].replace("GPU-", "MIG-")})
    assert report["verdict"] == "ready" and report["selection"]["gpus"] == [gpu["pci"]]


def test_eight_gpus_with_one_fault_give_one_finding(staged):
    report = staged("dgx-a100", "--fault", "cuInit=802").report()
    assert [len(item["subjects"]) for item in report["findings"] if item["status"] == "fail"] == [8]


def test_a_failed_transfer_has_its_direction_and_status(staged):
    route = staged("one-switch", "--fault", "transfer=unreachable,route=gpu,direction=from-gpu").report()["pairs"][0][
        "routes"
    ]["dmabuf"]
    assert (route["direction"], route["wc_status"], route["vendor_err"]) == ("from-gpu", 4, 0x51)


def test_bandwidth_follows_the_rate_of_each_direction(staged):
    machine = staged("one-switch", "--fault", "transfer=cap:1,route=gpu,direction=from-gpu")
    rates = machine.report("--bandwidth")["pairs"][0]["bandwidth"]
    assert 0 < rates["from_gpu_gbps"] <= 1 < min(rates["to_gpu_gbps"], rates["host_gbps"])
    assert "within the node, not the cable" in machine.run("--bandwidth").stdout
