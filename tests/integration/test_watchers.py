"""The three examples that watch a node by its files: NHC's check, the DaemonSet and the problem detector's script."""

import re

import pytest
import yaml
from harness import ROOT

EXAMPLES = ROOT / "packaging/examples"
SETUP = """mount -t tmpfs none /usr/local/bin; ln -s $GDR /usr/local/bin/gdr-doctor; mount -t tmpfs none /var/lib
           mkdir /run/features; ln -s / /run/host
           ports() { for rail in "${@:2}"; do echo "$1" >/sys/class/infiniband/mlx5_ib$rail/ports/1/state; done; }
           config() { echo "$1" >/etc/gdr-doctor.conf; }"""
XID_79 = "NVRM: Xid (PCI:0000:18:00): 79, pid=0, GPU has fallen off the bus."


def manifest(name):
    return yaml.safe_load((EXAMPLES / "kubernetes" / name).read_text())


def nhc():
    return f"""die() {{ echo "$2"; }}; source {EXAMPLES}/nhc/gdr_doctor.nhc; check_gdr_doctor && echo passes"""


def daemon_set():
    script = manifest("labels-daemonset.yaml")["spec"]["template"]["spec"]["containers"][0]["command"][-1]
    return f"""sleep() {{ sed -n 's/.*ready=true/passes/p; s/.*root-cause=//p' /features/gdr-doctor; exit; }}
               {script}"""


def problem_detector():
    script = manifest("node-problem-detector.yaml")["data"]["check.sh"]
    return f"""line=$({script}); case $? in 0) echo passes ;; 1) echo "$line" ;; *) echo unknown ;; esac"""


@pytest.fixture(params=[(nhc, "bash"), (daemon_set, "sh"), (problem_detector, "sh")], ids=lambda pair: pair[0].__name__)
def seen(request, scratch):
    """seen(machine, steps) gives, for each `look` in the steps, "passes" or the root cause."""
    watcher, shell = request.param
    (scratch / "watcher").write_text(re.sub("/(host|features)", r"/run/\1", watcher()))

    def run_steps(machine, steps):
        result = machine.shell(f"{SETUP}\nlook() {{ {shell} {scratch}/watcher; }}\n{steps}")
        assert not result.stderr
        return " ".join(line.split(":")[0] for line in result.stdout.splitlines())

    return run_steps


def test_the_sites_config_applies(seen, staged):
    steps = "look; config 'nic = mlx5_0-1'; look; config 'expect-gpus = 2'; look; config 'fail-on = warn'; look"
    assert seen(staged(), steps) == "passes device-missing device-count-low passes"


def test_a_fatal_xid(seen, staged):
    assert seen(staged(kmsg=[XID_79]), "config 'fail-on = never'; look") == "gpu-error"


def test_a_lost_card_is_not_taken_for_the_nodes_design(seen, staged):
    assert seen(staged("azure-ndv5", unplug=["0104:00:00.0"]), "look; look") == "device-count-low device-count-low"


def test_dead_rails_that_come_to_look_uncabled_still_fail(seen, staged):
    steps = "ports '2: INIT' 4 5 6 7; look; ports '1: DOWN' 4 5 6 7; look; ports '4: ACTIVE' 4 5 6 7; look"
    machine = staged("azure-ndv5", ports={f"mlx5_ib{rail}": "down" for rail in (4, 5, 6, 7)})
    assert re.fullmatch("port-down (port-down|device-count-low) passes", seen(machine, steps))


def test_a_node_with_uncabled_rails_passes_again_after_a_repair(seen, staged):
    machine = staged("azure-ndv5", ports={f"mlx5_ib{rail}": "down" for rail in (1, 3, 5, 7)})
    steps = "look; ports '1: DOWN' 0; look; ports '4: ACTIVE' 0; look"
    assert re.fullmatch("passes (port-down|device-count-low) passes", seen(machine, steps))


def test_a_lost_gpu_is_missed_until_the_config_is_touched(seen, staged):
    lose_gpu = 'rm "$(dirname "$(grep -l ^0x03 /sys/bus/pci/devices/*/class | tail -n 1)")"'
    steps = f"look; {lose_gpu}; look; touch -d '1 second' /etc/gdr-doctor.conf; look"
    assert seen(staged("asus-esc8000a"), steps) == "passes device-count-low passes"
