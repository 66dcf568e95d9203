"""What the Slurm scripts decide, with shell functions for sinfo and scontrol. test_slurm.py has the real ones."""

import re

import pytest
from harness import ROOT, faults

SCRIPTS = ROOT / "packaging/examples/slurm"
SETUP = rf"""
mount -t tmpfs none /var/lib
echo idle >/run/StateComplete; echo none >/run/Reason
echo GDR_DOCTOR=$GDR >/etc/default/gdr-doctor
cat >>/etc/default/gdr-doctor <<'END'
sinfo() {{ local field=${{5#--Format=}}; cat "/run/${{field%:*}}"; }}
scontrol() {{
  if [[ $3 == State=RESUME ]]; then echo idle >/run/StateComplete; echo none >/run/Reason
  else echo idle+drain >/run/StateComplete; echo "${{4#Reason=}}" >/run/Reason; fi
}}
END
health_check() {{ env -i SLURMD_NODENAME=n {SCRIPTS}/gdr-health-check >/dev/null; cat /run/Reason; }}
prolog() {{
  env -i SLURMD_NODENAME=n SLURM_JOB_UID=65534 SLURM_JOB_GPUS="$@" {SCRIPTS}/gdr-prolog >/dev/null
  echo "$? $(</run/Reason)"
}}
drained() {{ echo idle+drain >/run/StateComplete; echo "$1 [gdr-doctor]" >/run/Reason; }}
config() {{ printf '%s\n' "$@" >/etc/gdr-doctor.conf; }}
ports() {{ for nic in "${{@:2}}"; do echo "$1" >/sys/class/infiniband/$nic/ports/1/state; done; }}
"""
XID_79 = "NVRM: Xid (PCI:0000:18:00): 79, pid=0, GPU has fallen off the bus."
FOR_A_PERSON = r": .* \[needs a person\] \[gdr-doctor\]"


def expect(machine, gres, script, *patterns):
    """Each call of health_check or prolog prints a line, which must match its pattern."""
    result = machine.shell(f"{SETUP}\necho '{gres}' >/run/Gres\n{script}")
    assert re.fullmatch("\n".join(patterns), result.stdout.strip()) and not result.stderr, result.stdout + result.stderr


def test_the_prolog_checks_only_the_jobs_gpus(staged):
    script = "prolog 0,1; prolog 5 CUDA_VISIBLE_DEVICES=MIG-1; prolog 4,5"
    expect(staged("dgx-a100", *faults("context=214,gpu=5")), "gpu:8", script, "0 none", "0 none", "1 .*")


def test_an_allocated_gpu_that_the_node_lacks(staged):
    expect(staged(), "gpu:1", "prolog 42", "1 device-missing" + FOR_A_PERSON)


@pytest.mark.parametrize(
    "gres, reason",
    [
        ("gpu:h100:1(S:0-1),shard:16,gpumem:no_consume:80", "none"),
        ("gpu:nvidia_h100_1g.10gb:7(S:0)", "none"),
        ("gpu:2(S:0,2)", "device-count-low" + FOR_A_PERSON),
        ("gpu:h100:1(S:0),gpu:a100:1(S:1)", "device-count-low" + FOR_A_PERSON),
    ],
)
def test_fewer_gpus_than_the_gres(staged, gres, reason):
    script = "prolog 0; echo idle >/run/StateComplete; echo none >/run/Reason; health_check"
    expect(staged(), gres, script, f"{int(reason != 'none')} {reason}", reason)


def test_the_gres_does_not_replace_a_higher_number_of_the_config(staged):
    expect(staged(), "gpu:1", "config 'expect-gpus = 2'; health_check", "device-count-low" + FOR_A_PERSON)


@pytest.mark.parametrize("script, status", [("prolog 0", "1 "), ("health_check", "")])
def test_a_nic_of_the_config_has_vanished(staged, script, status):
    expect(staged(), "gpu:1", f"config 'nic = mlx5_0-1'; {script}", f"{status}device-missing{FOR_A_PERSON}")


def test_a_lost_card(staged):
    machine = staged("azure-ndv5", unplug=["0104:00:00.0"])
    expect(machine, "gpu:8", "config 'expect-nics = 1'; health_check", "device-count-low" + FOR_A_PERSON)


def test_one_gpus_prolog_meets_the_whole_nodes_expectations(staged):
    expect(staged("xe9680-h100"), "gpu:8", "config expect-rails=8 expect-gpus=8; prolog 2", "0 none")


def test_a_front_end_starts_no_job_and_resumes_no_node(staged):
    machine = staged("xe9680-h100")
    rails = " ".join(nic["name"] for nic in machine.report("--passive")["nics"] if nic["rail"])
    script = f"ports '1: DOWN' {rails}; prolog 0; health_check"
    expect(machine, "gpu:8", script, "1 port-down: .*", "port-down: .*")


def test_the_prolog_times_nothing(staged):
    expect(staged(), "gpu:1", "config 'expect-bandwidth = 99999'; prolog 0", "0 none")


def test_a_fatal_xid_outlasts_the_log(staged):
    script = "health_check; : >/dev/kmsg; health_check"
    expect(staged(kmsg=[XID_79]), "gpu:1", script, *["gpu-error" + FOR_A_PERSON] * 2)


def test_a_pending_power_down_does_not_stop_the_check(staged):
    script = "echo idle+power_down >/run/StateComplete; health_check"
    expect(staged(ports={"all": "down"}), "gpu:1", script, "port-down: .*")


@pytest.mark.parametrize("setting", ["expect-nics = 8", "expect-rails = 8", "expect-rate = 100", "nic = mlx5_ib0-7"])
def test_a_cable_needs_no_person(staged, setting):
    script = f"config '{setting}'; ports '1: DOWN' mlx5_ib3; health_check; health_check"
    repair = "ports '4: ACTIVE' mlx5_ib3; health_check"
    expect(staged("azure-ndv5"), "gpu:8", f"{script}; {repair}", *[r".* \[gdr-doctor\]"] * 2, "none")


def test_rails_that_never_had_a_cable_are_not_waited_for(staged):
    machine = staged("azure-ndv5", ports={f"mlx5_ib{rail}": "down" for rail in (1, 3, 5, 7)})
    script = "health_check; ports '1: DOWN' mlx5_ib0; health_check; ports '4: ACTIVE' mlx5_ib0; health_check"
    expect(machine, "gpu:8", script, "none", r"port-down: .* \[rails 0101:00:00.0\] .*", "none")


def test_a_dead_rail_that_vanishes_is_not_repaired(staged):
    script = "drained 'port-down: mlx5_1 is not active [rails 0000:2a:00.0]'; health_check"
    expect(staged(), "gpu:1", script, "port-down: .*")


def test_a_gpu_outside_the_configs_list_is_proved_again(staged):
    script = "config 'gpu = 0-3'; prolog 5; health_check; : >/.stage/faults; health_check"
    expect(staged("dgx-a100", *faults("context=999,gpu=5")), "gpu:8", script, r"1 .*\[gpus .*", r".*\[gpus .*", "none")


def test_the_reason_says_where_a_dead_rail_is(staged):
    machine = staged("xe9680-h100", ports={"mlx5_4": "down"}, modules={"nvidia_peermem": "installed"})
    where = r"\[at mlx5_4: enp77s0f0, PCI 0000:4d:00.0, MAC 02:00:00:00:00:05\]"
    expect(machine, "gpu:8", "prolog 0-7", rf"1 port-down: [^[]* {where} \[rails 0000:4d:00.0\] \[gdr-doctor\]")


def test_a_missing_module_lists_no_devices(staged):
    machine = staged("dgx-a100", driver="proprietary", modules={"nvidia_peermem": "installed"})
    reason = r"peermem-not-loaded: [^[]* \[gdr-doctor\]"
    expect(machine, "gpu:8", "prolog 0,1; health_check", f"1 {reason}", reason)


def test_a_fault_of_all_gpus_is_proved_again_on_all(staged):
    machine = staged("dgx-a100", *faults("transfer=unreachable,route=gpu"))
    reason = r"transfer-failed: [^[]* \[all-rails 8\] \[gpus all\] \[gdr-doctor\]"
    script = "config 'gpu = 0-3'; prolog 0-7; health_check; : >/.stage/faults; health_check"
    expect(machine, "gpu:8", script, f"1 {reason}", reason, "none")


def test_all_rails_must_come_back(staged):
    script = """ports '1: DOWN' mlx5_ib{0..7}; health_check; ports '4: ACTIVE' mlx5_ib{0..3}; health_check
                ports '4: ACTIVE' mlx5_ib{4..7}; health_check"""
    reason = r"port-down: all 8 compute NICs are down \[all-rails 8\] \[gdr-doctor\]"
    machine = staged("azure-ndv5", ports={"all": "down"})
    expect(machine, "gpu:8", script, reason, reason, "none")


def test_likely_ready_does_not_show_a_transfer_repaired(staged):
    machine = staged("aws-p4d", *faults("transfer=status:12/0"))
    script = """$GDR --format line
                drained 'transfer-failed: x'; health_check; drained 'port-down: x'; health_check"""
    expect(machine, "gpu:8", script, "likely-ready: .*", "transfer-failed: .*", "none")


def test_the_configs_user_is_whom_a_node_must_work_for(staged):
    machine = staged(chmod={"dev/infiniband/uverbs0": "0600"})
    script = "drained 'port-down: x'; health_check; config 'user = root'; health_check"
    expect(machine, "gpu:1", script, "port-down: .*", "none")


@pytest.mark.parametrize("reason", ["data-corrupt: wrong bytes", "device-count-low: only 7 of 8 GPUs on the bus"])
def test_a_reason_of_the_first_release_has_no_tag(staged, reason):
    expect(staged(), "gpu:1", f"drained '{reason}'; health_check", f"{reason} .*")


def test_a_node_with_less_than_the_good_one_is_drained_until_it_is_repaired(staged):
    script = """$GDR --json -o /run/good.json; config 'like = /run/good.json'; prolog 0
        rate=/sys/class/infiniband/mlx5_0/ports/1/rate; full=$(<$rate)
        echo '100 Gb/sec (1X NDR)' >$rate; prolog 0; health_check
        echo "$full" >$rate; health_check"""
    expect(staged(), "gpu:1", script, "0 none", "1 port-slow: .*", "port-slow: .*", "none")
