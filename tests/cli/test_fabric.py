"""`fabric` with real sockets and workers, on stand-in NICs and GPUs. tests/unit/fabric_*.cpp has the finer cases."""

import contextlib
import json
import os
import pty
import signal
import socket
import time
from pathlib import Path

import pytest
from fabric_hosts import ON_THE_NETWORK, TOKEN, Hosts, advice, ends, fabric_report, wire_fault
from harness import BINARY, HANG_SECONDS, Staged, execute, faults, finding, need_programs, outcome, run, valid

pytestmark = pytest.mark.slow
ROCE = {"link_layer": {"all": "Ethernet"}}


@pytest.fixture
def host(staged):
    """host(*stage options, machine=..., **overrides) is a node whose NICs reach the others'."""
    return lambda *options, machine="one-switch", **overrides: staged(machine, *ON_THE_NETWORK, *options, **overrides)


def with_options(node, *options):
    return Staged(node.tree, (*node.options, *options))


def reports_of(nodes, *arguments, **options):
    with Hosts(len(nodes)) as hosts:
        for rank, node in enumerate(nodes):
            hosts.start(rank, node, "--json", *arguments, **options)
        return [hosts.report(rank) for rank in range(len(nodes))]


def wait_for(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_each_rail_meets_the_same_rail_and_another(host):
    first, second = reports_of([host(machine="dgx-a100")] * 2, "--gpu", "0,1", "--cross-rail")
    assert (outcome(first), first["covers"], second["covers"]) == (("ready", None), "run", "host")
    assert first["links"] == second["links"]
    tried = {(link["from"]["nic"], link["to"]["nic"], link["memory"], link["status"]) for link in first["links"]}
    assert tried == {(one, other, "gpu", "works") for one in ("mlx5_0", "mlx5_1") for other in ("mlx5_0", "mlx5_1")}


def test_all_is_well_in_one_line_and_hosts_share_no_report_file(host, scratch):
    node = host()
    with Hosts(2) as hosts:
        for rank in range(2):
            hosts.start(rank, node, "-o", scratch / "report")
        assert hosts.output(0) == ""
        assert hosts.output(1).startswith("READY  GPU memory crossed 1 link of this host")
    assert (scratch / "report").read_text() == "READY  GPU memory crossed 1 link of 2 hosts\n"


def test_host_memory_touches_no_gpu(host):
    report = reports_of([host(*faults("cuInit=hang")), host(driver="none")], "--memory", "host")[0]
    assert outcome(report) == ("likely-ready", None)
    assert [(link["memory"], link["status"]) for link in report["links"]] == [("host", "works")]


def test_an_efa_that_only_reads(host):
    report = reports_of([host(machine="aws-p4d")] * 2, "--gpu", "0")[0]
    assert outcome(report) == ("ready", None)


def test_a_host_that_is_cut_off_is_named_by_all(host, staged):
    node = host()
    for report in reports_of([node, staged(), node]):
        assert (outcome(report), ends(report["suspects"])) == (("not-ready", "peer-unreachable"), [(1, "mlx5_0")])
        assert "cable" in advice(report)


@pytest.mark.parametrize(
    "spec, verdict, cause, words",
    [
        ("transfer=corrupt,route=gpu", "not-ready", "data-corrupt", "Keep jobs off"),
        ("transfer=lost", "not-ready", "data-corrupt", "Keep jobs off"),
        ("transfer=unreachable,route=gpu", "not-ready", "transfer-failed", "ACS"),
        ("ibv_create_qp=crash", "unknown", "probe-crashed", "Run gdr-doctor"),
    ],
)
def test_a_fault_that_shows_only_on_the_wire(host, spec, verdict, cause, words):
    node = host()
    report = reports_of([node, node, with_options(node, *wire_fault(node.tree, spec))])[0]
    assert (outcome(report), ends(finding(report)["ends"])) == ((verdict, cause), [(2, "mlx5_0")])
    assert words in advice(report)


def test_links_are_timed_against_what_is_expected(host):
    report = reports_of([host(*faults("transfer=cap:1"))] * 2, "--expect-bandwidth", "50")[0]
    assert outcome(report) == ("not-ready", "bandwidth-low")
    assert "gdr-doctor --bandwidth" in advice(report)
    assert 0 < report["links"][0]["gbps"] <= 1


@pytest.mark.parametrize(
    "options, overrides, verdict, cause, words, link",
    [
        (faults("processes=1", "context=crash"), {}, "unknown", "gpu-busy", "allow-busy", ["host"]),
        (faults("cuInit=802"), {}, "not-ready", "fabric-manager-not-ready", "fabricmanager", ["host"]),
        ((), {"ports": {"all": "down"}}, "not-ready", "port-down", "cable", []),
    ],
)
def test_a_host_is_reported_with_its_own_root_cause(host, options, overrides, verdict, cause, words, link):
    report = reports_of([host(), host(*options, **overrides)])[0]
    assert (outcome(report), {end["rank"] for end in finding(report)["ends"]}) == ((verdict, cause), {1})
    assert words in advice(report)
    assert [item["memory"] for item in report["links"] if item["status"] == "works"] == link


def test_the_configs_user_meets_the_nodes_permissions(host):
    closed = host(write={"etc/gdr-doctor.conf": "user = nobody\n"}, chmod={"dev/infiniband/uverbs0": "0600"})
    assert outcome(reports_of([host(), closed])[0]) == ("not-ready", "uverbs-node-denied")


def test_the_configs_user_makes_every_transfer(host, scratch):
    users = scratch / "users"
    users.touch()
    users.chmod(0o666)
    node = host("--on-transfer", f"id -u >>{users}", write={"etc/gdr-doctor.conf": "user = 65534\n"})
    assert outcome(reports_of([node, node])[0]) == ("ready", None)
    # Each host has a worker for its own check, and one for the wire.
    assert users.read_text().split() == ["65534"] * 4


def test_the_gid_is_the_one_that_nccl_would_take(host):
    node = host(**ROCE)
    with Hosts(2) as hosts:
        hosts.start(0, node, "--json")
        hosts.start(1, node, "--json", env={"NCCL_IB_GID_INDEX": "77"})
        report = hosts.report(0)
    assert (outcome(report), ends(report["suspects"])) == (("not-ready", "roce-gid-missing"), [(1, "mlx5_0")])
    assert "NCCL_IB_GID_INDEX" in advice(report)


def test_a_hang_in_a_driver_is_named(host):
    node = host()
    nodes = [node, with_options(node, *wire_fault(node.tree, "ibv_modify_qp=hang"))]
    report = reports_of(nodes, timeout=24)[0]
    assert (outcome(report), ends(finding(report)["ends"])) == (("unknown", "probe-timeout"), [(1, "mlx5_0")])
    assert "ibv_modify_qp did not return" in finding(report)["evidence"][0]["value"]


def test_a_host_that_dies_during_a_transfer(host, scratch):
    # The first transfer is that of its own check.
    pause = f"if [ -e /run/checked ]; then touch {scratch}/midway; sleep 100; else touch /run/checked; fi"
    with Hosts(2) as hosts:
        hosts.start(0, host(), "--json")
        hosts.start(1, host("--on-transfer", pause))
        wait_for((scratch / "midway").exists)
        hosts.kill(1)
        report = hosts.report(0)
    assert (report["verdict"], report["suspects"]) == ("unknown", [])
    assert [(item["rank"], item["reason"]) for item in report["missing"]] == [(1, "lost")]


def test_without_the_first_host_the_rest_are_tested_and_another_version_is_named(host, scratch):
    version = run("--version").stdout.split()[-1].encode()
    other = scratch / "other-version"
    other.write_bytes(Path(BINARY).read_bytes().replace(version + b"\0", b"9" + version[1:] + b"\0"))
    other.chmod(0o755)
    node = host()
    with Hosts(4) as hosts:
        hosts.start(1, node, "--json", timeout=24)
        hosts.start(2, node, "--json", timeout=24)
        hosts.start(3, node, "--json", timeout=24, command=[other])
        report = hosts.report(1)
    assert (report["verdict"], report["covers"]) == ("unknown", "run")
    assert [(item["rank"], item["reason"]) for item in report["missing"]] == [(0, "unreached"), (3, "other-version")]
    assert [link["status"] for link in report["links"]] == ["works"]


def with_home(folder):
    folder.mkdir(exist_ok=True)
    return {"GDR_DOCTOR_TOKEN": "", "HOME": str(folder)}


def test_hosts_that_share_a_home_make_one_key_and_others_are_told_how_to_share_it(host, scratch):
    node = host()
    with Hosts(3) as hosts:
        for rank, home in enumerate(["shared", "shared", "other"]):
            hosts.start(rank, node, "--json", timeout=16, env=with_home(scratch / home))
        first, odd = hosts.report(0), hosts.report(2)
    assert (first["covers"], [link["status"] for link in first["links"]]) == ("run", ["works"])
    assert [(item["rank"], item["reason"]) for item in first["missing"]] == [(2, "other-key")]
    assert (odd["covers"], odd["links"], {item["reason"] for item in odd["missing"]}) == ("host", [], {"other-key"})
    assert all("GDR_DOCTOR_TOKEN" in advice(report) and ".gdr-doctor.key" in advice(report) for report in (first, odd))
    assert [path.stat().st_mode & 0o777 for path in (scratch / "shared").iterdir()] == [0o600]


def test_hosts_with_other_options_do_not_mix(host):
    with Hosts(2) as hosts:
        hosts.start(0, host(), "--json", timeout=16)
        hosts.start(1, host(), "--json", "--cross-rail", timeout=16)
        reports = [hosts.report(0), hosts.report(1)]
    assert [(report["covers"], report["links"]) for report in reports] == [("run", []), ("host", [])]
    assert all("--cross-rail" in report["missing"][0]["detail"] for report in reports)


def test_a_first_host_that_was_stopped_leaves_the_report_alone(host, scratch):
    node, file = host(), scratch / "report.json"
    pause = f"if [ -e /run/checked ]; then touch {scratch}/midway; sleep 100; else touch /run/checked; fi"
    with Hosts(3) as hosts:
        for rank in range(3):
            hosts.start(rank, node if rank else host("--on-transfer", pause), "--json", "-o", file, timeout=24)
        wait_for((scratch / "midway").exists)
        os.killpg(hosts.processes[0].pid, signal.SIGSTOP)
        assert hosts.output(1) == ""
        whole = file.read_text()
        os.killpg(hosts.processes[0].pid, signal.SIGCONT)
        own = fabric_report(hosts.processes[0].stdout.readline())
    assert (own["covers"], own["missing"], file.read_text()) == ("host", [], whole)
    assert [(item["rank"], item["reason"]) for item in fabric_report(whole)["missing"]] == [(0, "lost")]


def test_the_load_drives_all_rails_at_once(host):
    node = host(*faults("transfer=cap:1"), machine="dgx-a100")
    load = reports_of([node, node], "--gpu", "0,1", "--duration", "0.3")[0]["load"]
    assert load["seconds"] == 0.3
    for sent in load["hosts"]:
        assert [rail["nic"] for rail in sent["rails"]] == ["mlx5_0", "mlx5_1"]
        assert sent["gigabytes_per_second"] * 8 == pytest.approx(sum(rail["gbps"] for rail in sent["rails"]))
    assert [sent["rank"] for sent in load["hosts"]] == [0, 1]


def test_counters_that_rise_and_unlike_ecn_settings_are_read_from_the_host(host):
    port = "sys/class/infiniband/mlx5_0/ports/1"
    interface = next((host(**ROCE).tree / port / "../../device/net").iterdir()).name

    def node(enabled, *options):
        ecn = f"sys/class/net/{interface}/ecn"
        files = {f"{ecn}/{role}/enable/{n}": f"{enabled}\n" for role in ("roce_np", "roce_rp") for n in range(8)}
        return host(*options, write=files | {f"{port}/hw_counters/packet_seq_err": "1"}, **ROCE)

    odd = node(0, "--on-transfer", f"printf 1 >>/{port}/hw_counters/packet_seq_err")
    report = reports_of([node(1), odd], "--duration", "0.05")[0]
    assert report["links"][0]["to"]["counters_rose"] == {"packet_seq_err": 100}
    assert ends(finding(report, "port-errors")["ends"]) == [(1, "mlx5_0")]
    assert (report["links"][0]["to"]["ecn"], finding(report, "job-settings-differ")["status"]) == ("off", "warn")


def test_diff_compares_the_reports_of_an_earlier_release(scratch):
    healthy, cut_off = (
        Path(__file__).parent.parent / f"formats/fabric-1-{name}.json" for name in ("healthy", "cut-off")
    )
    result = run("diff", "--json", healthy, cut_off)
    changes = {
        (item["fact"], item["subject"]): (item["from"], item["to"]) for item in valid("diff", result.stdout)["changes"]
    }
    assert (result.returncode, changes["verdict", None]) == (1, ("ready", "not-ready"))
    assert changes["peer-unreachable", "127.0.0.2 mlx5_0"] == (None, "fail")
    assert changes["link", "127.0.0.1 mlx5_0 to 127.0.0.2 mlx5_0"] == ("works", "fails")
    assert len(changes) == 5
    assert "worse: verdict now not-ready, peer-unreachable on " in run("diff", healthy, cut_off).stdout.splitlines()[-1]
    assert run("diff", cut_off, healthy).stdout.endswith("nothing got worse\n")

    launched = scratch / "launched"
    one_host = json.dumps(fabric_report(cut_off.read_text()) | {"covers": "host"})
    launched.write_text(f"1: {one_host}\r\n0: {healthy.read_text()}2: {one_host}\n")
    assert run("diff", healthy, launched).returncode == 0


def test_a_terminal_shows_who_is_awaited(host):
    reader, terminal = pty.openpty()
    with open(reader, "rb", buffering=0) as screen, Hosts(2) as hosts:
        hosts.start(0, host(), stderr=terminal)
        os.close(terminal)
        wait_for(lambda: f"waiting for 127.0.0.1:{hosts.ports[1]} to join".encode() in screen.read(4096))


def test_callers_without_the_key_are_told_nothing(host):
    def call(port):
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), timeout=HANG_SECONDS)

    def answer(caller):
        with contextlib.suppress(ConnectionResetError):
            return caller.recv(100)

    node = host()
    with Hosts(2) as hosts:
        hosts.start(0, node, "--json")
        callers = [hosts.enter_context(wait_for(lambda: call(hosts.ports[0]))) for _ in range(100)]
        for caller, text in zip(callers[-3:], (b"hello 1 0 % 2 reporting 0\n", b"GET / HTTP/1.0\r\n\r\n", b"x" * 9999)):
            caller.sendall(text)
        hosts.start(1, node, "--json")
        assert outcome(hosts.report(0)) == ("ready", None)
        assert not any(answer(caller) for caller in callers)
        assert call(hosts.ports[0]) is None


def in_own_network(node, script):
    need_programs("ip")
    command = node.command("/bin/bash", "-c", f"ip link set lo up; echo 'hosts: files' >/etc/nsswitch.conf; {script}")
    return execute(["unshare", "--net", *command], env=TOKEN | {"GDR": BINARY})


def test_pods_find_their_rank_by_name_and_wait_for_names_that_resolve_late(host):
    script = """
        pod() { unshare --uts sh -c "hostname job-$1; exec $GDR fabric --json --timeout 100 --hosts $2"; }
        pod 0 job-0.svc:7000,job-1.svc:7001 &
        pod 1 job-0.svc:7000,job-1.svc:7001 >/dev/null &
        until [ $(ss -Hltn | wc -l) -ge 2 ] || [ $SECONDS -gt 100 ]; do sleep 0.05; done
        echo '127.0.0.1 job-0.svc job-1.svc' >>/etc/hosts; wait"""
    report = fabric_report(in_own_network(host(), script).stdout)
    assert (outcome(report), report["host"], report["links"][0]["to"]["host"]) == (
        ("ready", None),
        "job-0.svc",
        "job-1.svc",
    )


def test_a_host_file_as_mpi_has_it_and_a_rank_by_address(host):
    script = r"""
        printf '# two hosts\r\n127.0.0.9 slots=2\r\n127.0.0.9\r\n\r\n127.0.0.1\r\n' >/run/hosts
        $GDR fabric --timeout 100 --hosts /run/hosts --rank 0 >/dev/null &
        OMPI_COMM_WORLD_LOCAL_RANK=1 $GDR fabric --hosts /run/hosts || exit
        OMPI_COMM_WORLD_LOCAL_RANK=0 $GDR fabric --json --timeout 100 --hosts /run/hosts; wait"""
    report = fabric_report(in_own_network(host(), script).stdout)
    assert (outcome(report), report["rank"], report["hosts"]) == (("ready", None), 1, 2)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "needs --hosts"),
        (["--hosts", "127.0.0.1,127.0.0.1"], "at least two"),
        (["--hosts", "127.0.0.[1-2]", "--rank", "2"], "from 0 to 1"),
        (["--hosts", "127.0.0.[1-2]", "--memory", "disk"], "not gpu or host"),
        (["--hosts", "127.0.0.[1-2]", "--duration", "long"], "not a number of seconds"),
        (["--hosts", "127.0.0.[1-2]", "--duration", "9", "--timeout", "20"], "needs a --timeout of 36"),
        (["--hosts", "127.0.0.[2-3]"], "not in the host list"),
        (["--hosts", "127.0.0.1:[7001-7002]"], "more than once"),
        (["--hosts", "127.0.[1-200].[1-200]"], "at most 16384"),
    ],
)
def test_wrong_usage(arguments, words):
    result = run("fabric", *arguments, env={"SLURM_STEP_NODELIST": "", "SLURM_PROCID": ""})
    assert (result.returncode, result.stdout) == (64, "")
    assert words in result.stderr


def test_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("fabric", "--hosts", f"127.0.0.[1-2]:{port}", "--rank", "0")
    assert result.returncode == 2
    assert f"cannot listen on TCP port {port}" in result.stderr
