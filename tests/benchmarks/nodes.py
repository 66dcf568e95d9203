"""On staged nodes and their files."""

import json
import os
import re

import node
from measure import ROOT, compare, output, peak_memory, timed

# As measured on an H200.
DELAYS = ["--fault", "cuInit=delay:130", "--fault", "context=delay:63", "--fault", "nvmlInit=delay:18"]


def tree(folder, name, machine, **overrides):
    node.build(machine, folder / name, overrides)
    return folder / name


def timed_on_stage(binary, root):
    """Setting the stage does not count. Each of a port's counters takes 2 ms to read."""
    script = f"{binary} >/dev/null; start=$EPOCHREALTIME; report=$({binary} --json) || exit; echo $start $EPOCHREALTIME"
    command = [ROOT / "tests/stage/stage", root, *DELAYS, "--", "bash", "-c", script]

    def measure():
        start, end = map(float, output(command, env=os.environ | {"STAGE_COUNTER_MICROSECONDS": "2000"}).split())
        return end - start

    return measure


def staged(binary, folder):
    small = timed_on_stage(binary, tree(folder, "small", node.load("one-switch")))
    large = timed_on_stage(binary, tree(folder, "large", node.load("xe9680-h100")))
    counted = timed_on_stage(binary, tree(folder, "counted", node.load("xe9680-h100"), counters=True))
    compare("staged: 8 GPUs and 12 NICs / one GPU and one NIC", large, small, "1.5", 11)
    compare("staged: that node with error counters / without", counted, large, "1.1", 21)


def ten_copies(machine):
    """80 GPUs and 120 NICs, in ten PCI domains."""
    text = json.dumps(machine["pci"])
    copies = (
        re.sub(r'"(mlx5_|enp)', rf'"\g<1>{n + 1}0', re.sub(r'(?<=["i])0000:(?=\w\w["\:])', f"{n:04x}:", text))
        for n in range(10)
    )
    return machine | {"pci": [function for text in copies for function in json.loads(text)]}


def with_virtual_functions(machine, count, with_rdma):
    """VFs that are kept for VMs have no RDMA device; those that the host drives have one each."""
    nics = [function for function in machine["pci"] if "rdma" in function]

    def function(number):
        parent = nics[number % len(nics)]
        address = f"0001:{number // 256:02x}:{number // 8 % 32:02x}.{number % 8}"
        own = {"rdma": f"mlx5_{100 + number}", "net": f"envf{number}", "rate": parent["rate"]} if with_rdma else {}
        return (
            {key: parent[key] for key in ("under", "class", "numa", "port")} | own | {"pci": address, "id": "15b3:101e"}
        )

    return machine | {"pci": machine["pci"] + [function(number) for number in range(count)]}


def sysroot(binary, folder):
    machine = node.load("xe9680-h100")
    root = tree(folder, "plain", machine)
    ours = [binary, "--json", "--sysroot", root]
    lspci = ["lspci", "-vvv", "-A", "linux-sysfs", "-O", f"sysfs.path={root}/sys/bus/pci"]
    compare("--sysroot on 517 functions / lspci -vvv", timed(ours), timed(lspci), "1", 21)
    peak_memory("  its memory", ours, "20")
    for name, grown, target in [
        ("ten copies of that tree", ten_copies(machine), "10"),
        ("ten times its functions, by SR-IOV", with_virtual_functions(machine, 9 * len(machine["pci"]), False), "10"),
        ("1,200 more RDMA devices, by SR-IOV", with_virtual_functions(machine, 1200, True), "none"),
    ]:
        larger = [*ours[:-1], tree(folder, name, grown)]
        assert json.loads(output(larger))["verdict"] == "likely-ready"
        compare(f"--sysroot on {name} / on the tree", timed(larger), timed(ours), target, 7)
    growing_captures(binary, folder, output([binary, "capture", "--sysroot", root]))


def growing_captures(binary, folder, capture_text):
    """Judging alone. A NIC of which nothing but the name is known ties with every other, which is the worst case."""

    def judging(count):
        capture = json.loads(capture_text)
        capture["observed"]["list"]["/sys/class/infiniband"] = "\n".join(f"mlx5_{1000 + n}" for n in range(count))
        path = folder / f"capture-{count}.json"
        path.write_text(json.dumps(capture))
        command = [binary, "--json", "--timeout", "600", "--from", path]
        assert len(json.loads(output(command))["nics"]) == count
        return timed(command)

    compare("--from a capture of 10,000 NIC names / of 1,000", judging(10_000), judging(1_000), "10", 5)
