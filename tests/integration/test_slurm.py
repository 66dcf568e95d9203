"""The Slurm scripts, under real slurmctld, slurmd and munge."""

import json

from harness import BINARY, CAPTURES, ROOT, execute, need_programs, run, valid

HOSTS = ["gpu009", "gpu010", "gpu042", "login", "n9", "n10", "r1-ib", "r2-ib"]


def test_prolog_task_prolog_and_health_check(staged, scratch):
    need_programs("slurmctld", "slurmd", "munged", "ip")
    report = json.loads(run("--from", CAPTURES / "ready/staged-roce.json", "--json").stdout)
    fleet = valid(
        "fleet",
        run("fleet", "-", "--json", input="\n".join(json.dumps(report | {"host": host}) for host in HOSTS)).stdout,
    )
    (scratch / "hostlist").write_text(fleet["groups"][0]["hostlist"])

    namespaces = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    result = execute(
        [*namespaces, *staged().command(ROOT / "tests/integration/slurm-scenarios", BINARY, scratch)], timeout=900
    )
    logs = "".join(path.read_text() for path in scratch.glob("*.log"))
    seen = dict(line.split(": ", 1) for line in result.stdout.splitlines())

    ran = "gdr-doctor on localhost: likely-ready: 1 GPU, no transfer tried|ran"
    broken = "drained fabric-manager-not-ready: CUDA waits for Fabric Manager (0000:18:00.0) [gdr-doctor]"
    assert sorted(seen.pop("hostnames", "").split(",")) == sorted(HOSTS), result.stderr + logs
    assert seen == {
        "healthy": ran,
        "busy-gpu": ran,
        "mig": ran,
        "users-own-fault": "gdr-doctor on localhost: uverbs-node-denied: /dev/infiniband/uverbsN cannot be opened|ran",
        "without-gpus": "ran",
        "missing-binary": "ran",
        "bad-config": "ran",
        "broken": broken,
        "sinfo -R": "fabric-manager-not-r",
        "still-broken": broken,
        "repaired": "idle none",
        "port-lost": "drained port-down: an RDMA port is not active (mlx5_0) [gdr-doctor]",
        "admins-drain": "drained fan swap",
    }, (
        result.stderr + logs
    )
    assert not (scratch / "never-runs").exists()
    labelled = valid("fleet", run("fleet", scratch / "labelled-reports", "--json").stdout)
    assert (labelled["nodes"], labelled["problems"]) == (1, [])


def test_prolog_checks_only_the_jobs_gpus(staged):
    machine = staged("dgx-a100", "--fault", "context=214,gpu=5")

    def prolog(**variables):
        setup = "echo GDR_DOCTOR=$GDR >/etc/default/gdr-doctor; echo 'sinfo() { :; }; scontrol() { :; }' >>/etc/default/gdr-doctor"
        settings = " ".join(f"{name}={value}" for name, value in variables.items())
        return machine.shell(
            f"{setup}; env -i SLURM_JOB_UID=65534 {settings} {ROOT}/packaging/examples/slurm/gdr-prolog"
        )

    assert [prolog(SLURM_JOB_GPUS=gpus).returncode for gpus in ("0,1", "4,5", "42")] == [0, 1, 0]
    skipped = prolog(SLURM_JOB_GPUS="5", CUDA_VISIBLE_DEVICES="MIG-1")
    assert (skipped.returncode, skipped.stdout) == (0, "")
