"""`fabric` under real Slurm with three slurmd, under pdsh and under mpirun."""

from fabric_hosts import ON_THE_NETWORK, fabric_report
from harness import BINARY, ROOT, execute, need_programs


def test_launchers(staged, scratch):
    need_programs("slurmctld", "slurmd", "munged", "ip", "pdsh", "mpiexec.hydra")
    namespaces = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    script = staged("one-switch", *ON_THE_NETWORK).command(ROOT / "tests/integration/fabric-launchers", BINARY, scratch)
    result = execute([*namespaces, *script], timeout=600)
    logs = result.stderr + "".join(path.read_text() for path in scratch.glob("*.log"))
    printed = {path.stem: sorted(path.read_text().splitlines()) for path in scratch.glob("*.out")}

    def two_hosts(second):
        return [
            "READY  GPU memory crossed 1 link of 2 hosts",
            f"READY  GPU memory crossed 1 link of this host (seen from {second})",
            "exit status 0",
        ]

    assert printed == {
        "srun": [
            "READY  GPU memory crossed 2 links of this host (seen from gpu02)",
            "READY  GPU memory crossed 2 links of this host (seen from gpu03)",
            "READY  GPU memory crossed 3 links of 3 hosts",
            "exit status 0",
        ],
        "srun-two-tasks": two_hosts("gpu02"),
        "pdsh": two_hosts("gpu02"),
        "mpirun": two_hosts("localhost:7002"),
    }, logs

    # MUNGE did without a key file, and pdsh and mpirun ran without MUNGE.
    assert (scratch / "keys-with-munge").read_text() == ""
    assert [path.name for path in (scratch / "home").iterdir()] == [".gdr-doctor.key"]
    own, other = (fabric_report((scratch / f"{name}-user.json").read_text()) for name in ("own", "other"))
    assert [(item["rank"], item["reason"]) for item in own["missing"]] == [(2, "other-key")]
    assert (len(own["links"]), other["covers"], other["links"]) == (1, "host", [])
    assert "MUNGE" in own["missing"][0]["detail"]
