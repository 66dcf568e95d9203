"""--prove, against stand-ins for NCCL and GDRCopy. tests/gpu runs the real NCCL."""

import json

import pytest
from harness import alarms, faults, finding, outcome, report_of, run
from processes import SKIP_HANGS, TIMEOUT

PROVE = ("--prove", "nccl")
REQUIRE = (*PROVE, "--require", "nccl")
GDRCOPY = ("--with", "libgdrapi")


def nccl(report):
    answer = report["consumers"]["nccl"]
    return answer["uses_gdr"], answer["basis"]


def test_nccl_runs_on_each_gpu_in_scope_through_its_own_nic(staged):
    report = staged("dgx-a100").report(*REQUIRE, "--gpu", "0,7")
    assert (outcome(report), nccl(report)) == (("ready", None), ("yes", "measured"))
    runs = report["consumers"]["nccl"]["runs"]
    assert [(one["gpu"], one["network"]) for one in runs] == [(gpu, "IB") for gpu in report["selection"]["gpus"]]
    near = {(pair["gpu"], pair["nic"]) for pair in report["pairs"] if pair["distance"] == "PXB"}
    assert {(one["gpu"], one["nic"]) for one in runs} <= near


def test_nccl_is_not_run_unless_asked_for(staged):
    report = staged("one-switch", *faults("ncclCommInitRank=crash")).report()
    assert nccl(report) == ("yes", "predicted")
    assert "probe-crashed" not in {item["code"] for item in report["findings"]}


def test_nccl_gets_only_a_port_that_the_job_allows(staged):
    report = staged("dgx-a100").report(*PROVE, "--gpu", "0", env={"NCCL_IB_HCA": "^mlx5_0,mlx5_2"})
    assert report["consumers"]["nccl"]["runs"][0]["nic"] in ("mlx5_1", "mlx5_3")


@pytest.mark.parametrize(
    "staging, env, answer, cause, reason",
    [
        ((), {"NCCL_IB_DISABLE": "1"}, "no", "env-disables-gdr", "over TCP sockets"),
        ((), {"NCCL_NET_GDR_LEVEL": "LOC"}, "no", "env-disables-gdr", "mlx5_0 without GDR"),
        ((), {"NCCL_NET_GDR_READ": "0"}, "partly", "env-disables-gdr", "only to receive"),
        (faults("nccl-gdr=0"), {}, "no", "job-without-gdr", "mlx5_0 without GDR"),
        (faults("nccl-refused=12"), {}, "no", "job-without-gdr", "ibv_reg_dmabuf_mr failed"),
    ],
)
def test_nccls_own_choice_counts(staged, staging, env, answer, cause, reason):
    node = staged("one-switch", *staging)
    report = node.report(*PROVE, env=env)
    assert (outcome(report), nccl(report), alarms(report)) == (("ready", None), (answer, "measured"), {cause})
    assert reason in report["consumers"]["nccl"]["reason"]
    assert outcome(node.report(*REQUIRE, env=env)) == ("not-ready", cause)


def test_wrong_bytes_from_nccl_fail_the_node_and_cannot_be_excused(staged):
    node = staged("one-switch", *faults("nccl-corrupts=1"))
    assert outcome(node.report(*PROVE)) == ("not-ready", "data-corrupt")
    assert outcome(node.report(*PROVE, "--ignore", "data-corrupt")) == ("unknown", "data-corrupt")
    assert outcome(node.report(*REQUIRE, "--ignore", "data-corrupt")) == ("not-ready", "job-without-gdr")


def test_a_run_speaks_only_for_the_nic_that_it_used(staged):
    node = staged("dgx-a100", link_layer={"all": "Ethernet"}, gids={"mlx5_1": "link-local"})
    report = node.report(*REQUIRE, "--gpu", "0,1", env={"NCCL_IB_GID_INDEX": "3"})
    assert (report["verdict"], nccl(report)) == ("not-ready", ("partly", "measured"))
    assert "mlx5_1" in report["consumers"]["nccl"]["reason"]


LIBRARY_CALLS = {
    "nccl": "ncclGetVersion ncclGetUniqueId ncclCommInitRank ncclGroupStart ncclSend ncclRecv ncclGroupEnd",
    "gdrcopy": """gdr_open gdr_pin_buffer gdr_map gdr_copy_to_mapping gdr_copy_from_mapping gdr_unmap gdr_unpin_buffer
        gdr_close""",
}


@pytest.mark.slow
@pytest.mark.parametrize("effect, code", [("hang", "probe-timeout"), ("crash", "probe-crashed")])
@pytest.mark.parametrize(
    "library, call", [(library, call) for library, calls in LIBRARY_CALLS.items() for call in calls.split()]
)
def test_a_required_library_that_never_returns_is_unknown(staged, library, call, effect, code):
    node = staged("one-switch", *GDRCOPY, *SKIP_HANGS, *faults(f"{call}={effect}"))
    report = node.report("--prove", library, "--require", library, "--timeout", TIMEOUT)
    assert outcome(report) == ("unknown", code)
    assert any(call in item["message"] for item in report["findings"] if item["code"] == code)
    assert (nccl(report)[0] == "unknown") == (library == "nccl")


def test_a_crash_of_gdrcopy_that_is_not_required_leaves_the_node_ready(staged):
    text = staged("one-switch", *GDRCOPY, *faults("gdr_map=crash")).run("--prove", "gdrcopy").stdout
    assert "crashed in gdr_map" in text and text.splitlines()[-1].startswith("READY")


@pytest.mark.parametrize(
    "staging, arguments, why",
    [
        ((), ("--nccl-library", "/nowhere/libnccl.so.2"), "no file /nowhere/libnccl.so.2"),
        ((), ("--nccl-library", "/nowhere/libnccl.so.2", "--passive"), "no file /nowhere/libnccl.so.2"),
        ((), ("--nccl-library", "/etc/passwd"), "could not be loaded"),
        (("--unnumbered", "libnccl", *faults("ncclGetVersion=crash")), (), "crashed in ncclGetVersion"),
    ],
)
def test_a_required_nccl_that_does_not_load_is_unknown_without_a_run(staged, staging, arguments, why):
    report = staged("one-switch", *staging).report("--require", "nccl", *arguments)
    assert (report["verdict"], nccl(report)) == ("unknown", ("unknown", "predicted"))
    assert why in report["consumers"]["nccl"]["reason"]


@pytest.mark.parametrize("fault", ["ncclGroupEnd=2", "cuStreamQuery=600"])
def test_two_ranks_that_cannot_transfer_drain_no_node(staged, fault):
    node = staged("one-switch", *faults(fault))
    report = node.report(*PROVE, "--timeout", "4")
    assert (outcome(report), nccl(report), alarms(report)) == (("ready", None), ("unknown", "measured"), set())
    assert node.report(*REQUIRE, "--timeout", "4")["verdict"] == "unknown"


def test_a_crash_of_nccl_is_a_finding(staged):
    report = staged("one-switch", *faults("ncclCommInitRank=crash")).report(*PROVE)
    assert (outcome(report), nccl(report)) == (("ready", None), ("unknown", "predicted"))
    assert "ncclCommInitRank" in finding(report, "probe-crashed")["message"]


@pytest.mark.parametrize(
    "staging, arguments, why",
    [
        (faults("exclusive=1"), (), "exclusive compute mode"),
        (faults("processes=1"), (), "the GPU is busy"),
        (faults("ncclGetUniqueId=missing"), (), "ncclGetUniqueId"),
        (("--without", "libnccl"), (), "--nccl-library"),
        ((), ("--nccl-library", "/nowhere/libnccl.so.2"), "no file /nowhere/libnccl.so.2"),
    ],
)
def test_where_nccl_cannot_run_the_answer_is_unknown_and_says_why(staged, staging, arguments, why):
    report = staged("one-switch", *staging).report(*PROVE, *arguments)
    assert nccl(report) == ("unknown", "predicted")
    assert why in json.dumps(report["consumers"]["nccl"])


def test_nccl_never_calls_a_running_job(staged):
    report = staged(write={"etc/nccl.conf": "NCCL_COMM_ID=192.0.2.9:1\n"}).report(*PROVE)
    assert nccl(report) == ("unknown", "predicted") and "NCCL_COMM_ID" in json.dumps(report["consumers"]["nccl"])


def test_the_jobs_own_copy_is_found(staged, scratch):
    wheel = scratch / "venv/lib/python3.12/site-packages/nvidia/nccl/lib"
    wheel.mkdir(parents=True)
    copy = f"cp /usr/lib/*/libnccl.so.2 {wheel}; rm /usr/lib/*/libnccl.so.2"
    for script in (f"VIRTUAL_ENV={scratch}/venv $GDR", f"cd {wheel}; $GDR --nccl-library libnccl.so.2"):
        report = report_of(staged().shell(f"{copy}; {script} --json --prove nccl"))
        assert nccl(report) == ("yes", "measured")


def test_root_is_dropped_before_the_jobs_library_is_loaded(staged, scratch):
    scratch.chmod(0o777)
    source = f'#include <stdio.h>\n__attribute__((constructor)) void mark() {{ fopen("{scratch}/loaded", "w"); }}'
    build = f"echo '{source}' | gcc -shared -fPIC -xc - -o {scratch}/libnccl.so.2"
    staged().shell(f"{build}; $GDR --user nobody --prove nccl --nccl-library {scratch}/libnccl.so.2")
    assert (scratch / "loaded").stat().st_uid == 65534


def test_a_capture_holds_the_run(staged):
    capture = staged("one-switch", *faults("nccl-gdr=0")).run("capture", *PROVE).stdout
    assert nccl(report_of(run("--from", "-", "--json", input=capture))) == ("no", "measured")


def test_gdrcopy_copies_both_ways(staged):
    node = staged("one-switch", *GDRCOPY)
    assert "works (measured)" in node.run("--prove", "gdrcopy,nccl", "--require", "gdrcopy").stdout


@pytest.mark.parametrize(
    "fault, words",
    [
        ("gdr_open=13", "gdr_open"),
        ("gdr_pin_buffer=22", "gdr_pin_buffer"),
        ("gdr_map=12", "gdr_map"),
        ("gdrcopy-corrupts=1", "wrong bytes"),
    ],
)
def test_gdrcopy_that_fails_is_a_warning_unless_required(staged, fault, words):
    node = staged("one-switch", *GDRCOPY, *faults(fault))
    report = node.report("--prove", "gdrcopy")
    assert (outcome(report), alarms(report)) == (("ready", None), {"gdrcopy-failed"})
    assert words in finding(report, "gdrcopy-failed")["message"]
    assert outcome(node.report("--prove", "gdrcopy", "--require", "gdrcopy")) == ("not-ready", "gdrcopy-failed")


def test_a_missing_device_node_explains_why_gdrcopy_does_not_open(staged):
    report = staged("one-switch", *GDRCOPY, gdrdrv_node="missing").report("--prove", "gdrcopy")
    assert alarms(report) == {"gdrdrv-node-missing"}


@pytest.mark.parametrize("options", [(), ("-v",)])
def test_a_measured_no_is_never_shown_as_ok(staged, options):
    text = staged("one-switch", unplug=["nics"]).run(*PROVE, *options).stdout
    assert [line.split()[0] for line in text.splitlines() if "did not use GDR (measured)" in line] == ["NO"]
