"""PCI functions in sysfs, with their config space."""

import re
import struct

from .state import Json, State, pick, version
from .tree import Tree

PORT_TYPES = {"endpoint": 0, "legacy": 1, "root": 4, "up": 5, "down": 6, "to-pci": 7, "integrated": 9, "events": 10}
SPEEDS = ["0", "2.5", "5", "8", "16", "32", "64"]
# Start of the PCI id -> libibverbs provider, PCI driver, RDMA driver. The first match counts.
NIC_DRIVERS = {
    "15b3:100": ("mlx4", "mlx4_core", "mlx4_ib"),
    "15b3:": ("mlx5", "mlx5_core", "mlx5_ib"),
    "1d0f:efa": ("efa", "efa", "efa"),
    "8086:24f0": ("hfi1verbs", "hfi1", "hfi1"),
    "8086:159": ("irdma", "ice", "irdma"),
    "14e4:": ("bnxt_re", "bnxt_en", "bnxt_re"),
}
DATA_DIRECT_ID = "15b3:2100"
# File -> some of its rows, and its last.
AER_COUNTERS = {
    "aer_dev_correctable": ("RxErr BadTLP BadDLLP Rollover Timeout NonFatalErr", "TOTAL_ERR_COR"),
    "aer_dev_nonfatal": ("DLP CmpltTO CmpltAbrt MalfTLP UnsupReq ACSViol", "TOTAL_ERR_NONFATAL"),
    "aer_dev_fatal": ("DLP CmpltTO CmpltAbrt MalfTLP UnsupReq ACSViol", "TOTAL_ERR_FATAL"),
}


def is_gpu(fn: Json) -> bool:
    return fn["id"][:4] in ("10de", "1002") and fn["class"][:4] in ("0300", "0302", "0380", "1200")


def nic_drivers(fn: Json) -> tuple[str, str, str]:
    for prefix, drivers in NIC_DRIVERS.items():
        if fn["id"].startswith(prefix):
            return drivers
    raise ValueError(f"no RDMA driver is known for {fn['id']}")


def functions(machine: Json, state: State) -> list[Json]:
    """The machine's PCI functions as the state leaves them, each with its sysfs "path"."""
    fns = {fn["pci"]: dict(fn) for fn in machine["pci"]}
    if strays := {*state.acs, *state.link, *state.unplug} - {*fns, "all", "gpus", "nics"}:
        raise ValueError(f"no such PCI function: {sorted(strays)}")
    for address, link in state.link.items():
        for end in fns[address], fns.get(fns[address]["under"], {}):
            if "link" in end:
                end.update(max=end.get("max", end["link"]), link=link)
    nics = [fn for fn in fns.values() if "rdma" in fn]
    for number, fn in enumerate(nics if state.nic_id else []):
        fn["id"] = state.nic_id
        if (driver := nic_drivers(fn)[1].removesuffix("_core")) != "mlx5":
            fn["rdma"] = f"bnxt_re{number}" if driver == "bnxt_en" else f"{driver}_{number}"
    if strays := {*state.ports, *state.link_layer, *state.gids, *state.mtu} - {"all", *(fn["rdma"] for fn in nics)}:
        raise ValueError(f"no such RDMA device: {sorted(strays)}")
    kept = []
    for address, fn in fns.items():
        above = fns[fn["under"]]["path"] if fn["under"] in fns else f"sys/devices/{fn['under']}"
        fn["path"] = f"{above}/{address}"
        if address in state.acs or ("all" in state.acs and "acs" in fn and "buses" in fn):
            fn["acs"] = pick(state.acs, address, "")
        if state.gpu_id and is_gpu(fn):
            fn["id"] = f"10de:{state.gpu_id}"
        group = "gpus" if is_gpu(fn) else "nics" if "rdma" in fn else address
        if not {group, *fn["path"].split("/")} & {*state.unplug}:
            kept.append(fn | {key: fn[key].replace("0000:", f"{state.domain}:") for key in ("pci", "path")})
    return kept


def bars(fn: Json, number: int, state: State) -> dict[int, tuple[int, int, int]]:
    """Slot -> start, size and flags. From Hopper on, a data-centre GPU's first BAR takes two slots."""
    base, wide, mib = (number + 1) << 39, 0x14220C, 1 << 20
    if "rdma" in fn:
        return {0: (base, 32 * mib, wide)}
    if not is_gpu(fn):
        return {}
    window = (base, state.bar1_mib * mib, wide)
    high = base + (1 << 38)
    if fn["id"][:7] in ("10de:23", "10de:29", "10de:31"):
        return {0: (high + 32 * mib, 16 * mib, wide), 2: window, 4: (high, 32 * mib, wide)}
    return {0: (0x80000000 + number % 96 * 16 * mib, 16 * mib, 0x40200), 1: window, 3: (high, 32 * mib, wide)}


def link_word(link: str) -> int:
    speed, lanes = link.split("x")
    return SPEEDS.index(speed) | int(lanes) << 4


def config_space(fn: Json, regions: dict[int, tuple[int, int, int]], multifunction: bool) -> bytes:
    """Header, power management at 0x40, PCI Express at 0x60, error reporting at 0x100, ACS at 0x148."""
    space = bytearray(4096 if "port" in fn else 256)
    ids, subsystem = ([int(half, 16) for half in fn.get(key, "0:0").split(":")] for key in ("id", "sub"))
    struct.pack_into("<HHHHI", space, 0, *ids, 0x0406, 0x0010, int(fn["class"], 16) << 8)
    space[0x0E] = ("buses" in fn) | multifunction << 7
    space[0x34] = 0x40
    struct.pack_into("<BBH", space, 0x40, 0x01, 0x50 if "buses" in fn else 0x60 * ("port" in fn), 0x0003)
    if "buses" in fn:
        space[0x18:0x1B] = bytes.fromhex(fn["pci"][-7:-5] + fn["buses"].replace("-", ""))
        struct.pack_into("<BxxxHxxH", space, 0x1C, 0xF0, 0xFFF0, 0xFFF0)
        struct.pack_into("<BBxxHH", space, 0x50, 0x0D, 0x60 * ("port" in fn), *subsystem)
    else:
        struct.pack_into("<HH", space, 0x2C, *subsystem)
    for slot, (start, _, flags) in regions.items():
        struct.pack_into("<Q" if flags & 4 else "<I", space, 0x10 + 4 * slot, start | flags & 0xF)
    if "port" in fn:
        struct.pack_into("<BBHIH", space, 0x60, 0x10, 0, 2 | PORT_TYPES[fn["port"]] << 4, 0x8022, 0x2930)
        if "link" in fn:
            struct.pack_into("<IHH", space, 0x6C, link_word(fn.get("max", fn["link"])), 0, link_word(fn["link"]))
        struct.pack_into("<I", space, 0x100, 0x00010001 | (0x148 << 20 if "acs" in fn else 0))
        if "acs" in fn:
            struct.pack_into("<IHH", space, 0x148, 0x0001000D, 0x007F if "buses" in fn else 0, int(fn["acs"], 16))
    return bytes(space)


def cpus(machine: Json, node: int) -> tuple[str, str]:
    """Mask and list of a NUMA node's CPUs: every node gets two, and node -1 means all."""
    nodes = [n for socket in machine["sockets"] for n in socket]
    first, count = (2 * nodes.index(node), 2) if node in nodes else (0, 2 * len(nodes))
    return f"{(1 << count) - 1 << first:08x}", f"{first}-{first + count - 1}"


def write_identity(tree: Tree, fn: Json, driver: str | None) -> None:
    path = fn["path"]
    vendor, device = fn["id"].split(":")
    subvendor, subdevice = fn.get("sub", "0000:0000").split(":")
    ids = [f"0000{part}" for part in (vendor, device, subvendor, subdevice)]
    alias = "pci:v{}d{}sv{}sd{}bc{}sc{}i{}".format(*map(str.upper, ids + re.findall("..", fn["class"])))
    tree.attrs(path, vendor=f"0x{vendor}", device=f"0x{device}", revision="0x00", irq=0, enable=1)
    tree.attrs(path, subsystem_vendor=f"0x{subvendor}", subsystem_device=f"0x{subdevice}", modalias=alias)
    tree[f"{path}/class"] = f"0x{fn['class']}\n"
    event = f"PCI_CLASS={int(fn['class'], 16):X}\nPCI_ID={fn['id'].upper()}\nPCI_SLOT_NAME={fn['pci']}\n"
    tree[f"{path}/uevent"] = (f"DRIVER={driver}\n" if driver else "") + f"{event}MODALIAS={alias}\n"
    tree.link(f"sys/bus/pci/devices/{fn['pci']}", path)
    tree.link(f"{path}/subsystem", "sys/bus/pci")


def write_link(tree: Tree, fn: Json, state: State) -> None:
    for name, link in ("current", fn.get("link", "0x0")), ("max", fn.get("max", fn.get("link", "0x255"))):
        speed, lanes = link.split("x")
        text = f"{speed} GT/s" if version(state.kernel) < (4, 18) else f"{float(speed)} GT/s PCIe"
        tree[f"{fn['path']}/{name}_link_speed"] = "Unknown\n" if speed == "0" else f"{text}\n"
        tree[f"{fn['path']}/{name}_link_width"] = f"{lanes}\n"
    for name, (errors, total) in AER_COUNTERS.items() if state.counters else ():
        tree[f"{fn['path']}/{name}"] = "".join(f"{error} 0\n" for error in (*errors.split(), total))


def write_binding(tree: Tree, fn: Json, driver: str) -> None:
    folder = f"sys/bus/pci/drivers/{driver}"
    module = f"sys/module/{driver.replace('-', '_')}"
    tree.link(f"{fn['path']}/driver", folder)
    tree.link(f"{folder}/{fn['pci']}", fn["path"])
    if module in tree:
        tree.link(f"{folder}/module", module)


def write_virtual_functions(tree: Tree, fns: list[Json]) -> None:
    for card in (fn for fn in fns if "rdma" in fn):
        for number, virtual in enumerate(fn for fn in fns if fn.get("physfn") == card["pci"]):
            tree.link(f"{virtual['path']}/physfn", card["path"])
            tree.link(f"{card['path']}/virtfn{number}", virtual["path"])


def write_iommu(tree: Tree, machine: Json, state: State, fns: list[Json]) -> None:
    tree.update({"sys/kernel/iommu_groups": None, "sys/class/iommu": None})
    if state.iommu == "off":
        return
    unit = {"GenuineIntel": "dmar0", "AuthenticAMD": "ivhd0"}.get(machine["cpu"][0], "iommu0")
    tree.class_device("iommu", unit, None)
    addresses = [fn["pci"] for fn in fns]
    for fn in fns:
        group = f"sys/kernel/iommu_groups/{addresses.index(state.share_group.get(fn['pci'], fn['pci']))}"
        tree.attrs(group, type="identity" if state.iommu == "passthrough" else "DMA-FQ")
        tree.link(f"{group}/devices/{fn['pci']}", fn["path"])
        tree.link(f"{fn['path']}/iommu_group", group)


def write_pci(tree: Tree, machine: Json, state: State, fns: list[Json], running: set[str]) -> None:
    tree["sys/bus/pci/devices"] = None
    shared_slots = {fn["pci"][:-1] for fn in fns if fn["pci"][-1] != "0"}
    for number, fn in enumerate(fns):
        path = fn["path"]
        driver = bound_driver(fn, state, running)
        write_identity(tree, fn, driver)
        mask, cpulist = cpus(machine, fn["numa"])
        tree.attrs(path, numa_node=fn["numa"], local_cpus=mask, local_cpulist=cpulist)
        regions = bars(fn, number, state)
        rows = (regions.get(slot, (0, 1, 0)) for slot in range(17 if "buses" in fn else 13))
        tree[f"{path}/resource"] = "".join(f"{a:#018x} {a + size - 1:#018x} {flags:#018x}\n" for a, size, flags in rows)
        space = config_space(fn, regions, multifunction=fn["pci"][:-1] in shared_slots)
        tree[f"{path}/config"] = space[: state.config_bytes]
        if "buses" in fn:
            first, last = bytes.fromhex(fn["buses"].replace("-", ""))
            tree.attrs(path, secondary_bus_number=first, subordinate_bus_number=last)
        if "port" in fn:
            write_link(tree, fn, state)
        if driver:
            write_binding(tree, fn, driver)
    write_virtual_functions(tree, fns)
    write_iommu(tree, machine, state, fns)


def bound_driver(fn: Json, state: State, running: set[str]) -> str | None:
    if "buses" in fn:
        return "pcieport" if fn.get("port") in ("root", "up", "down") else None
    if "rdma" in fn:
        driver = nic_drivers(fn)[1]
    elif fn["id"] == DATA_DIRECT_ID:
        driver = "mlx5_ib"
    elif is_gpu(fn) and fn["id"].startswith("1002"):
        driver = "amdgpu"
    elif is_gpu(fn):
        driver = state.driver if state.driver in ("nouveau", "vfio-pci") else "nvidia"
    else:
        return None
    return driver if driver.replace("-", "_") in running else None
