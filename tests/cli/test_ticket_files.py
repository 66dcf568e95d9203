"""Verdicts from the files of a ticket. The real lspci, ibstat and sos make those files from staged machines."""

import bz2
import gzip
import io
import json
import lzma
import random
import re
import tarfile

import pytest
from harness import CAPTURES, ROOT, alarms, execute, finding, need_programs, outcome, report_of, run

MACHINES = sorted(path.stem for path in (ROOT / "tests/stage/machines").glob("*.json"))
PCI_CODES = {"acs-redirect", "acs-unreadable", "link-degraded", "bar1-small", "topology-far", "topology-hidden"}
PCI_CODES |= {"device-count-low", "gpu-vendor-unsupported", "no-gpu", "no-rdma-nic"}
RULE = "_" * 44
PASTE = (ROOT / "tests/fuzz/corpus/ticket/seed-paste").read_text()
MATRIX = """\
\t\x1b[4mGPU0\tGPU1\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\x1b[0m
GPU0\t X \tNV18\tPIX\tSYS\t0-23\t0
GPU1\tNV18\t X \tSYS\tNODE\t24-47\t1
NIC0\tPIX\tSYS\t X \tSYS
NIC1\tSYS\tNODE\tSYS\t X

  NV#  = Connection traversing a bonded set of # NVLinks

NIC Legend:

  NIC0: mlx5_0
  NIC1: mlx5_3
"""
PROPRIETARY = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.183.01  Sun May 12 19:39:15 UTC 2024\n"


def lspci(tree, *options):
    need_programs("lspci")
    return execute(["lspci", "-A", "linux-sysfs", "-O", f"sysfs.path={tree}/sys/bus/pci", *options]).stdout


def bug_report(tree, commands):
    files = [tree / "proc/modules", tree / "proc/driver/nvidia/version"]
    sections = ["Start of NVIDIA bug report log file.\n\nuname: Linux node01 5.15.0 #1 SMP x86_64 GNU/Linux\n"]
    sections += [f"/usr/bin/lspci {options}\n\n{lspci(tree, *options.split())}" for options in commands]
    sections += ["Scanning kernel log files:\nMay  1 10:00:00 node01 kernel: NVRM: Xid (PCI:0000:03:00): 79, gone\n"]
    sections += [f"*** /{file.relative_to(tree)}\n*** ls: -r--r--r-- 1 root root\n{file.read_text()}" for file in files]
    return "".join(f"{RULE}\n\n{section}\n" for section in [*sections, "End of NVIDIA bug report log file."])


def tar_of(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            else:
                entry.type, entry.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(entry)
    return packed.getvalue()


@pytest.fixture
def save(scratch):
    def write(content, name="ticket.txt"):
        (scratch / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return scratch / name

    return write


def judged(*paths):
    report = report_of(run("--json", *paths))
    assert report["source"] == "files" and report["verdict"] != "ready"
    return report


def pci_view(report):
    """The PCI findings and the distances, with each NIC under its address."""
    address = {nic["name"]: nic["pci"] for nic in report["nics"]}
    findings = {
        (item["code"], item["status"], frozenset(address.get(name, name) for name in item["subjects"]))
        for item in report["findings"]
        if item["code"] in PCI_CODES
    }
    return findings, {(pair["gpu"], address[pair["nic"]]): pair["distance"] for pair in report["pairs"]}


def of_tree(tree):
    return report_of(run("--json", "--sysroot", tree))


def cited_line(evidence):
    path, number = evidence["source"].rsplit(":", 1)
    with open(path) as file:
        return file.readlines()[int(number) - 1]


@pytest.mark.parametrize("machine", MACHINES)
def test_lspci_gives_the_findings_and_distances_of_the_tree(tree, save, machine):
    node = tree(machine, acs={"all": "001d"}, bar1_mib=256)
    assert pci_view(judged(save("$ lspci -vvv\n" + lspci(node, "-vvv") + "$ "))) == pci_view(of_tree(node))


@pytest.mark.parametrize("options", ["-vvv", "-nnDvv", "-nvv", "-nnDvvvxxxx", "-vxxxx"])
def test_each_form_of_lspci_shows_acs_and_links(tree, save, options):
    healthy = of_tree(tree())
    node = tree(acs={"all": "001d"}, link={healthy["nics"][0]["pci"]: "8x4"}, bar1_mib=256)
    report = judged(save(lspci(node, options)))
    assert alarms(report) == {"acs-redirect", "link-degraded", "bar1-small"}
    assert pci_view(report) == pci_view(of_tree(node))
    if "vv" in options:
        for code, words in ("acs-redirect", "ReqRedir+"), ("link-degraded", "Width x4"), ("bar1-small", "size=256M"):
            assert words in cited_line(finding(report, code)["evidence"][0])


@pytest.mark.parametrize("size", [64, 256])
def test_short_config_space_leaves_acs_unknown(tree, save, size):
    report = judged(save(lspci(tree(acs={"all": "001d"}, config_bytes=size), "-vvv")))
    assert finding(report, "acs-unreadable") and report["files"]["ask_for"][0] == "sudo lspci -nnvvv"


def test_a_part_of_the_bus_raises_no_alarm_and_the_whole_does(tree, save):
    node = tree("dgx-a100")
    whole = lspci(node, "-nnvvv")
    last_gpu = whole.rindex("3D controller")
    for part in lspci(node, "-vvv", "-d", "10de:"), lspci(node, "-vvv", "-d", "15b3:"), whole[: last_gpu + 300]:
        report = judged(save(part))
        assert (outcome(report), alarms(report)) == (("unknown", "not-observed"), set())
    without_gpu = tree("dgx-a100", unplug=[of_tree(node)["gpus"][2]["pci"]])
    assert judged(save(lspci(without_gpu)))["root_cause"] == "device-count-low"


def test_the_tree_alone_gives_the_distances(tree, save):
    node = tree()
    report = judged(save(lspci(node, "-tv")))
    assert pci_view(report)[1] == pci_view(of_tree(node))[1] and report["checks"][0]["status"] == "pass"


def test_ibv_devinfo():
    port = judged(ROOT / "tests/fuzz/corpus/ticket/seed-names")["nics"][0]["ports"][0]
    assert (port["state"], port["rate_gbps"], port["gid_kinds"]) == ("ACTIVE", 400, ["v2 link-local"])


@pytest.mark.parametrize("commands", [["-d 10de:* -v -xxx", "-t", "-nn"], ["-nntv", "-nn", "-nnDvvvxxxx"]])
def test_bug_reports_old_and_new(tree, save, commands):
    node = tree("dgx-a100", driver="proprietary", modules={"nvidia_peermem": "installed"})
    text = bug_report(node, commands).encode()
    # The script packs each section by itself.
    report = judged(save(gzip.compress(text[:5000]) + gzip.compress(text[5000:]), "nvidia-bug-report.log.gz"))
    assert (report["host"], outcome(report)) == ("node01", ("not-ready", "peermem-not-loaded"))
    near = [{pair for pair, apart in pci_view(each)[1].items() if apart == "PXB"} for each in (report, of_tree(node))]
    assert near[0] == near[1] != set()


@pytest.mark.parametrize("holders, verdict", [("nvidia_uvm", "not-ready"), ("nvidia_uvm,nvidia_peermem", "unknown")])
def test_a_version_line_and_a_row_of_lsmod(save, holders, verdict):
    report = judged(save(f"{PROPRIETARY}$ lsmod | grep nvidia\nnvidia  56717312  9 {holders}\n"))
    assert report["verdict"] == verdict
    assert alarms(report) == ({"driver-proprietary", "peermem-not-loaded"} if verdict == "not-ready" else set())


def test_what_nccl_would_read_on_the_node_is_not_called_unreadable(save):
    assert judged(save(PASTE))["consumers"]["nccl"]["reason"] == "the files do not show NCCL's settings"


def test_the_matrix_alone(save):
    topo = json.loads(run("topo", "--json", save(MATRIX)).stdout)
    assert [(pair["nic"], pair["distance"]) for pair in topo["pairs"]] == [
        ("mlx5_0", "PIX"),
        ("mlx5_3", "SYS"),
        ("mlx5_0", "SYS"),
        ("mlx5_3", "NODE"),
    ]
    assert "NODE" in cited_line(finding(judged(save(MATRIX)), "topology-far")["evidence"][0])


def test_the_kernel_log_alone(save):
    log = "[    1.000000] usb 1-1: new device\n[ 9000.123456] NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.\n"
    evidence = finding(judged(save(log)), "gpu-error")["evidence"]
    assert "Xid" in cited_line(evidence[0])


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\t", "\u00a0 ").replace("\n", "\n\n").encode("utf-8-sig"),
        lambda text: ("Hello,\n" + re.sub("(?m)^", "> ", text)).encode(),
        lambda text: re.sub("(?m)^", "node01: ", re.sub("(?m)^.*@node01.*\n", "", text)).encode(),
        lambda text: lzma.compress(text.encode()),
        lambda text: tar_of({"a/photo.png": random.Random(1).randbytes(999), "a/b.gz": gzip.compress(text.encode())}),
    ],
    ids=["plain", "utf-16", "web", "mail", "pdsh", "xz", "tar"],
)
def test_a_paste_as_people_send_it(save, form):
    report = judged(save(form(PASTE)))
    assert (report["host"], outcome(report)) == ("node01", ("likely-ready", None))
    assert (alarms(report), report["nics"][0]["name"], report["pairs"][0]["distance"]) == (
        {"acs-redirect"},
        "mlx5_0",
        "PIX",
    )


def test_files_add_up_and_the_text_ends_with_what_is_missing(tree, save):
    node = tree()
    bus = save(lspci(node, "-vvv"), "bus")
    assert run(bus).stdout.endswith("Ask for: lsmod; cat /proc/driver/nvidia/version; ibstat; sudo dmesg\n")
    report = judged("--from", bus, "--from", node / "proc/modules", node / "proc/driver/nvidia/version")
    assert report["files"]["ask_for"] == ["ibstat", "sudo dmesg"]


def test_files_that_contradict_each_other_are_named(tree, save):
    before, after = (save(lspci(tree(acs={"all": acs}), "-vvv"), acs) for acs in ("001d", "0000"))
    result = run(before, after)
    assert result.returncode == 65 and re.search(f"{before}:\\d+ and {after}:\\d+ differ on the ACS", result.stderr)


def test_an_unreadable_file_is_named_and_the_rest_are_judged(save):
    noise = save(random.Random(1).randbytes(5000), "noise")
    cut = save(gzip.compress(random.Random(1).randbytes(5000).hex().encode())[:-500], "cut.gz")
    assert run(noise).stderr == f"gdr-doctor: {noise}: is not text\n"
    report = judged(noise, save(PASTE), cut, "/no/such.txt")
    assert report["verdict"] == "likely-ready"
    for name, why in ("noise", "is not text"), ("cut.gz", "is damaged"), ("such.txt", "No such file"):
        assert any(f"{name}: {why}" in note for note in report["files"]["notes"])


def test_no_link_leads_outside(scratch, save):
    outside = save(PASTE)
    (scratch / "folder").mkdir()
    (scratch / "folder/file").symlink_to(outside)
    (scratch / "folder/up").symlink_to(scratch)
    for path in scratch / "folder", save(tar_of({"link": outside}), "links.tar.gz"):
        result = run(path)
        assert result.returncode == 65 and "holds no file" in result.stderr


def test_limits(save):
    huge = tarfile.TarInfo("sosreport-a/var/log/messages")
    huge.size = 40 << 30
    long_line = gzip.compress(b"x" * (17 << 20), 1)
    functions = "".join(f"{n:04x}:00:00.0 Host bridge: Device\n" for n in range(17_000))
    for content in huge.tobuf() + bytes(2048), long_line, functions:
        result = run(save(content))
        assert result.returncode == 65 and "the limit of" in result.stderr


@pytest.mark.parametrize(
    "pack", [gzip.compress, lzma.compress, bz2.compress, lambda text: text.decode().encode("utf-16")]
)
def test_logs_and_captures_may_be_packed_too(save, pack):
    log = save(pack(b"ok\nNCCL WARN Call to ibv_reg_mr failed with error Bad address\n"))
    assert [match["line"] for match in json.loads(run("explain", "--json", "--log", log).stdout)["matches"]] == [2]
    capture = save(pack((CAPTURES / "ready/staged-roce.json").read_bytes()))
    assert report_of(run("--json", capture))["verdict"] == "ready"


def test_a_capture_of_files_gives_their_verdict(save):
    capture = save(run("capture", save(PASTE)).stdout, "capture.json")
    assert "node01" not in capture.read_text()
    assert pci_view(report_of(run("--json", capture))) == pci_view(judged(save(PASTE)))


def test_real_ibstat(staged, save):
    need_programs("ibstat")
    machine = staged("dgx-a100", ports={"mlx5_2": "down"})
    report = judged(save(machine.shell("ibstat").stdout, "ibstat"), save(lspci(machine.tree, "-vvv")))
    # ibstat does not name the interface.
    assert report["summary"] == of_tree(machine.tree)["summary"].replace("ibp75s0, ", "")
    assert "State: Down" in cited_line(finding(report, "port-down")["evidence"][0])


@pytest.mark.slow
def test_real_sosreport(staged, scratch):
    need_programs("sos", "ibstat", "lspci")
    bus = {"proc/bus/pci/00/00.0": ""}  # without which sos runs no lspci
    machine = staged(driver="proprietary", modules={"nvidia_peermem": "installed"}, acs={"all": "001d"}, write=bus)
    made = machine.shell(f"sos report --batch --tmp-dir {scratch} -o pci,kernel,infiniband,processor")
    archives = list(scratch.glob("sosreport-*.tar.xz"))
    assert archives, made.stdout + made.stderr
    execute(["tar", "-xf", archives[0], "-C", scratch])
    expected = of_tree(machine.tree)
    for path in archives[0], str(archives[0]).removesuffix(".tar.xz"):
        report = judged(path)
        assert (report["summary"], pci_view(report)) == (expected["summary"], pci_view(expected))
        assert finding(report, "acs-redirect")["evidence"][0]["source"].startswith("sos_commands/pci/lspci_-nnvv:")


def test_diff_and_fleet_set_a_good_bug_report_beside_a_bad_one(tree, save):
    def of_host(host, **changes):
        text = bug_report(tree(driver="proprietary", **changes), ["-nnDvvvxxxx"])
        return save(gzip.compress(text.replace("node01", host).encode()), f"{host}.log.gz")

    good, bad = of_host("good"), of_host("bad", modules={"nvidia_peermem": "installed"})
    assert run("diff", good, good).returncode == 0
    changes = json.loads(run("diff", "--json", good, bad).stdout)["changes"]
    assert any("nvidia_peermem" in change["fact"] and change["from"] == "loaded" for change in changes)
    groups = json.loads(run("fleet", "--json", good, bad).stdout)["groups"]
    assert (groups[0]["root_cause"], groups[0]["hosts"], groups[1]["hosts"]) == (
        "peermem-not-loaded",
        ["bad"],
        ["good"],
    )


def test_a_jobs_log_goes_to_job(save):
    log = save("gpu01:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA\n")
    assert json.loads(run("--json", log).stdout)["uses_gdr"] == "yes"
