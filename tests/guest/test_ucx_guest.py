"""The real UCX on soft RoCE judges the prediction's rules for devices, transports and files.

One boot asks UCX about all settings. gdr-doctor is asked beside the same libraries on a staged node with the same port,
where a run is twenty times as quick. The same boot watches perftest and UCX as jobs.
"""

import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BINARY, Staged, execute, need, need_programs, run, valid, write_node
from test_guest import HERE, MACHINE
from ucx_combinations import COMBINATIONS

CURRENT = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "gdr-doctor/mpi")
SYSTEM_LIBRARIES = "/usr/lib/x86_64-linux-gnu"
ASK = f"/usr/bin/python3 -BS {HERE}/ucx_answers.py"


@dataclass
class Release:
    prefix: str
    ucx_info: str
    install: str  # shell code that changes only the guest or the staged node


# The current release, which .ci/run installs from conda-forge, and then Debian's old one, which would hide it.
RELEASES = {
    "current": Release(str(CURRENT), f"{CURRENT}/bin/ucx_info", f"mount -t tmpfs tmpfs {CURRENT}/etc/ucx"),
    "debian": Release("/run/no-prefix", "$PWD/debian/usr/bin/ucx_info", f"cp -a debian{SYSTEM_LIBRARIES} /usr/lib"),
}
# Under this name, soft RoCE passes for a NIC that can do GDR and has only UCX's plain verbs transports.
PREPARE_GUEST = f"""rm -f /.dockerenv; mkdir /run/lib; cp libcuda.so.1 /run/lib; cp {BINARY} /run/gdr
    insmod module-570.1/nvidia.ko gpu=0000:41:00.0 nic=0000:42:00.0; rdma dev set rxe0 name bnxt_re0"""
WATCH_JOBS = f"""/usr/bin/python3 -BS {HERE}/job_answers.py bnxt_re0 debian/usr/bin/ib_write_bw \\
    {CURRENT}/bin/ucx_perftest >jobs.json"""


def in_the_guest(name, release):
    with_libraries = f"env LD_LIBRARY_PATH=/run/lib:{release.prefix}/lib"
    return f"""{release.install}
        {with_libraries} /run/gdr --json --timeout 60 >plain-{name}.json || true
        {ASK} {release.prefix} {with_libraries} {release.ucx_info} -p -u t >ucx-{name}.json"""


def on_the_stage(name, release):
    """The stand-ins come first, since the current UCX brings a libibverbs of its own."""
    with_libraries = f"env LD_LIBRARY_PATH={SYSTEM_LIBRARIES}:{release.prefix}/lib"
    # Debian's UCX has no CUDA module. That alone rules out GDR, and its settings would then not be judged.
    add_cuda_module = f"mkdir -p {SYSTEM_LIBRARIES}/ucx; touch {SYSTEM_LIBRARIES}/ucx/libuct_cuda.so.0"
    prepare = f"{release.install}; {add_cuda_module}"
    return f"{prepare}; {ASK} {release.prefix} {with_libraries} $GDR --json --timeout 60 >reports-{name}.json"


@pytest.fixture(scope="module")
def answers(tmp_path_factory, can_stage):
    need_programs("qemu-system-x86_64", "rdma")
    need((CURRENT / "bin/ucx_info").exists(), "conda-forge's UCX is not installed")
    folder = tmp_path_factory.mktemp("ucx-guest")
    unpack = """apt-get -qq -o APT::Sandbox::User=root download libucx0 ucx-utils perftest
        for package in *.deb; do dpkg --extract $package debian; done"""
    proofs = f"{HERE}/ucx-proofs /run/gdr {CURRENT}"
    script = "\n".join([PREPARE_GUEST, WATCH_JOBS, *(in_the_guest(*each) for each in RELEASES.items()), proofs])
    boot = [HERE / "guest-run", "--qemu", MACHINE, "--", "bash", "-ec", script]
    for command in ["bash", "-ec", unpack], [HERE / "build-standins"], boot:
        done = execute(command, cwd=folder, env={"GUEST_TIMEOUT": "900"}, timeout=1000)
        assert done.returncode == 0, done.stderr
    node = Staged(write_node(folder, "one-switch", {"nic_id": "14e4:1750", "link_layer": {"all": "Ethernet"}}), ())
    for name, release in RELEASES.items():
        done = node.shell(f"set -e; {on_the_stage(name, release)}", cwd=folder)
        assert done.returncode == 0, done.stderr
    return {path.stem: path.read_text() for path in folder.glob("*.json")}


def blamed(report):
    return [item for item in report["findings"] if (item["check"], item["code"]) == ("jobs.ucx", "env-disables-gdr")]


@pytest.mark.parametrize("release", RELEASES)
def test_the_staged_node_has_the_guests_port_and_ucx(answers, release):
    in_guest = valid("report", answers[f"plain-{release}"])
    on_stage = valid("report", json.loads(answers[f"reports-{release}"])["none"])
    assert in_guest["consumers"]["ucx"]["version"] == on_stage["consumers"]["ucx"]["version"]
    assert [nic["name"] for nic in in_guest["nics"]] == [nic["name"] for nic in on_stage["nics"]] == ["bnxt_re0"]
    assert blamed(in_guest) == []


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("combination", COMBINATIONS, ids=lambda combination: combination.name)
def test_a_setting_is_blamed_exactly_where_ucx_loses_the_port(answers, release, combination):
    ucx = json.loads(answers[f"ucx-{release}"])[combination.name]
    report = valid("report", json.loads(answers[f"reports-{release}"])[combination.name])
    assert report["consumers"]["ucx"]["version"]
    assert bool(blamed(report)) != ("_verbs/bnxt_re0:1" in ucx), ucx


@pytest.mark.parametrize("program, library", [("perftest", None), ("ucx", "libuct_ib.so.0")])
def test_a_real_job_is_watched_and_seen_from_outside(answers, program, library):
    seen = json.loads(answers["jobs"])[program]
    watched, inspected = valid("job", seen["watched"]), valid("job", seen["inspected"])
    assert (seen["status"], watched["uses_gdr"], inspected["uses_gdr"]) == (-signal.SIGTERM, "no", "no")
    calls = {call["call"]: call for call in watched["processes"][0]["calls"]}
    registration = calls["ibv_reg_mr_iova2"]
    assert (registration["memory"], registration["nic"], registration["library"]) == ("host", "bnxt_re0", library)
    assert calls["ibv_modify_qp"]["gid_index"] == 1
    (nic,) = inspected["processes"][0]["open_nics"]
    assert (nic["name"], nic["connections"]) == ("bnxt_re0", 1) and nic["registered_bytes"] >= 4096


# What the real UCX does in each scene of ucx-proofs, and what is predicted without a run.
PROOFS = {
    "healthy": ("yes", "zero-copy on rc_verbs/mlx5_0:1", "yes"),
    "no-peer-memory": ("no", "chose to copy", "no"),
    "switched-off": ("no", "chose to copy", "no"),
    "wrong-device": ("no", "chose TCP", "no"),
    "empty-gid": ("no", "chose TCP", "no"),
    "module-left-out": ("no", "for host memory", "no"),
    "built-without-cuda": ("no", "for host memory", "no"),
    "module-does-not-load": ("no", "for host memory", "yes"),  # no file shows that
}


def ucx_in(capture):
    return valid("report", run("--from", "-", "--json", input=json.dumps(capture)).stdout)["consumers"]["ucx"]


@pytest.mark.parametrize("scene", PROOFS)
def test_a_proof_reports_what_ucx_chose_and_the_prediction_agrees(answers, scene):
    capture = json.loads(answers[f"proof-{scene}"])
    measured, predicted = ucx_in(capture), ucx_in(capture | {"policy": {}})
    uses_gdr, deed, prediction = PROOFS[scene]
    assert (measured["basis"], measured["uses_gdr"], predicted["uses_gdr"]) == ("measured", uses_gdr, prediction)
    assert deed in measured["reason"]
