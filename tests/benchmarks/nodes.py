"""On staged nodes and their files."""

import copy
import json
import re

import node
from measure import ROOT, compare, output, peak_memory, timed

# As measured on an H200.
DELAYS = ["--fault", "cuInit=delay:130", "--fault", "context=delay:63", "--fault", "nvmlInit=delay:18"]


def tree(folder, name, machine):
    node.build(machine, folder / name)
    return folder / name


def staged(binary, folder):
    def inside(name):
        """Timed on the stage, so that setting it does not count."""
        script = (
            f"{binary} >/dev/null; start=$EPOCHREALTIME; report=$({binary} --json) || exit; echo $start $EPOCHREALTIME"
        )
        command = [ROOT / "tests/stage/stage", tree(folder, name, node.load(name)), *DELAYS, "--", "bash", "-c", script]

        def measure():
            start, end = map(float, output(command).split())
            return end - start

        return measure

    compare("staged: 8 GPUs and 12 NICs / one GPU and one NIC", inside("xe9680-h100"), inside("one-switch"), "1.5", 11)


def ten_copies(machine):
    """80 GPUs and 120 NICs, in ten PCI domains."""
    text = json.dumps(machine["pci"])
    copies = (
        re.sub(r'"(mlx5_|enp)', rf'"\g<1>{n + 1}0', re.sub(r'(?<=["i])0000:(?=\w\w["\:])', f"{n:04x}:", text))
        for n in range(10)
    )
    return machine | {"pci": [function for text in copies for function in json.loads(text)]}


def with_virtual_functions(machine):
    """Ten times the functions, the new ones being the NICs' VFs, as kept for VMs: without RDMA devices."""
    machine = copy.deepcopy(machine)
    nics = [function for function in machine["pci"] if "rdma" in function]
    for number in range(9 * len(machine["pci"])):
        parent = nics[number % len(nics)]
        address = f"0001:{number // 256:02x}:{number // 8 % 32:02x}.{number % 8}"
        machine["pci"].append(
            {
                "pci": address,
                "under": parent["under"],
                "class": "020000",
                "id": "15b3:101e",
                "numa": parent["numa"],
                "port": "endpoint",
            }
        )
    return machine


def sysroot(binary, folder):
    machine = node.load("xe9680-h100")
    root = tree(folder, "plain", machine)
    ours = [binary, "--json", "--sysroot", root]
    lspci = ["lspci", "-vvv", "-A", "linux-sysfs", "-O", f"sysfs.path={root}/sys/bus/pci"]
    compare("--sysroot on 517 functions / lspci -vvv", timed(ours), timed(lspci), "1", 21)
    peak_memory("  its memory", ours, "20")
    for name, grow in ("ten copies of that tree", ten_copies), (
        "ten times its functions, by SR-IOV",
        with_virtual_functions,
    ):
        larger = [*ours[:-1], tree(folder, grow.__name__, grow(machine))]
        assert json.loads(output(larger))["verdict"] == "likely-ready"
        compare(f"--sysroot on {name} / on the tree", timed(larger), timed(ours), "10", 7)
