"""What the NVIDIA driver and the RDMA stack show of their devices."""

import uuid

from .pci import NIC_DRIVERS, nic_drivers
from .state import Json, State, pick
from .tree import CharNode, Tree

GDRDRV_MAJOR, UVM_MAJOR, VERBS_MAJOR, EXTRA_VERBS_MAJOR = 506, 508, 231, 511
PORT_STATES = {
    "active": ("4: ACTIVE", "5: LinkUp"),
    "init": ("2: INIT", "5: LinkUp"),
    "down": ("1: DOWN", "2: Polling"),
    "disabled": ("1: DOWN", "3: Disabled"),
}
PORT_COUNTERS = """link_downed link_error_recovery symbol_error local_link_integrity_errors port_rcv_errors
    excessive_buffer_overrun_errors port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_discards
    port_rcv_constraint_errors port_xmit_constraint_errors VL15_dropped port_xmit_wait port_xmit_data port_rcv_data"""
MLX5_COUNTERS = "rnr_nak_retry_err local_ack_timeout_err packet_seq_err out_of_sequence out_of_buffer"
NVIDIA_PARAMS = {
    "ResmanDebugLevel": "4294967295",
    "ModifyDeviceFiles": "1",
    "DeviceFileMode": "438",
    "EnableStreamMemOPs": "0",
    "EnablePCIERelaxedOrderingMode": "0",
    "EnableResizableBar": "0",
    "DmaRemapPeerMmio": "1",
    "RegistryDwords": '""',
    "RegistryDwordsPerDevice": '""',
    "ExcludedGpus": '""',
}


def write_nvidia(tree: Tree, state: State, gpus: list[Json], arch: str, running: set[str]) -> None:
    date = "Wed Feb 26 01:42:18 UTC 2025"
    banner = f"{arch} Kernel Module  {state.driver_version}  {date}"
    if state.driver != "proprietary":
        banner = f"Open Kernel Module for {arch}  {state.driver_version}  Release Build  (builder@host)  {date}"
    root = "proc/driver/nvidia"
    tree[f"{root}/version"] = f"NVRM version: NVIDIA UNIX {banner}\nGCC version:  gcc version 11.4.0 (GCC) \n"
    tree[f"{root}/params"] = "".join(f"{key}: {value}\n" for key, value in (NVIDIA_PARAMS | state.params).items())
    tree["dev/nvidiactl"] = CharNode(195, 255)
    for minor, fn in enumerate(sorted(gpus, key=lambda fn: fn["pci"])):
        tree[f"dev/nvidia{minor}"] = CharNode(195, minor)
        tree[f"{root}/gpus/{fn['pci']}/information"] = (
            f"Model: \t\t {state.gpu}\nIRQ:   \t\t {100 + minor}\n"
            f"GPU UUID: \t GPU-{uuid.uuid5(uuid.NAMESPACE_OID, fn['pci'])}\nVideo BIOS: \t 96.00.74.00.01\n"
            f"Bus Type: \t PCIe\nDMA Size: \t 47 bits\nDMA Mask: \t 0x7fffffffffff\nBus Location: \t {fn['pci']}\n"
            f"Device Minor: \t {minor}\nGPU Excluded:\t No\n"
        )
    if "nvidia_uvm" in running:
        tree.update({"dev/nvidia-uvm": CharNode(UVM_MAJOR, 0), "dev/nvidia-uvm-tools": CharNode(UVM_MAJOR, 1)})
    if "gdrdrv" in running and state.gdrdrv_node != "missing":
        tree["dev/gdrdrv"] = CharNode(GDRDRV_MAJOR if state.gdrdrv_node == "ok" else GDRDRV_MAJOR - 1, 0)


def write_interface(tree: Tree, nic: Json, number: int) -> None:
    path = tree.class_device("net", nic["net"], nic.get("path"))
    layer = nic["layer"]
    up = nic["state"] == "active"
    mtu = nic.get("mtu") or (4200 if layer == "Ethernet" else 2044)
    address = f"02:00:00:00:00:{number:02x}" if layer == "Ethernet" else f"{'00:' * 19}{number:02x}"
    tree.attrs(path, address=address, type=1 if layer == "Ethernet" else 32, ifindex=number + 2, dev_port=0)
    tree.attrs(path, operstate="up" if up else "down", carrier=int(up), mtu=mtu)


def guid_of(number: int) -> str:
    return f"0200:00ff:fe00:{number + 1:04x}"


def write_rdma_device(tree: Tree, state: State, nic: Json, number: int) -> None:
    name, parent, layer = nic["rdma"], nic.get("path"), nic["layer"]
    guid = guid_of(number)
    path = tree.class_device("infiniband", name, parent)
    kind = "7: unspecified" if layer == "Unknown" else "4: RNIC" if name.startswith("siw") else "1: CA"
    tree.attrs(path, node_type=kind, node_guid=guid, sys_image_guid=guid, node_desc=f"{state.hostname} {name}")
    tree.attrs(path, uevent=f"NAME={name}", fw_ver="0.0.0.0")
    if not parent:
        tree.attrs(path, parent=nic["net"])
    elif nic["id"].startswith("15b3"):
        device = int(nic["id"][5:], 16)
        series = {0x101B: 20, 0x101D: 22, 0x1021: 28, 0x1023: 40}.get(device - (device + 1) % 2, 16)
        tree.attrs(path, hca_type=f"MT{device}", fw_ver=f"{series}.43.2026", board_id="MT_0000000001", hw_rev="0x0")
    write_port(tree, state, nic, number, f"{path}/ports/1")
    write_gids(tree, state, nic, number, f"{path}/ports/1")


def write_port(tree: Tree, state: State, nic: Json, number: int, port: str) -> None:
    layer, port_state = nic["layer"], nic["state"]
    logical, physical = PORT_STATES[port_state]
    lid = "0x0" if layer != "InfiniBand" else hex(number + 2) if port_state == "active" else "0xffff"
    rate = nic.get("rate", 200) if physical.endswith("LinkUp") else 10
    lanes = {10: "4X SDR", 25: "1X EDR", 100: "4X EDR", 200: "4X HDR", 400: "4X NDR", 800: "4X XDR"}[rate]
    tree.attrs(port, state=logical, phys_state=physical, link_layer=layer, rate=f"{rate} Gb/sec ({lanes})", lid=lid)
    tree.attrs(port, lid_mask_count=0, sm_lid=hex(lid not in ("0x0", "0xffff")), sm_sl=0, cap_mask="0xa751e848")
    tree[f"{port}/pkeys/0"] = "0xffff\n"
    if state.counters and nic["rdma"].startswith("mlx5"):
        tree.attrs(f"{port}/counters", **dict.fromkeys(PORT_COUNTERS.split(), 0))
        tree.attrs(f"{port}/hw_counters", **dict.fromkeys(MLX5_COUNTERS.split(), 0))


def write_gids(tree: Tree, state: State, nic: Json, number: int, port: str) -> None:
    name, layer = nic["rdma"], nic["layer"]
    local = f"fe80:0000:0000:0000:{guid_of(number)}"
    mapped = f"{'0000:' * 5}ffff:c000:02{number + 1:02x}"
    gids = [(local, "IB/RoCE v1")]
    if layer == "Ethernet":
        gids = [(gid, kind) for gid in (local, mapped) for kind in ("IB/RoCE v1", "RoCE v2")]
        gids = gids[: {"ipv4": 4, "link-local": 2, "none": 0}[pick(state.gids, name, "ipv4")]]
    for index in range(1 if layer == "Unknown" else 8):
        # The kernel refuses to read the attributes of an unused entry; a copy of them is empty.
        used = index < len(gids)
        tree[f"{port}/gids/{index}"] = f"{gids[index][0] if used else ':'.join(['0000'] * 8)}\n"
        tree[f"{port}/gid_attrs/types/{index}"] = f"{gids[index][1]}\n" if used else ""
        tree[f"{port}/gid_attrs/ndevs/{index}"] = f"{nic['net']}\n" if used and layer == "Ethernet" else ""


def write_verbs_node(tree: Tree, nic: Json, number: int) -> None:
    node = CharNode(VERBS_MAJOR, 192 + number) if number < 32 else CharNode(EXTRA_VERBS_MAJOR, number - 32)
    path = tree.class_device("infiniband_verbs", f"uverbs{number}", nic.get("path"))
    tree.attrs(path, ibdev=nic["rdma"], abi_version=1, dev=f"{node.major}:{node.minor}")
    tree.attrs(path, uevent=f"MAJOR={node.major}\nMINOR={node.minor}\nDEVNAME=infiniband/uverbs{number}")
    tree.link(f"sys/dev/char/{node.major}:{node.minor}", path)
    tree.update({"dev/infiniband": None, f"dev/infiniband/uverbs{number}": node})


def write_rdma(tree: Tree, state: State, fns: list[Json], running: set[str]) -> None:
    management = {"net": "eth0", "layer": "Ethernet", "state": "active"}
    write_interface(tree, management, 0)
    devices = []
    for number, fn in enumerate(sorted((fn for fn in fns if "rdma" in fn), key=lambda fn: fn["pci"]), 1):
        _, pci_driver, rdma_driver = nic_drivers(fn)
        layer = "Unknown" if pci_driver == "efa" else "Ethernet" if fn["class"][:4] == "0200" else "InfiniBand"
        layer = pick(state.link_layer, fn["rdma"], fn.get("layer", layer))
        net = fn.get("net", f"{'ib' if layer == 'InfiniBand' else 'en'}p{number}s0")
        nic = fn | {"layer": layer, "net": net, "state": pick(state.ports, fn["rdma"], "active")}
        nic["mtu"] = pick(state.mtu, fn["rdma"], "")
        if layer != "Unknown" and (pci_driver if layer == "Ethernet" else rdma_driver) in running:
            write_interface(tree, nic, number)
        if rdma_driver in running:
            devices.append(nic)
            if rdma_driver == "efa" and "efa_nv_peermem" in running:
                tree.attrs(fn["path"], p2p="NVIDIA peermem")
    if running & {"rdma_rxe", "siw"}:
        devices.append(management | {"rdma": f"{state.soft_rdma}0", "rate": 10})
    for number, nic in enumerate(devices):
        write_rdma_device(tree, state, nic, number)
        if "ib_uverbs" in running:
            write_verbs_node(tree, nic, number)
    if "ib_core" in running:
        tree["sys/class/infiniband"] = None
    if "ib_uverbs" in running:
        tree.attrs("sys/class/infiniband_verbs", abi_version=6)
    for provider in [drivers[0] for drivers in NIC_DRIVERS.values()] + ["rxe", "siw"]:
        tree[f"etc/libibverbs.d/{provider}.driver"] = f"driver {provider}\n"
