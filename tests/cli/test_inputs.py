"""Wrong usage, config files, odd trees and input past the limits."""

import os
import resource

import pytest
from harness import BINARY, CAPTURES, COMMAND, finding, outcome, report_of, run

HEALTHY = CAPTURES / "ready/staged-roce.json"


@pytest.mark.files
@pytest.mark.parametrize(
    "words, mistake",
    [
        ("--gpus 0", "did you mean --gpu?"),
        ("topo --pasive", "did you mean --passive?"),
        ("--log job.log", "it belongs to gdr-doctor explain"),
        ("chekc", "'chekc' is not a command; did you mean check?"),
        ("passive", "did you mean --passive?"),
        ("--gpu all", "'all' is not an index"),
        ("--gpu 3-1", "'3-1' is not an index"),
        ("--nic mlx5_*", "'mlx5_*' is not a name"),
        ("--nic mlx5_0:one", "'mlx5_0:one' is not a name"),
        ("--nic mlx5_3-mlx5_0", "'mlx5_3-mlx5_0' is not a range"),
        ("--nic mlx5_0-mlx5_9999999", "is not a range"),
        ("--nic 0-3", "'0-3' is not a name"),
        ("--prove ibgda", "one of gdrcopy, nccl, ucx"),
        ("--passive --prove nccl", "live run"),
        ("--expect-rate fast", "a rate in Gb/s"),
        ("--timeout soon", "soon"),
        ("--timeout 0", "--timeout"),
        ("--format dot", "dot"),
        ("--json --format line", "contradict"),
        ("--ignore acs-redirct", "nearest: acs-redirect"),
        ("--require mpi", "mpi"),
        ("--scope job", "job"),
        ("--expect-gpus -1", "-1"),
        ("--color red", "red"),
        ("--gpu ,", "empty"),
        ("--user no-such-user", "no-such-user"),
        ("--passive --bandwidth", "live run"),
        ("--from a --sysroot b", "--from"),
        ("--passive list", "list"),
        ("explain", "WORDS"),
        ("fleet", "PATH"),
        ("fleet x --max-age old", "old"),
    ],
)
def test_wrong_usage(words, mistake):
    result = run(*words.split())
    assert (result.returncode, result.stdout) == (64, "") and mistake in result.stderr


@pytest.mark.files
@pytest.mark.parametrize(
    "words",
    [
        "--sysroot /etc/passwd",
        "--sysroot /none",
        "--from /none",
        "--config /none",
        "explain --log /none",
        "fleet /none",
    ],
)
def test_missing_input(words):
    result = run(*words.split())
    assert result.returncode == 65 and words.split()[-1] in result.stderr


@pytest.mark.files
@pytest.mark.parametrize(
    "text",
    [
        "ignore = acs-redirect, topology-far\nexpect-gpus = 2\nall-pairs = true\n",
        '\ufeff# Site\r\n\r\nIGNORE = ["ACS_REDIRECT", "topology-far"]  # known\r\nexpect_gpus=2\r\nall-pairs\r\n',
        "--ignore=acs-redirect\nAll-Pairs = Yes\n  ignore = topology-far\nexpect-gpus = '2'",
        "; Site\nignore = acs-redirect, topology-far ; it's known\nall-pairs\t; slow\nexpect-gpus = 2 ; a = b\n",
        'ignore = ["acs-redirect", # known\n  "topology-far"] ; too\nall-pairs = on\nexpect-gpus = 2\n',
        "ignore =\u00a0acs-redirect,topology-far\rall-pairs = true\rexpect-gpus\u00a0= 2\r",
    ],
)
def test_config_as_people_write_it(scratch, text):
    (scratch / "conf").write_bytes(text.encode())
    report = report_of(run("--from", HEALTHY, "--json", "--config", scratch / "conf"))
    assert (report["policy"]["ignore"], report["policy"]["all_pairs"]) == (["acs-redirect", "topology-far"], True)
    assert report["root_cause"] == "device-count-low"
    flags_win = report_of(
        run("--from", HEALTHY, "--json", "--config", scratch / "conf", "--expect-gpus", "1", "--all-pairs=false")
    )
    assert (flags_win["verdict"], flags_win["policy"]["all_pairs"]) == ("ready", False)


@pytest.mark.files
@pytest.mark.parametrize(
    "text, word",
    [
        ("ignor = a", "ignor"),
        ("ignore = acs-redirct", "acs-redirct"),
        ("[site]\ngpu = 0", "site"),
        ("sysroot = /", "sysroot"),
        ("timeout = 1\nscope = node\ntimeout = 2", "twice"),
        ("user", "user"),
        ("expect-gpus: 8", "lacks = after the name; write expect-gpus = VALUE"),
        ("Expect_GPUs 8", "write expect-gpus = VALUE"),
        ("timeout: 2.5", "write timeout = VALUE"),
        ("nic = none", "'none' is not a name"),
        ("nic = mlx5", "'mlx5' is not a name"),
        ("nic = all, mlx5_0", "'all' is not a name"),
        ("nic = mlx5_0; mlx5_1", "'mlx5_0;' is not a name"),
        ("nic = mlx5_0 - mlx5_3", "'-' is not a name"),
        ("nic = mlx5_0 to mlx5_3", "'to' is not a name"),
        ("nic = mlx5_0..3", "is not a name"),
        ("nic = mlx5_0\u2013mlx5_3", "is not a name"),
        ("nic = mlx5_0 (storage)", "is not a name"),
        ("nic = $NICS", "is not a name"),
    ],
)
def test_bad_config_names_the_file_and_the_word(scratch, text, word):
    (scratch / "site.conf").write_text(text)
    result = run("--from", HEALTHY, "--config", scratch / "site.conf")
    assert result.returncode == 65 and "site.conf" in result.stderr and word in result.stderr


@pytest.mark.files
@pytest.mark.parametrize(
    "text, key, value",
    [
        ("nic = All", "nic", []),
        ("nic = mlx5_0-mlx5_2", "nic", ["mlx5_0", "mlx5_1", "mlx5_2"]),
        ("nic = mlx5_9-10, ib0-1", "nic", ["mlx5_9", "mlx5_10", "ib0", "ib1"]),
        ("nic = mlx5_0 ; the compute rail", "nic", ["mlx5_0"]),
        ("nic = rail0-1, ib-a, bond0.100, 0000:19:00.0", "nic", ["rail0-1", "ib-a", "bond0.100", "0000:19:00.0"]),
        ("nccl-library = /opt/a;b/libnccl.so ; ours", "nccl_library", "/opt/a;b/libnccl.so"),
        ('nccl-library = "/opt/a ;b/libnccl.so"', "nccl_library", "/opt/a ;b/libnccl.so"),
    ],
)
def test_config_values(scratch, text, key, value):
    (scratch / "conf").write_text(text)
    assert report_of(run("--from", HEALTHY, "--json", "--config", scratch / "conf"))["policy"][key] == value


def test_the_flag_that_turns_timing_off_beats_an_expected_bandwidth(staged):
    machine = staged(write={"etc/gdr-doctor.conf": "bandwidth = false\nexpect-bandwidth = 99999\n"})
    assert machine.report()["root_cause"] == "bandwidth-low"
    report = machine.report("--bandwidth=false")
    assert (report["verdict"], report["policy"]["bandwidth"]) == ("ready", False)


def test_the_configs_user_is_for_root_alone(staged):
    report = staged("one-switch", "--user", "4242", write={"etc/gdr-doctor.conf": "user = nobody\n"}).report()
    assert (report["verdict"], report["policy"]["user"]) == ("ready", None)


def test_default_config_applies_to_this_machine_only(staged):
    machine = staged(write={"etc/gdr-doctor.conf": "expect-gpus = 2\n"})
    assert machine.report()["root_cause"] == "device-count-low"
    assert machine.report("--from", HEALTHY)["verdict"] == "ready"
    assert machine.report("--sysroot", machine.tree)["verdict"] == "likely-ready"


@pytest.mark.files
def test_fail_on():
    warned = ("--from", CAPTURES / "not-ready/acs-redirect.staged-dgx-a100.json", "--format", "line")
    assert [run(*warned, "--gpu", "7", "--fail-on", level).returncode for level in ("fail", "warn", "never")] == [
        0,
        1,
        0,
    ]
    assert run(*warned, "--gpu", "7", "--fail-on", "warn").stdout.startswith("acs-redirect")
    assert run(*warned, "--fail-on", "never").returncode == 0


@pytest.mark.files
def test_links_never_lead_out_of_a_sysroot(tree, scratch):
    root = tree(remove=["proc/sys/kernel/hostname", "etc/hostname"])
    (scratch / "secret").write_text("NCCL_IB_DISABLE=1\n")
    (root / "etc/hostname").symlink_to(scratch / "secret")
    (root / "etc/nccl.conf").symlink_to("../../secret")
    (root / "etc/os-release").symlink_to("os-release")
    (root / "lib").rename(root / "elsewhere")
    (root / "lib").symlink_to("/elsewhere")
    report = report_of(run("--sysroot", root, "--json"))
    assert (report["host"], report["consumers"]["nccl"]["uses_gdr"]) == (None, "yes")
    assert report["modules"]["efa"] == "installed"


@pytest.mark.files
def test_a_fifo_or_a_huge_file_is_one_unknown_fact(tree):
    root = tree(remove=["proc/modules"])
    os.mkfifo(root / "proc/modules")
    os.truncate(root / "proc/cmdline", 1 << 40)
    os.truncate(root / "proc/kallsyms", 1 << 40)
    report = report_of(run("--sysroot", root, "--json"))
    assert outcome(report) == ("likely-ready", None)
    assert finding(report, "not-observed")["subjects"] == ["/proc/cmdline", "/proc/kallsyms"]


@pytest.mark.files
def test_outside_text_stays_text(tree):
    root = tree(gpu='H100 \x1b[2J\x07"\\', ports={"all": "disabled"}, link_layer={"all": "Ethernet"})
    net = root / "sys/class/infiniband/mlx5_0/device/net"
    (net / "ib0").rename(net / "x;reboot")
    for words in ["-v"], ["--json"], ["--format", "prometheus"], ["topo"], ["topo", "--format", "dot"]:
        assert run(*words, "--sysroot", root).stdout.replace("\n", "").isprintable()
    assert "ip link set 'x;reboot' up" in run("--sysroot", root).stdout


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    # A sanitizer and an emulator reserve far more address space than they use.
    if len(COMMAND) == 1 and b"__asan_init" not in open(BINARY, "rb").read():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20,) * 2)


@pytest.mark.parametrize(
    "words, text, status",
    [
        ("--from /dev/zero", "", 65),
        ("--config /dev/zero", "", 65),
        ("fleet - --hosts /dev/zero", "", 65),
        ("fleet /dev/null --hosts -", "n[1-9999999999]", 65),
        ("--from -", '{"a":' + "[" * 100_000, 65),
        ("--from -", '{"a":[' + "0," * 5_000_000, 65),
        ("fleet -", '{"a":' + "[" * 100_000, 2),
        ("fleet -", '{"schema":"' + "x" * 40_000_000, 2),
    ],
    ids=lambda value: str(value)[:24],
)
def test_input_past_a_limit(words, text, status):
    result = run(*words.split(), input=text, preexec_fn=capped)
    assert result.returncode == status and "limit of" in " ".join((result.stderr + result.stdout).split())


@pytest.mark.parametrize("option, status", [("--config", 65), ("--from", 65), ("-o", 74)])
def test_a_fifo_that_nobody_serves_ends_with_the_timeout(scratch, option, status):
    os.mkfifo(scratch / "fifo")
    result = run("--passive" if option != "--from" else "-v", option, scratch / "fifo", "--timeout", "1")
    assert result.returncode == status and "timeout" in result.stderr


@pytest.mark.files
@pytest.mark.parametrize("typed, flags", [("help", "--help"), ("help fleet", "fleet --help"), ("version", "--version")])
def test_help_and_version_as_words(typed, flags):
    result = run(*typed.split())
    assert (result.returncode, result.stdout) == (0, run(*flags.split()).stdout)


@pytest.mark.files
def test_gpus_by_range_and_label(scratch):
    def selected(*arguments):
        capture = CAPTURES / "not-ready/acs-redirect.staged-dgx-a100.json"
        return report_of(run("--from", capture, "--json", *arguments))["selection"]["gpus"]

    (scratch / "conf").write_text("gpu = 1-3, GPU7\n")
    assert len(selected("--gpu", "1,2,3,7")) == 4
    assert selected("--gpu", "1-3,gpu7") == selected("--config", scratch / "conf") == selected("--gpu", "1,2,3,7")


def test_the_first_help_fits_a_screen_and_the_policy_is_on_the_second_level():
    first = run("--help").stdout.splitlines()
    assert len(first) <= 24 and max(map(len, first)) <= 80
    assert [line.partition(":")[0] for line in first[2:5]] == ["Check this node", "My job is slow", "I have a file"]
    assert "--expect-rails" not in run("check", "--help").stdout
    assert (
        run("check", "--help-all").stdout.count("--expect-rails")
        == run("--help-all").stdout.count("--expect-rails")
        == 1
    )
