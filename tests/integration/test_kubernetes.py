"""The manifests and labels, against a real kube-apiserver. Their commands run on staged nodes; no kubelet runs."""

import json
import shlex

import pytest
import yaml
from harness import CAPTURES, ROOT, execute, need_programs, run

MANIFESTS = ROOT / "packaging/examples/kubernetes"
INSTALL = "mkdir /run/bin; cp $GDR /run/bin/gdr-doctor; export PATH=/run/bin:$PATH"


def documents(name):
    return list(yaml.safe_load_all((MANIFESTS / name).read_text()))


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


def test_the_problem_detectors_rule_runs_its_script():
    files = documents("node-problem-detector.yaml")[0]["data"]
    monitor = json.loads(files["monitor.json"])
    (rule,) = monitor["rules"]
    assert rule["condition"] == monitor["conditions"][0]["type"]
    assert rule["args"][0].removeprefix("/config/gdr-doctor/") in files


@pytest.mark.parametrize("name", ["pod.yaml", "fabric-job.yaml"])
def test_pods_get_the_hosts_config(name):
    spec = documents(name)[-1]["spec"]
    pod = spec["template"]["spec"] if "template" in spec else spec
    mounts = pod.get("initContainers", pod["containers"])[0]["volumeMounts"]
    mounted = {mount["name"]: mount["mountPath"] for mount in mounts}
    assert mounted == {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    assert list(mounted.values()) == ["/etc/gdr-doctor.conf", "/etc/gdr-good.json"]


@pytest.mark.parametrize(
    "fault, status, message",
    [("processes=0", 0, "ready"), ("transfer=corrupt,route=gpu", 1, "data-corrupt"), ("processes=1", 0, "gpu-busy")],
)
def test_init_container(staged, scratch, fault, status, message):
    command = documents("pod.yaml")[0]["spec"]["initContainers"][0]["command"]
    log = scratch / "termination-log"
    log.touch()
    result = staged("one-switch", "--fault", fault, write={"etc/gdr-doctor.conf": "fail-on = never\n"}).shell(
        f"{INSTALL}; touch /dev/termination-log; mount --bind {log} /dev/termination-log; {shlex.join(command)}"
    )
    assert result.returncode == status and log.read_text().startswith(f"{message}: ")
