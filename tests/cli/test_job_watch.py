"""`job -- COMMAND`, `job --pid` and `job --log` on a staged node: the answer, and the one cause."""

import json
import os
import subprocess

import pytest
from harness import BINARY, ROOT, alarms, environment, execute, faults, finding, valid

WAYS_TO_LINK = {
    "lazy": ["-libverbs"],
    "now": ["-libverbs", "-Wl,-z,now"],
    "no-plt": ["-libverbs", "-fno-plt"],
    "dlvsym": ["-DBY_DLVSYM"],
}
GDR = "gpu nic host dmabuf connect"
HOST_ONLY = "gpu nic host connect"
TWO_HOSTS = "WORLD_SIZE=16 LOCAL_WORLD_SIZE=8"
ROCE = {"link_layer": {"all": "Ethernet"}}
NO_ROUTE = {"dmabuf": False, "modules": {"nvidia_peermem": "installed"}}


def build_job(folder, way):
    source = ROOT / "tests/cli/scripted_job.cpp"
    subprocess.run(["g++", "-std=c++20", "-w", source, *WAYS_TO_LINK[way], "-ldl", "-o", folder / "job"], check=True)
    return folder / "job"


@pytest.fixture(scope="module")
def job_file(tmp_path_factory):
    return build_job(tmp_path_factory.mktemp("job"), "dlvsym")


@pytest.fixture
def job(job_file, scratch):
    """Where any user can run it."""
    (scratch / "job").write_bytes(job_file.read_bytes())
    (scratch / "job").chmod(0o755)
    return scratch / "job"


@pytest.fixture
def watch(staged, job):
    """watch(script, machine, *stage options, **node) gives the report. In the script, `job` is the scripted job."""

    def run(script, *stage, **node):
        result = staged(*stage, **node).run("job", "--json", "--", "sh", "-c", f"PATH={job.parent}:$PATH; {script}")
        return valid("job", result.stderr) | {"output": result.stdout}

    return run


@pytest.fixture
def inspect(staged, job):
    """The same for a job that is started first, and whose last steps are `say wait`."""

    def run(script, *stage, **node):
        look = f"coproc {{ PATH={job.parent}:$PATH; {script}; }}; read -ru $COPROC; $GDR job --json --pid $COPROC_PID; exit"
        result = staged(*stage, **node).shell(look)
        return valid("job", result.stdout) | {"status": result.returncode}

    return run


def answer(report):
    return report["uses_gdr"], report["root_cause"]


def calls(report, name):
    return [call for process in report["processes"] for call in process["calls"] if call["call"] == name]


@pytest.mark.slow
@pytest.mark.parametrize(
    "script, node, expected",
    [
        (f"job {GDR}", {}, ("yes", None)),
        ("job gpu nic peermem connect free", {}, ("yes", None)),
        (f"job {HOST_ONLY}", {}, ("no", "job-without-gdr")),
        (f"job {GDR} & job {HOST_ONLY}; wait", {}, ("partly", "job-without-gdr")),
        (f"job {GDR}; job gpu; job nic host connect", {}, ("yes", None)),
        ("job nic host connect", {}, ("no", "job-without-gdr")),
        ("job gpu nic dmabuf", {}, ("unknown", "not-observed")),
        ("job gpu nic dmabuf-at-zero connect", {}, ("unknown", "not-observed")),
        ("job gpu", NO_ROUTE, ("unknown", "not-observed")),
        ("WORLD_SIZE=8 LOCAL_WORLD_SIZE=8 NCCL_IB_DISABLE=1 job gpu", {}, ("not-needed", None)),
        # A library's trials are neither faults nor proof.
        (f"job gpu nic probe {GDR}", {}, ("yes", None)),
        ("job gpu nic peermem free host connect", {}, ("no", "job-without-gdr")),
        ("job gpu nic dmabuf peermem connect", {"dmabuf": False}, ("yes", None)),
        # The calls and the node's facts give one cause.
        ("job gpu nic peermem", {"modules": {"nvidia_peermem": "installed"}}, ("no", "peermem-not-loaded")),
        (f"job {GDR}", {"dmabuf": False}, ("no", "dmabuf-kernel-unsupported")),
        (f"job {HOST_ONLY}", NO_ROUTE, ("no", "peermem-not-loaded")),
        (f"{TWO_HOSTS} job gpu", NO_ROUTE, ("no", "peermem-not-loaded")),
        ("job gpu unfit nic peermem", {}, ("no", "memory-not-rdma-capable")),
        (f"job {GDR}=7", ROCE, ("no", "roce-gid-missing")),
        (f"NCCL_NET_GDR_LEVEL=LOC job load=libnccl.so.2 {HOST_ONLY}", {}, ("no", "env-disables-gdr")),
        ("job gpu set=NCCL_IB_DISABLE=1 load=libnccl-net.so", {}, ("no", "env-disables-gdr")),
        (f"UCX_TLS=tcp job load=libnccl.so.2 {HOST_ONLY}", {}, ("no", "job-without-gdr")),
    ],
)
def test_answer_and_cause(watch, script, node, expected):
    report = watch(script, **node)
    assert answer(report) == expected
    assert expected[0] in ("no", "partly", "unknown") or not alarms(report)


@pytest.mark.parametrize("way", ["lazy", "now", "no-plt"])
@pytest.mark.slow
@pytest.mark.same_paths
def test_calls_are_seen_however_the_job_is_linked(watch, scratch, way):
    build_job(scratch, way)
    report = watch("job gpu nic peermem connect")
    assert [(call["memory"], call["count"]) for call in calls(report, "ibv_reg_mr")] == [("gpu", 1)]


def test_the_report_names_gpu_nic_route_and_gid(watch):
    report = watch("job gpu=3 nic=mlx5_2 dmabuf connect=3", "dgx-a100", **ROCE)
    (row,) = report["gpus"]
    assert (row["index"], row["nics"][0]["name"], row["routes"]) == (3, "mlx5_2", ["dmabuf"])
    assert row["nics"][0]["rate_gbps"] > 0
    assert calls(report, "ibv_reg_dmabuf_mr")[0]["gpu"] == row["pci"]
    assert calls(report, "ibv_modify_qp")[0]["gid_index"] == 3


def test_a_far_nic_is_the_jobs_choice(watch):
    far = finding(watch("job gpu nic=mlx5_7 dmabuf connect", "dgx-a100"), "topology-far")
    assert (far["status"], far["fix"]["by"]) == ("warn", "user")
    assert "mlx5_0" in far["message"]


def test_a_refusal_on_a_healthy_node_keeps_its_errno(watch):
    report = watch(f"job {GDR}", "one-switch", *faults("ibv_reg_dmabuf_mr=14,route=dmabuf"))
    assert answer(report) == ("no", "registration-failed")
    assert report["output"] == "errno 14\n"
    assert calls(report, "ibv_reg_dmabuf_mr")[0]["errno"] == 14


@pytest.mark.parametrize("memory", ["host", "peermem"])
def test_the_limit_that_counts_is_the_jobs(watch, memory):
    assert answer(watch(f"ulimit -l 64; job gpu nic {memory}", "one-switch", "--user", 1000)) == ("no", "memlock-low")


def test_no_call_of_many_threads_is_lost(watch):
    report = watch("job gpu nic threads=32 connect")
    assert (report["output"], calls(report, "ibv_reg_mr")[0]["count"]) == ("", 320)


def test_a_forked_child_has_calls_of_its_own(watch):
    report = watch("job nic host connect fork nic host host connect")
    assert [call["count"] for call in calls(report, "ibv_reg_mr")] == [1, 2]


def test_no_secret_reaches_a_report(watch):
    report = watch(f"HF_TOKEN=hunter2 NCCL_SECRET=hunter2 NCCL_IB_DISABLE=1 job {HOST_ONLY} set=KEY=hunter2 nic")
    assert report["root_cause"] == "env-disables-gdr"
    assert "hunter2" not in json.dumps(report)


@pytest.mark.slow
def test_a_server_is_reported_on_once_its_calls_have_settled(staged, job):
    with subprocess.Popen(
        staged().command(BINARY, "job", "--json", "--", job, *GDR.split(), "wait"),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment(),
    ) as server:
        report = valid("job", server.stderr.readline())
        assert (report["uses_gdr"], server.poll()) == ("yes", None)
        assert "so far" in report["summary"]
        server.stdin.close()
        assert "so far" not in valid("job", server.stderr.readline())["summary"]


@pytest.mark.slow
def test_a_process_that_escapes_keeps_the_answer_from_yes(staged, job, scratch):
    report = scratch / "report.json"
    script = f"{job} {GDR}; until grep -qs 'cleared env' {report}; do sleep 0.1; done | env -i {job} {HOST_ONLY} wait"
    staged().run("job", "--json", "-o", report, "--", "sh", "-c", script)
    assert answer(valid("job", report.read_text())) == ("unknown", "not-observed")
    assert "cleared environment" in report.read_text()


def test_the_binary_works_alone_for_a_user_without_a_home(staged, job, scratch):
    copy = scratch / "copy"
    copy.write_bytes(open(BINARY, "rb").read())
    copy.chmod(0o755)
    command = staged("one-switch", "--user", 1000).command("env", "-i", copy, "job", "--json", "--", job, *GDR.split())
    assert valid("job", execute(command).stderr)["uses_gdr"] == "yes"


@pytest.mark.parametrize(
    "script, node, expected",
    [
        (f"job {GDR} say wait", {}, ("unknown", "not-observed", 2)),
        ("NCCL_IB_DISABLE=1 job gpu say wait", {}, ("no", "env-disables-gdr", 1)),
        (f"job {HOST_ONLY} say wait", NO_ROUTE, ("no", "peermem-not-loaded", 1)),
        ("WORLD_SIZE=8 LOCAL_WORLD_SIZE=8 job gpu nic say wait", {}, ("not-needed", None, 0)),
        ("job say wait", {}, ("unknown", "not-observed", 2)),
    ],
)
def test_from_outside(inspect, script, node, expected):
    report = inspect(script, **node)
    assert (*answer(report), report["status"]) == expected
    assert "something could not be seen" not in report["summary"]


def test_from_outside_the_open_nics_are_listed_with_their_traffic(inspect):
    (process,) = inspect(f"job {GDR} say wait", counters=True)["processes"]
    assert [(nic["name"], nic["traffic_gbps"]) for nic in process["open_nics"]] == [("mlx5_0", 0)]


def test_from_outside_the_files_are_those_of_the_jobs_mount_namespace(inspect):
    setting = "mount -t tmpfs tmpfs /root && echo NCCL_IB_DISABLE=1 >/root/.nccl.conf"
    report = inspect(f"HOME=/root unshare --mount sh -c '{setting} && exec job gpu load=libnccl.so.2 say wait'")
    assert answer(report) == ("no", "env-disables-gdr")


def test_from_outside_no_secret_is_shown_and_no_driver_is_called(staged, job):
    node = staged("one-switch", *faults("cuInit=crash"))
    look = (
        f"coproc {{ TOKEN=hunter2 {job} nic say=hunter2 wait; }}; read -ru $COPROC; $GDR job -v --pid $COPROC_PID; exit"
    )
    result = node.shell(look)
    assert "mlx5_0" in result.stdout and "hunter2" not in result.stdout and "crash" not in result.stdout


@pytest.mark.parametrize("pid, status", [("0", 64), ("many", 64), ("4194304", 65)])
def test_a_wrong_pid_is_refused(pid, status):
    assert execute([BINARY, "job", "--pid", pid]).returncode == status


REFUSED = "{}:7:7 [0] misc/ibvwrap.cc:262 NCCL WARN Call to ibv_reg_mr failed with error Bad address"
STAGED = "{}:7:7 [0] NCCL INFO Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/0"


@pytest.mark.parametrize(
    "line, host, node, cause, confidence",
    [
        (REFUSED, "$(hostname)", {"stack": "inbox"}, "peermem-api-missing", None),
        (REFUSED, "elsewhere", {"stack": "inbox"}, "peermem-not-loaded", "suspected"),
        (STAGED, "$(hostname)", NO_ROUTE, "peermem-not-loaded", None),
        (STAGED, "$(hostname)", {}, "job-without-gdr", None),
    ],
)
def test_a_log_of_this_host_is_judged_with_its_facts(staged, line, host, node, cause, confidence):
    result = staged(**node).shell(f'echo "{line.format(host)}" | NCCL_IB_DISABLE=1 $GDR job --json --log -')
    report = valid("job", result.stdout)
    assert answer(report) == ("no", cause)
    assert confidence in (None, finding(report)["confidence"])


def test_a_guess_that_the_node_disproves_is_dropped(staged):
    result = staged().shell(f'echo "{REFUSED.format("$(hostname)")}" | $GDR job --json --log -')
    assert "peermem-not-loaded" not in result.stdout
    assert valid("job", result.stdout)["uses_gdr"] == "no"


def test_another_users_process_is_unknown_and_says_why(staged):
    result = staged("one-switch", "--user", 1000).run("job", "--json", "--pid", os.getpid())
    assert (result.returncode, valid("job", result.stdout)["uses_gdr"]) == (2, "unknown")
    assert "only its own user" in result.stdout


def test_the_reports_of_several_tasks_add_up_in_fleet(staged, job):
    tasks = "; ".join(
        f"hostname gpu{number}; $GDR job --json -- {job} {steps} 2>&1" for number, steps in enumerate([GDR, HOST_ONLY])
    )
    fleet = json.loads(staged().shell(f"{{ {tasks}; }} | $GDR fleet --json -").stdout)
    assert {group["root_cause"]: group["hosts"] for group in fleet["groups"]} == {
        None: ["gpu0"],
        "job-without-gdr": ["gpu1"],
    }
