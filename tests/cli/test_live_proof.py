"""What the live proof does and records: NICs side by side, twins as controls, and other users' work left alone."""

import json

import pytest
from fabric_hosts import ON_THE_NETWORK, Hosts, ends
from harness import alarms, faults, finding, outcome
from processes import SKIP_HANGS, TIMEOUT

# In the Azure layout every GPU ties for the four NICs of its NUMA node.
ONE_GPU = ("--gpu", "0")
TIED = ["mlx5_ib0", "mlx5_ib1", "mlx5_ib2", "mlx5_ib3"]


def trials(machine, *arguments):
    """Each recorded step, with its fields."""
    recorded = json.loads(machine.run("capture", *arguments).stdout)["observed"]["trial"]
    return {key: dict(line.partition("=")[::2] for line in text.splitlines()) for key, text in recorded.items()}


def proven(report):
    return [pair["nic"] for pair in report["pairs"] if pair["routes"]["dmabuf"]["status"] == "works"]


def nics_named(report, code):
    return [subject for subject in finding(report, code)["subjects"] if subject.startswith("mlx5")]


def controls_alone(recorded):
    return [key.split()[2] for key in recorded if key.startswith("pair - ") and key.endswith(" host")]


@pytest.mark.parametrize(
    "call, unproven",
    [("ibv_open_device", "mlx5_ib1"), ("ibv_destroy_qp", None), ("ibv_close_device", None)],
)
def test_a_hang_names_its_own_nic_and_spares_the_others(staged, call, unproven):
    machine = staged("azure-ndv5", *SKIP_HANGS, *faults(f"{call}=hang,nic=mlx5_ib1"))
    report = machine.report(*ONE_GPU, "--timeout", TIMEOUT)
    assert outcome(report) == ("unknown", "probe-timeout")
    assert finding(report)["message"].startswith(call)
    assert nics_named(report, "probe-timeout") == ["mlx5_ib1"]
    assert proven(report) == [nic for nic in TIED if nic != unproven]


def test_a_crash_names_its_own_nic_while_the_others_are_in_calls(staged):
    machine = staged("azure-ndv5", *faults("ibv_create_qp=crash,nic=mlx5_ib2", "ibv_create_qp=delay:100"))
    report = machine.report(*ONE_GPU)
    assert outcome(report) == ("unknown", "probe-crashed")
    assert nics_named(report, "probe-crashed") == ["mlx5_ib2"]


def test_wrong_bytes_on_one_nic_do_not_reach_the_others(staged):
    report = staged("azure-ndv5", *faults("transfer=corrupt,route=gpu,nic=mlx5_ib2")).report(*ONE_GPU)
    assert nics_named(report, "data-corrupt") == ["mlx5_ib2"]
    assert proven(report) == ["mlx5_ib0", "mlx5_ib1", "mlx5_ib3"]


def test_a_low_memlock_limit_opens_fewer_nics_at_once(staged):
    report = staged("azure-ndv5", "--user", "65534", "--memlock", str(256 << 10)).report(*ONE_GPU)
    assert report["verdict"] == "ready" and proven(report) == TIED


def test_memory_from_cumemcreate_is_compared(staged):
    report = staged("one-switch", *faults("transfer=corrupt,memory=vmm")).report()
    assert outcome(report) == ("not-ready", "data-corrupt")


def test_a_fatal_error_in_clean_up_counts(staged):
    assert outcome(staged("one-switch", *faults("cuMemFree=214")).report()) == ("not-ready", "gpu-error")


@pytest.mark.parametrize(
    "fault, controls",
    [((), 0), (("ibv_open_device=5,nic=mlx5_3",), 1), (("transfer=status:12/0x81",), 3)],
    ids=["healthy", "one rail fails", "all fail"],
)
@pytest.mark.slow
def test_twins_are_opened_only_until_one_passes(staged, fault, controls):
    opened = controls_alone(trials(staged("xe9680-h100", *faults(*fault)), "--gpu", "1"))
    assert len(opened) == controls and "mlx5_3" not in opened


# The longest that ConnectX firmware is reported to wait for one acknowledgement.
SLOW_FIRMWARE = "ack-floor=540"


@pytest.mark.slow
@pytest.mark.same_paths  # the sanitizers would use up the seven seconds
@pytest.mark.parametrize("link_layer", ["InfiniBand", "Ethernet"])
def test_slow_firmware_reports_a_broken_rail_within_the_prologs_time(staged, link_layer):
    broken = faults(SLOW_FIRMWARE, "transfer=status:12/0x81,nic=mlx5_3")
    report = staged("xe9680-h100", *broken, link_layer={"all": link_layer}).report("--gpu", "1", "--timeout", 7)
    assert outcome(report) == ("not-ready", "host-loopback-failed")
    assert nics_named(report, "host-loopback-failed") == ["mlx5_3"]
    assert "status 12" in finding(report)["evidence"][0]["value"]


def between_hosts(nodes, *arguments):
    with Hosts(len(nodes)) as hosts:
        for rank, node in enumerate(nodes):
            hosts.start(rank, node, "--json", *arguments, timeout=20)
        return hosts.report(0)


@pytest.mark.slow
def test_slow_firmware_reports_a_host_that_is_cut_off(staged):
    connected = staged("one-switch", *ON_THE_NETWORK, *faults(SLOW_FIRMWARE))
    report = between_hosts([connected, staged("one-switch", *faults(SLOW_FIRMWARE)), connected])
    assert (outcome(report), ends(report["suspects"])) == (("not-ready", "peer-unreachable"), [(1, "mlx5_0")])
    assert "status 12" in json.dumps(finding(report)) and "no completion" not in json.dumps(report)


# Strict memory is far slower than any machine's copying, and relaxed memory cannot be compared.
ORDERING_MATTERS = faults("strict-cap=1", "relaxed-corrupts=1")


@pytest.mark.parametrize("node", [{}, {"driver": "proprietary"}], ids=["dma-buf", "peer memory"])
def test_only_the_timed_transfer_has_relaxed_ordering(staged, node):
    recorded = trials(staged("one-switch", *ORDERING_MATTERS, **node), "--bandwidth")
    (rates,) = (fields for key, fields in recorded.items() if key.endswith(" bandwidth"))
    assert all(int(rates[way]) > 1000 for way in ("host", "to-gpu", "from-gpu"))
    assert not any(int(fields.get("wrong-bytes", 0)) for fields in recorded.values())


def test_only_the_timed_transfer_between_hosts_has_relaxed_ordering(staged):
    report = between_hosts([staged("one-switch", *ON_THE_NETWORK, *ORDERING_MATTERS)] * 2, "--bandwidth")
    assert report["verdict"] == "ready" and report["links"][0]["gbps"] > 1


def test_a_library_without_relaxed_ordering_is_timed_all_the_same(staged):
    report = staged("one-switch", *faults("ibv_reg_mr_iova2=missing")).report("--bandwidth")
    assert "bandwidth" in report["pairs"][0] and alarms(report) <= {"bandwidth-low"}


@pytest.mark.parametrize("node", [{}, {"driver": "none"}], ids=["with a GPU", "NICs alone"])
def test_virtual_functions_are_not_opened(staged, node):
    recorded = trials(staged("one-switch-vfs", **node))
    assert {key.split()[2] for key in recorded if key.startswith("pair ")} == {"mlx5_0"}


def test_a_job_that_shows_only_by_its_memory_gets_no_context_beside_it(staged):
    machine = staged("one-switch", *faults(f"memory-used={1551 << 20}", "context=crash"))
    report = machine.report()
    assert outcome(report) == ("unknown", "gpu-busy")
    assert "probe-crashed" not in {item["code"] for item in report["findings"]}


def test_a_coherent_gpu_is_not_busy_by_its_memory(staged):
    assert staged("oci-gb200", *faults(f"memory-used={20 << 30}")).report(*ONE_GPU)["verdict"] == "ready"


def test_nvml_gives_the_used_memory_and_the_vbios(staged):
    state = trials(staged("one-switch", *faults("memory-used=4194304")))["gpu 0000:18:00.0 state"]
    assert state["memory-used"] == "4194304" and state["vbios"]


def test_cuda_is_not_shown_the_users_mps_daemon(staged):
    # The script runs inside the worker that has started CUDA, and so has its environment.
    machine = staged("one-switch", "--on-transfer", 'echo "$CUDA_MPS_PIPE_DIRECTORY" > /dev/shm/mps')
    result = machine.shell("$GDR >/dev/null; cat /dev/shm/mps", env={"CUDA_MPS_PIPE_DIRECTORY": "/tmp/nvidia-mps"})
    assert result.stdout == "/proc/no-mps\n"


def test_a_worker_that_is_killed_from_outside_is_no_crash_of_the_driver(staged):
    report = staged("one-switch", "--on-transfer", "kill -KILL $PPID").report()
    assert outcome(report) == ("unknown", "not-observed")
    assert "signal 9" in json.dumps(finding(report)["evidence"])


@pytest.mark.parametrize("scope", [(), ("--gpu", "1")])
def test_data_direct_is_tried_only_with_the_nics_that_own_the_gpus_side_device(staged, scope):
    """Four NICs tie for two GPUs, and the driver refuses the side device of the other GPU."""
    groups = {f"{domain}:0f:00.0": f"{domain}:06:00.0" for domain in ("0008", "0009", "0018", "0019")}
    recorded = trials(staged("gb300-data-direct", share_group=groups), *scope)
    tried = {key: fields["outcome"] for key, fields in recorded.items() if key.endswith(" data-direct")}
    assert set(tried.values()) == {"works"}
    assert [key.split()[2] for key in tried if "0009:06:00.0" in key] == ["mlx5_2", "mlx5_3"]


def test_nodes_without_a_side_device_never_load_libmlx5(staged):
    assert (
        staged("oci-gb200", *faults("mlx5dv_get_data_direct_sysfs_path=crash")).report(*ONE_GPU)["verdict"] == "ready"
    )
