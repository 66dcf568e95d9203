"""Prometheus, systemd and Ansible are the real programs. NHC and Kubernetes are not: their commands are run alone."""

import json
import re
import shlex
import shutil

import pytest
import yaml
from harness import BINARY, ROOT, execute, need_programs

EXAMPLES = ROOT / "packaging/examples"
BROKEN = {"ports": {"all": "down"}}
INSTALL = "mkdir /run/bin; cp $GDR /run/bin/gdr-doctor; export PATH=/run/bin:$PATH"


def test_node_exporter_serves_what_the_service_writes(staged, scratch):
    need_programs("promtool", "prometheus-node-exporter", "curl")
    command = shlex.split(
        re.search(r"^ExecStart=(.*)", (EXAMPLES / "prometheus/gdr-doctor.service").read_text(), re.M)[1]
    )
    assert "--passive" in command
    metrics = scratch / "gdr_doctor.prom"
    assert staged(**BROKEN).run(*command[1:-1], metrics).returncode == 0
    checked = execute(["promtool", "check", "metrics"], input=metrics.read_text())
    assert (checked.returncode, checked.stderr) == (0, "")

    script = f"""ip link set lo up
        prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \\
            --collector.textfile --collector.textfile.directory={scratch} &
        curl -sS --noproxy '*' --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:9100/metrics"""
    served = execute(["unshare", "--net", "--pid", "--fork", "--kill-child", "sh", "-c", script]).stdout.splitlines()
    assert {
        'gdr_doctor_root_cause{code="port-down"} 1',
        'gdr_doctor_verdict{verdict="not-ready"} 1',
        "node_textfile_scrape_error 0",
    } <= set(served)
    for name in re.findall(r"gdr_doctor_\w+", (EXAMPLES / "prometheus/alerts.yml").read_text()):
        assert any(line.startswith(name) for line in served)


def test_alert_rules():
    need_programs("promtool")
    for words in ("check", "rules", EXAMPLES / "prometheus/alerts.yml"), (
        "test",
        "rules",
        ROOT / "tests/integration/alerts_test.yml",
    ):
        result = execute(["promtool", *words])
        assert result.returncode == 0, result.stdout + result.stderr


def test_systemd_accepts_the_units(scratch):
    need_programs("systemd-analyze")
    for unit in EXAMPLES.glob("prometheus/gdr-doctor.*"):
        (scratch / unit.name).write_text(unit.read_text().replace("/usr/bin/gdr-doctor", BINARY))
    result = execute(["systemd-analyze", "verify", scratch / "gdr-doctor.timer", scratch / "gdr-doctor.service"])
    assert (result.returncode, result.stderr) == (0, "")


def test_ansible_reads_the_fact(staged, scratch):
    need_programs("ansible")
    facts = scratch / "facts.d"
    shutil.copytree(EXAMPLES / "ansible", facts)
    ask = f"ansible localhost -c local -e ansible_python_interpreter=/usr/bin/python3 -m setup -a 'gather_subset=!all,!min,local fact_path={facts}'"
    env = {"HOME": str(scratch), "ANSIBLE_REMOTE_TMP": str(scratch / "tmp"), "LC_ALL": "C.UTF-8"}
    result = staged(**BROKEN).shell(f"{INSTALL}; {ask}", env=env, input="")
    assert (
        json.loads(result.stdout.partition("=>")[2])["ansible_facts"]["ansible_local"]["gdr_doctor"]["root_cause"]
        == "port-down"
    ), result.stderr


@pytest.mark.parametrize(
    "node, binary, expected",
    [
        ({}, "$GDR", "0\n"),
        (BROKEN, "$GDR", "die 1 port-down: an RDMA port is not active (mlx5_0)\n1\n"),
        (BROKEN, "/no/such/binary", "0\n"),
    ],
)
def test_nhc_check(staged, node, binary, expected):
    script = f'die() {{ echo die "$@"; }}; source {EXAMPLES}/nhc/gdr_doctor.nhc; GDR_DOCTOR={binary} check_gdr_doctor; echo $?'
    assert staged(**node).shell(script).stdout == expected


@pytest.mark.parametrize(
    "fault, status, message",
    [("processes=0", 0, "ready"), ("transfer=corrupt,route=gpu", 1, "data-corrupt"), ("processes=1", 0, "gpu-busy")],
)
def test_init_container(staged, scratch, fault, status, message):
    command = yaml.safe_load((EXAMPLES / "kubernetes/pod.yaml").read_text())["spec"]["initContainers"][0]["command"]
    log = scratch / "termination-log"
    log.touch()
    result = staged("one-switch", "--fault", fault).shell(
        f"{INSTALL}; touch /dev/termination-log; mount --bind {log} /dev/termination-log; {shlex.join(command)}"
    )
    assert result.returncode == status and log.read_text().startswith(f"{message}: ")
