"""The manifests and labels, against a real kube-apiserver. Their commands run on staged nodes; no kubelet runs."""

import json
import shlex

import pytest
import yaml
from harness import BINARY, CAPTURES, ROOT, execute, need_programs, run

MANIFESTS = ROOT / "packaging/examples/kubernetes"
INSTALL = "mkdir /run/bin; cp $GDR /run/bin/gdr-doctor; export PATH=/run/bin:$PATH"
BROKEN = {"ports": {"all": "down"}}


def documents(name):
    return list(yaml.safe_load_all((MANIFESTS / name).read_text()))


def container(name):
    return documents(name)[-1]["spec"]["template"]["spec"]["containers"][0]


def labels_in(text):
    return dict(line.split("=") for line in text.splitlines() if not line.startswith("#"))


def test_the_api_server_accepts_every_manifest_and_label(scratch):
    need_programs("kube-apiserver", "etcd", "kubectl", "openssl", "ip")
    captures = sorted(CAPTURES.glob("*/*.json"))
    label_sets = [labels_in(run("--from", capture, "--format", "labels").stdout) for capture in captures]
    nodes = [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"node{number}", "labels": labels}}
        for number, labels in enumerate(label_sets)
    ]
    (scratch / "nodes.yaml").write_text(yaml.safe_dump_all(nodes))
    manifests = sorted(MANIFESTS.glob("*.yaml"))
    files = " ".join(f"-f {path}" for path in [*manifests, "nodes.yaml"])
    script = f"""kubectl create --validate=strict --warnings-as-errors -o name {files} >created &&
                 kubectl get nodes -o name -l feature.node.kubernetes.io/gdr-doctor.ready=true"""
    namespaces = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    result = execute(
        [*namespaces, ROOT / "tests/integration/kubernetes-api", "sh", "-c", script], cwd=scratch, timeout=300
    )

    assert result.returncode == 0, result.stderr
    assert len((scratch / "created").read_text().split()) == len(nodes) + sum(len(documents(m.name)) for m in manifests)
    working = {f"node/node{n}" for n, path in enumerate(captures) if path.parent.name in ("ready", "likely-ready")}
    assert set(result.stdout.split()) == working != set()


@pytest.mark.parametrize("node, ready", [({}, "true"), (BROKEN, "false")])
def test_the_daemon_set_writes_labels(tree, scratch, node, ready):
    script = container("labels-daemonset.yaml")["command"][-1]
    script = script.replace("/host", str(tree(**node))).replace("/features", str(scratch))
    result = execute(["bash", "-c", f'gdr-doctor() {{ {BINARY} "$@"; }}; sleep() {{ exit 0; }}\n{script}'])
    assert result.returncode == 0, result.stderr
    assert labels_in((scratch / "gdr-doctor").read_text())["feature.node.kubernetes.io/gdr-doctor.ready"] == ready


@pytest.mark.parametrize("node, status, message", [({}, 0, "likely-ready: "), (BROKEN, 1, "port-down: ")])
def test_the_problem_detectors_rule(tree, node, status, message):
    monitor = json.loads(documents("node-problem-detector.yaml")[0]["data"]["monitor.json"])
    (rule,) = monitor["rules"]
    assert rule["condition"] == monitor["conditions"][0]["type"]
    result = run(*(tree(**node) if word == "/host" else word for word in rule["args"]))
    assert result.returncode == status and result.stdout.startswith(message)
    assert len(result.stdout.strip()) <= monitor["pluginConfig"]["max_output_length"]


@pytest.mark.parametrize(
    "fault, status, message",
    [("processes=0", 0, "ready"), ("transfer=corrupt,route=gpu", 1, "data-corrupt"), ("processes=1", 0, "gpu-busy")],
)
def test_init_container(staged, scratch, fault, status, message):
    command = documents("pod.yaml")[0]["spec"]["initContainers"][0]["command"]
    log = scratch / "termination-log"
    log.touch()
    result = staged("one-switch", "--fault", fault).shell(
        f"{INSTALL}; touch /dev/termination-log; mount --bind {log} /dev/termination-log; {shlex.join(command)}"
    )
    assert result.returncode == status and log.read_text().startswith(f"{message}: ")
