"""The files that put a staged NIC beside a real GPU."""

import json
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

import node
from node.pci import is_gpu
from node.tree import CharNode, Tree

# What is taken from the staged node. All else stays the real machine's.
STAGED = """sys/devices/pci* sys/devices/LNXSYSTM* sys/bus/pci/* sys/class/infiniband* sys/class/net/* sys/module/*
    sys/kernel/mm/memory_peers/* sys/kernel/iommu_groups/* dev/infiniband* sys/kernel/pci_switch_link/*
    etc/libibverbs.d/* etc/nccl* proc/kallsyms""".split()
REAL = "sys/module/nvidia/* sys/module/nvidia sys/module/nvidia_uvm* sys/bus/pci/drivers/nvidia* sys/class/net/eth0".split()
REAL_MODULES = ("nvidia ", "nvidia_uvm ")
NULL_DEVICE = CharNode(1, 3)


@dataclass
class RealGpu:
    address: str
    path: Path  # in /sys/devices

    @classmethod
    def first(cls):
        addresses = sorted(map(os.path.basename, glob("/proc/driver/nvidia/gpus/*")))
        if not addresses:
            raise ValueError("there is no NVIDIA GPU with a driver here")
        return cls(addresses[0], Path("/sys/bus/pci/devices", addresses[0]).resolve(strict=True))

    def uuid(self):
        return re.search(r"GPU-\S+", Path(f"/proc/driver/nvidia/gpus/{self.address}/information").read_text())[0]

    def read(self, name):
        return (self.path / name).read_text().strip().removeprefix("0x")


def matches(path, patterns):
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def real_rdma_paths():
    """What shows of the machine's own RDMA devices."""
    cards = [os.path.basename(os.path.realpath(path)) for path in glob("/sys/class/infiniband/*/device")]
    folders = {"/sys/class/infiniband", "/sys/class/infiniband_verbs", "/dev/infiniband"}
    return folders | {f"/sys/bus/pci/devices/{card}" for card in cards}


def machine_beside(gpu, nic_count):
    """The smallest machine, cut down to its GPU and NIC, with copies of the NIC, all on the real GPU's bus."""
    machine = node.load("one-switch")
    slots = (f"{gpu.address[:-4]}{slot:02x}.0" for slot in reversed(range(32)))
    free = [address for address in slots if not os.path.exists(f"/sys/bus/pci/devices/{address}")]
    place = {"under": str(gpu.path.parent.relative_to("/sys/devices")), "numa": int(gpu.read("numa_node"))}
    staged_gpu, nic = (fn | place for fn in machine["pci"] if "buses" not in fn)
    nics = [nic | {"pci": free[number], "rdma": f"mlx5_{number}", "net": f"ib{number}"} for number in range(nic_count)]
    machine["pci"] = [staged_gpu | {"pci": gpu.address}, *nics]
    return machine


def machine_around(gpu, name, gpu_index, overrides):
    """That machine with only one of its GPUs, which gets the real one's address there and in the overrides."""
    machine = node.load(name)
    kept = sorted(fn["pci"] for fn in machine["pci"] if is_gpu(fn))[gpu_index]
    machine["pci"] = [fn for fn in machine["pci"] if not is_gpu(fn) or fn["pci"] == kept]
    return json.loads(json.dumps([machine, overrides]).replace(kept, gpu.address))


def link_buses(tree, gpu):
    """NCCL finds a function through the folder of its bus. The GPU's comes last, so that it wins a shared number."""
    functions = [path for path in tree if path.startswith("sys/bus/pci/devices/")]
    for path in sorted(functions, key=lambda path: path.endswith(gpu.address)):
        folder = os.path.dirname(tree.resolve(f"{path}/"))
        bus = f"pci_bus/{os.path.basename(path)[:-5]}"
        tree[f"{os.path.dirname(folder)}/{bus}"] = None
        tree.link(f"sys/class/{bus}", f"{os.path.dirname(folder)}/{bus}")


def null_devices(tree):
    """A staged device node must lead to no real driver."""
    for path, entry in tree.items():
        if isinstance(entry, CharNode):
            tree[path] = NULL_DEVICE
        elif fnmatchcase(path, "*/infiniband_verbs/*/dev"):
            tree[path] = f"{NULL_DEVICE.major}:{NULL_DEVICE.minor}\n"


def staged_part(gpu, machine, overrides, real):
    """Those files of the machine that are laid over the real ones. `real` holds the patterns of others to leave."""
    real_version = Path("/sys/module/nvidia/version").read_text().strip()
    machine["state"] |= {"driver_version": real_version, "gpu_id": gpu.read("device"), "iommu": "off"}
    machine["state"]["modules"] = machine["state"].get("modules", {}) | {"gdrdrv": "absent"}
    whole = node.tree_of(machine, node.state_of(machine, overrides))
    tree = Tree({path: entry for path, entry in whole.items() if matches(path, STAGED) and not matches(path, real)})
    added = [line for line in whole["proc/modules"].splitlines(keepends=True) if not line.startswith(REAL_MODULES)]
    tree["proc/modules"] = "".join(added) + Path("/proc/modules").read_text()
    null_devices(tree)
    return tree


def tree_beside(gpu, nic_count, overrides):
    """NICs on the GPU's own bus. All of the GPU's files stay real."""
    return staged_part(
        gpu, machine_beside(gpu, nic_count), overrides, real=[*REAL, f"*/{gpu.address}", f"*/{gpu.address}/*"]
    )


def tree_around(gpu, machine_name, gpu_index, overrides):
    """A whole PCI layout, with a staged function in the real GPU's place."""
    tree = staged_part(gpu, *machine_around(gpu, machine_name, gpu_index, overrides), real=REAL)
    link_buses(tree, gpu)
    return tree
