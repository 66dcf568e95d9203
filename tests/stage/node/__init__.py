"""Write the sys, proc, dev, etc and lib/modules of a GPU node into a folder.

    python3 -m node MACHINE DEST [key=value ...]        (in tests/stage; needs root, for the device nodes)
    node.build(node.load(MACHINE), DEST, {key: value})

MACHINE is a JSON file, or the name of one in machines/. The node is healthy unless keys say
otherwise. The first value shown is the default; a machine's own "state" may change it. On the
command line a list is `key=a,b` and a table entry is `key.entry=value`.

Platform
  hostname        node01
  kernel          5.15.0-119-generic
  cmdline         words added to the kernel command line
  vm              no | kvm | vmware | hyperv | aws
  iommu           passthrough | translating | off
  acs             table: port address, or "all" -> ACS control word in hex ("001d" redirects)
  link            table: address -> GT/s x lanes in use, such as "2.5x16"; set at both ends
  share_group     table: address -> the function whose IOMMU group it joins; by default each has its own
  config_bytes    4096; 64 is what a reader without CAP_SYS_ADMIN gets
  unplug          list of addresses, "gpus" or "nics": taken off the bus
  domain          0000: what PCI domain 0000 is renumbered to, after the keys above
  counters        false | true: error counters, all 0, for PCIe links and mlx5 ports
  kmsg            list of lines: the kernel log, as a plain file of records in dev/kmsg
GPU
  gpu, gpu_id     model name and PCI device id (hex) of every NVIDIA GPU
  bar1_mib        65536
  driver          open | proprietary | none | nouveau | vfio-pci: what the GPUs are bound to
  driver_version  570.124.06
  disk_driver     same | open | proprietary | none | other-kernel: what is installed
  disk_version    the installed version, if it is not the loaded one
  new_kernel      none | with-driver | without-driver: a later kernel, installed for the next boot
  params          table: entries of /proc/driver/nvidia/params, as printed there
RDMA
  stack           ofed | inbox | mixed (inbox modules loaded, except for OFED's mlx5_core)
  ofed_version    24.10-1.1.4
  peer_api        auto | yes | no: the peer-memory API; auto means that only OFED has it
  dmabuf          true | false: whether the RDMA stack can import a dma-buf
  nic_id          vendor:device of every RDMA NIC; a driver other than mlx5 renames them
  soft_rdma       no | rxe | siw: a software device on the management interface
  ports           table: RDMA name, or "all" -> active | init | down | disabled
  link_layer      table: likewise -> InfiniBand | Ethernet
  gids            table: likewise -> ipv4 | link-local | none (for Ethernet ports)
  mtu             table: likewise -> the MTU of its interface; 4200 on Ethernet, else 2044
Modules
  modules         table: name -> loaded | installed | absent | builtin. Loaded by default: the
                  drivers of the hardware, nvidia_uvm, nvidia_peermem and gdrdrv. Also known:
                  nv_peer_mem, and efa_nv_peermem, which brings Amazon's own efa with it.
                  A module that could not load is only installed.
  peermem_build   matching | stub | foreign: what nvidia-peermem was built against
  memory_peers    auto | yes | no: /sys/kernel/mm/memory_peers; auto means that only OFED has it
  gdrdrv_node     ok | missing | stale (wrong major)
  refcounts       true | false: false gives the "- -" columns in /proc/modules
Files, applied last; paths are relative to DEST, and * also matches /
  remove          list of patterns; a folder goes with its contents
  write           table: path -> text; the path may lead through links, such as sys/class/infiniband/mlx5_0
  chmod           table: pattern -> octal mode, such as "0600"
  final_newlines  true | false: false strips them from every text file in sys and proc

A machine lists its PCI functions, parents first: "pci"; "under" (a bridge, or the root's path in
/sys/devices); "class"; "id" and "sub" (vendor:device); "numa"; and where they apply "port" (PCIe
port type), "buses", "link", "max" (if not "link"), "acs" (control word), and for a NIC "rdma",
"net", "layer", "rate" and, for a virtual function, "physfn". "sockets" holds the NUMA nodes of each
socket; "matrix" holds what nvidia-smi printed, one row per GPU; a cell "A|B" accepts either.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .devices import write_nvidia, write_rdma
from .module_files import write_module_files
from .modules import module_states, write_running_modules
from .pci import bound_driver, functions, write_pci
from .platform import write_platform
from .state import NEW_KERNEL, Json, State
from .tree import Tree

MACHINES = Path(__file__).resolve().parent.parent / "machines"


def load(machine: str | Path) -> Json:
    """Read a machine description, given as a file or as a name in machines/."""
    path = Path(machine) if str(machine).endswith(".json") else MACHINES / f"{machine}.json"
    description: Json = json.loads(path.read_text())
    return description


def state_of(machine: Json, overrides: Mapping[str, Any]) -> State:
    """Raises ValueError for a bad override."""
    state = State()
    state.update(machine["state"])
    state.update(overrides)
    return state


def tree_of(machine: Json, state: State) -> Tree:
    """The node's files, in memory."""
    tree = Tree()
    arch = machine["arch"]
    fns = functions(machine, state)
    states = module_states(state, fns)
    running = {name for name in states if states[name] in ("loaded", "builtin")}

    write_platform(tree, machine, state, running)
    write_running_modules(tree, state, states)
    write_module_files(tree, state, states, arch, state.kernel)
    if state.disk_driver == "other-kernel":
        write_module_files(tree, state, states, arch, "5.15.0-25-generic")
    if state.new_kernel != "none":
        write_module_files(tree, state, states, arch, NEW_KERNEL)
        tree.update({f"boot/vmlinuz-{release}": "" for release in (state.kernel, NEW_KERNEL)})
    write_pci(tree, machine, state, fns, running)
    write_rdma(tree, state, fns, running)
    if "nvidia" in running:
        write_nvidia(tree, state, [fn for fn in fns if bound_driver(fn, state, running) == "nvidia"], arch, running)

    for pattern in state.remove:
        for path in tree.matching(pattern):
            del tree[path]
    tree.update({tree.resolve(path): text for path, text in state.write.items()})
    if not state.final_newlines:
        texts = {path: text for path, text in tree.items() if isinstance(text, str)}
        tree.update({path: text.rstrip("\n") for path, text in texts.items() if path.startswith(("sys/", "proc/"))})
    return tree


def build(machine: Json, dest: str | Path, overrides: Mapping[str, Any] | None = None) -> None:
    """Write the node into dest, which must be new or empty. Raises ValueError for a bad override."""
    state = state_of(machine, overrides or {})
    tree = tree_of(machine, state)
    if os.path.exists(dest) and os.listdir(dest):
        raise ValueError(f"{dest} is not empty")
    os.makedirs(dest, exist_ok=True)
    tree.save(Path(dest))
    for pattern, mode in state.chmod.items():
        for path in tree.matching(pattern):
            os.chmod(f"{dest}/{path}", int(mode, 8))
