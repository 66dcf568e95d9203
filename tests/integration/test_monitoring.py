"""Prometheus, systemd and Ansible are the real programs."""

import json
import re
import shlex
import shutil

import pytest
from harness import BINARY, CAPTURES, ROOT, execute, finding, need_programs, run, valid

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
        assert f"# TYPE {name} " in metrics.read_text()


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
    facts = json.loads(result.stdout.partition("=>")[2])["ansible_facts"]
    assert facts["ansible_local"]["gdr_doctor"]["root_cause"] == "port-down", result.stderr
    summary = valid("fleet", run("fleet", "-", "--json", input=result.stdout).stdout)
    assert (summary["groups"][0]["root_cause"], summary["unreadable"]) == ("port-down", [])


def test_promtool_accepts_rails_and_pairs(staged):
    need_programs("promtool")
    metrics = staged("dgx-a100", counters=True, ports={"mlx5_2": "down"}).run("--bandwidth", "--format", "prometheus")
    checked = execute(["promtool", "check", "metrics"], input=metrics.stdout)
    assert (checked.returncode, checked.stderr) == (0, "")
    for family in "rail_errors_total", "pair_bandwidth_bytes_per_second":
        assert f"\ngdr_doctor_{family}{{" in metrics.stdout


ANSIBLE_HOSTS = {
    "n1": "cat {folder}/n1.json",
    "n2": "cat {folder}/n2.json; echo a warning >&2; exit 1",
    "n3": "no-such-gdr-doctor",
}
PLAYBOOK = "[{hosts: all, gather_facts: false, tasks: [{shell: '{{ command }}'}]}]"
SHELL = "ansible all -m shell -a '{{ command }}'"


@pytest.mark.parametrize(
    "ansible",
    [
        f"{SHELL} >out",
        f"{SHELL} -o >out",
        f"{SHELL} --tree out",
        "ansible-playbook -v play.yml >out",
        "ansible-playbook -vvv play.yml >out",
        "ANSIBLE_CALLBACK_RESULT_FORMAT=yaml ANSIBLE_FORCE_COLOR=1 ansible-playbook -v play.yml >out",
    ],
)
def test_fleet_reads_what_ansible_prints(scratch, ansible):
    """n1 is ready, n2 is not, n3 lacks the program, and n4 cannot be reached because its ssh is /bin/false."""
    need_programs("ansible", "ansible-playbook")
    broken = json.loads(run("--from", CAPTURES / "not-ready/no-rdma-nic.real-h200.json", "--json").stdout)
    hard_to_quote = ["'two  words' \"and\" a\\backslash"]
    finding(broken)["subjects"] = hard_to_quote
    healthy = json.loads(run("--from", CAPTURES / "ready/staged-roce.json", "--json").stdout)
    for host, report in ("n1", healthy), ("n2", broken):
        (scratch / f"{host}.json").write_text(json.dumps(report | {"host": host}, separators=(",", ":")))
    local = "ansible_connection=local ansible_python_interpreter=/usr/bin/python3"
    lines = [f'{host} {local} command="{command.format(folder=scratch)}"' for host, command in ANSIBLE_HOSTS.items()]
    (scratch / "hosts.ini").write_text("\n".join([*lines, "n4 ansible_ssh_executable=/bin/false command=true"]))
    (scratch / "play.yml").write_text(PLAYBOOK)
    env = {"HOME": str(scratch), "ANSIBLE_REMOTE_TMP": str(scratch / "tmp"), "LC_ALL": "C.UTF-8"}
    execute(["sh", "-c", ansible], env=env | {"ANSIBLE_INVENTORY": "hosts.ini"}, cwd=scratch, input="")

    result = run("fleet", scratch / "out", "--json")
    summary = valid("fleet", result.stdout)
    assert [(group["root_cause"], group["hosts"]) for group in summary["groups"]] == [
        ("no-rdma-nic", ["n2"]),
        (None, ["n1"]),
    ]
    assert summary["groups"][0]["devices"][0]["subjects"] == hard_to_quote
    assert (result.returncode, summary["missing"]) == (1, ["n3", "n4"])
    assert [problem["host"] for problem in summary["problems"]] == ["n3", "n4"]


def test_fleet_expands_ranges_as_ansible_does(scratch):
    need_programs("ansible")
    inventory = scratch / "hosts.ini"
    inventory.write_text("[gpu]\ngpu[008:011]\nr[a:b]n[1:5:2]:2222 x='a b'\n[gpu:vars]\ny=1\n[all:children]\ngpu\n")
    env = {"HOME": str(scratch), "LC_ALL": "C.UTF-8"}
    listed = execute(["ansible", "all", "-i", inventory, "--list-hosts"], env=env, input="").stdout
    report = run("--from", CAPTURES / "ready/staged-roce.json", "--json").stdout
    summary = json.loads(run("fleet", "-", "--hosts", inventory, "--json", input=report).stdout)
    assert summary["missing"] == listed.split()[2:] != []
