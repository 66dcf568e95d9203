"""The Slurm scripts, under real slurmctld, slurmd and munge."""

import json
import re

from harness import BINARY, CAPTURES, ROOT, execute, need_programs, run, valid

HOSTS = ["gpu009", "gpu010", "gpu042", "login", "n9", "n10", "r1-ib", "r2-ib"]


def run_under_slurm(machine, script, scratch, *arguments):
    """Returns what each step saw, and the logs for a failed assertion."""
    need_programs("slurmctld", "slurmd", "munged", "ip", "socat")
    namespaces = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command = machine.command(ROOT / "tests/integration" / script, BINARY, scratch, *arguments)
    result = execute([*namespaces, *command], timeout=900)
    logs = "".join(path.read_text()[-3000:] for path in scratch.glob("*.log"))
    return dict(line.split(": ", 1) for line in result.stdout.splitlines()), result.stderr + logs


def unexpected(seen, expected):
    return {step: seen.get(step) for step, pattern in expected.items() if not re.fullmatch(pattern, seen.get(step, ""))}


def test_prolog_task_prolog_and_health_check(staged, scratch):
    report = json.loads(run("--from", CAPTURES / "ready/staged-roce.json", "--json").stdout)
    fleet = valid(
        "fleet",
        run("fleet", "-", "--json", input="\n".join(json.dumps(report | {"host": host}) for host in HOSTS)).stdout,
    )
    (scratch / "hostlist").write_text(fleet["groups"][0]["hostlist"])

    seen, logs = run_under_slurm(staged(), "slurm-scenarios", scratch)

    assert sorted(seen.pop("hostnames", "").split(",")) == sorted(HOSTS), logs
    ran = r"gdr-doctor on localhost: likely-ready: .*\|ran"
    broken = r"drained fabric-manager-not-ready: .* \[gdr-doctor\]"
    expected = {
        "healthy": ran,
        "busy-gpu": ran,
        "mig": ran,
        "users-own-fault": r"gdr-doctor on localhost: uverbs-node-denied: .*\|ran",
        "without-gpus": "ran",
        "missing-binary": "ran",
        "bad-config": "ran",
        "broken": broken,
        "sinfo -R": "fabric-manager-not-r",
        "still-broken": broken,
        "repaired": "idle none",
        "port-lost": r"drained port-down: .*mlx5_0.* \[gdr-doctor\]",
        "admins-drain": "drained fan swap",
    }
    assert unexpected(seen, expected) == {}, logs
    errors = re.findall(r"<27>[^<]*NOT CHECKING localhost: ([^<]*)", (scratch / "syslog").read_text())
    for complaint, error in zip(("/no/such/binary", "expect-gpsu"), errors, strict=True):
        assert complaint in error
    assert not (scratch / "never-runs").exists()
    labelled = valid("fleet", run("fleet", scratch / "labelled-reports", "--json").stdout)
    assert (labelled["nodes"], labelled["problems"]) == (1, [])


def test_resuming_and_other_peoples_reasons(staged, scratch):
    def fault_line(spec):
        return staged("azure-ndv5", "--fault", spec).shell("cat /.stage/faults").stdout.strip()

    faults = fault_line("transfer=unreachable,route=gpu,gpu=0,nic=mlx5_ib2"), fault_line("transfer=corrupt,route=gpu")
    seen, logs = run_under_slurm(staged("azure-ndv5"), "slurm-resume-scenarios", scratch, *faults)
    one_pair = r"drained transfer-failed: .* \[retry 0001:00:00.0\+mlx5_ib2\] \[gdr-doctor\]"
    expected = {
        "whole-node": "ready",
        "one-pair": one_pair,
        "one-pair-again": one_pair,
        "one-pair-repaired": "idle none",
        "wrong-bytes": r"drained data-corrupt: .* \[needs a person\] \[gdr-doctor\]",
        "missing-gpu": r"drained device-count-low: .* \[needs a person\] \[gdr-doctor\]",
        "reboot-pending": "mixed@ new firmware",
        "reboot-pending-prolog": "new firmware.*",
        "rebooting": "new firmware.*",
        "invalid": "inval GPU on order",
    }
    assert unexpected(seen, expected) == {}, logs
    assert not (scratch / "never-runs").exists()


def test_a_dead_rail_drains_the_node_until_it_is_repaired(staged, scratch):
    seen, logs = run_under_slurm(staged("azure-ndv5"), "slurm-rail-scenarios", scratch)
    dead = r"drained port-down: .*mlx5_ib3.* \[rails 0104:00:00.0\] \[gdr-doctor\]"
    four_dead = r"drained port-down: .* \[rails (010[5-8]:00:00.0,?){4}\] \[gdr-doctor\]"
    expected = {
        "healthy": "idle none",
        "dead-rail": dead,
        "still-dead": dead,
        "repaired": "idle none",
        "next-job": r".*\|ran",
        "four-dead": four_dead,
        "four-unplugged-alone": "ready",
        "rebooted": four_dead + " : reboot.*",
        "four-repaired": "idle none",
    }
    assert unexpected(seen, expected) == {}, logs
    assert not (scratch / "never-runs").exists()
