"""Which kernel modules run, and what /proc and /sys show of them."""

import hashlib
import zlib
from dataclasses import dataclass, field

from .pci import is_gpu, nic_drivers
from .state import Json, State, version
from .tree import Tree

PEER_API = "ib_register_peer_memory_client"
# Module -> its folder in the kernel tree (empty if it is out of tree), and what it needs.
MODULES = {
    "mlx_compat": ("", ""),
    "ib_core": ("infiniband/core", ""),
    "ib_uverbs": ("infiniband/core", "ib_core"),
    "mlx5_core": ("net/ethernet/mellanox/mlx5/core", ""),
    "mlx5_ib": ("infiniband/hw/mlx5", "mlx5_core ib_core ib_uverbs"),
    "mlx4_core": ("net/ethernet/mellanox/mlx4", ""),
    "mlx4_ib": ("infiniband/hw/mlx4", "mlx4_core ib_core ib_uverbs"),
    "efa": ("infiniband/hw/efa", "ib_core ib_uverbs"),
    "hfi1": ("infiniband/hw/hfi1", "ib_core ib_uverbs"),
    "ice": ("net/ethernet/intel/ice", ""),
    "irdma": ("infiniband/hw/irdma", "ice ib_core ib_uverbs"),
    "bnxt_en": ("net/ethernet/broadcom/bnxt", ""),
    "bnxt_re": ("infiniband/hw/bnxt_re", "bnxt_en ib_core ib_uverbs"),
    "rdma_rxe": ("infiniband/sw/rxe", "ib_core ib_uverbs"),
    "siw": ("infiniband/sw/siw", "ib_core"),
    "amdgpu": ("gpu/drm/amd/amdgpu", ""),
    "nouveau": ("gpu/drm/nouveau", ""),
    "vfio_pci": ("vfio/pci", ""),
    "nvidia": ("", ""),
    "nvidia_uvm": ("", "nvidia"),
    "nvidia_peermem": ("", "nvidia"),
    "nv_peer_mem": ("", "nvidia"),
    "efa_nv_peermem": ("", "nvidia"),
    "gdrdrv": ("", "nvidia"),
}
OFED_MODULES = ("mlx_compat", "ib_core", "ib_uverbs", "mlx5_core", "mlx5_ib")
NVIDIA_MODULES = ("nvidia", "nvidia_uvm", "nvidia_peermem")
PEER_CLIENTS = ("nvidia_peermem", "nv_peer_mem")
PARAMETERS = {
    "ib_core": {"netns_mode": "Y", "recv_queue_size": "512", "send_queue_size": "128"},
    "mlx5_core": {"debug_mask": "0", "prof_sel": "2"},
    "nvidia_peermem": {"peerdirect_support": "0"},
    "gdrdrv": {"dbg_enabled": "0", "info_enabled": "0"},
}


@dataclass
class Module:
    name: str
    path: str
    needs: list[str]
    version: str = ""
    license: str = "Dual BSD/GPL"
    exports: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)

    @property
    def srcversion(self) -> str:
        return hashlib.sha1(repr(self).encode()).hexdigest()[:23].upper()

    @property
    def in_tree(self) -> bool:
        return self.path.startswith("kernel/")


def describe(name: str, state: State, on_disk: bool) -> Module:
    """A module as it runs, or as its file describes it."""
    folder, needs = MODULES[name]
    ofed = name in OFED_MODULES and state.stack != "inbox"
    if state.stack == "mixed" and not on_disk:
        ofed = name in ("mlx_compat", "mlx5_core")
    file = name.replace("_", "-") if name in (*NVIDIA_MODULES, "vfio_pci") else name
    folder = f"kernel/drivers/{folder}" if folder and not ofed else "updates/dkms"
    module = Module(name, f"{folder}/{file}.ko", needs.split())
    module.version = {"gdrdrv": "2.5", "nv_peer_mem": "1.3-0", "efa_nv_peermem": "1.2.1"}.get(name, "")
    if name == "efa" and "efa_nv_peermem" in state.modules:
        module.path, module.version = "updates/dkms/efa.ko", "2.13.0g"
    if ofed and name != "mlx_compat":
        module.needs.append("mlx_compat")
        module.version = state.ofed_version if name == "mlx5_core" else ""
    if name in NVIDIA_MODULES:
        flavour = state.disk_driver if on_disk and state.disk_driver != "same" else state.driver
        module.version = state.disk_version if on_disk and state.disk_version else state.driver_version
        module.license = "NVIDIA" if name == "nvidia" and flavour == "proprietary" else "Dual MIT/GPL"

    has_api = state.enabled(state.peer_api) or (on_disk and state.stack == "mixed")
    owner = "ib_core" if state.stack != "inbox" and version(state.ofed_version) < (24, 7) else "ib_uverbs"
    module.exports = {
        "mlx_compat": ["backport_dependency_symbol"],
        "ib_core": ["ib_register_device"],
        "ib_uverbs": ["ib_umem_get", "ib_umem_dmabuf_get"] if state.dmabuf else ["ib_umem_get"],
        "mlx5_core": ["mlx5_cmd_exec"],
        "mlx4_core": ["mlx4_mr_alloc"],
        "ice": ["ice_add_rdma_qset"],
        "bnxt_en": ["bnxt_register_dev"],
        "nvidia": ["nvidia_p2p_get_pages", "nvidia_p2p_put_pages"],
    }.get(name, [])
    if name == owner and has_api:
        module.exports += [PEER_API, "ib_unregister_peer_memory_client"]
    module.imports = [describe(other, state, on_disk).exports[0] for other in module.needs]
    if name in PEER_CLIENTS:
        build = state.peermem_build if name == "nvidia_peermem" else "matching"
        if build == "stub" or (build == "matching" and not has_api):
            module.needs, module.imports = [], []
        else:
            module.needs.append(owner)
            module.imports.append(PEER_API)
    return module


def module_states(state: State, fns: list[Json]) -> dict[str, str]:
    """Name -> loaded, installed, absent or builtin."""
    if strays := set(state.modules) - set(MODULES):
        raise ValueError(f"no such module: {sorted(strays)}")
    wanted = {name for fn in fns if "rdma" in fn for name in nic_drivers(fn)[1:]}
    wanted |= {"no": set(), "rxe": {"rdma_rxe"}, "siw": {"siw"}}[state.soft_rdma]
    if wanted:
        wanted |= {"ib_core", "ib_uverbs"} if state.stack == "inbox" else {"ib_core", "ib_uverbs", "mlx_compat"}
    states = {name: "installed" if folder else "absent" for name, (folder, _) in MODULES.items()}
    if state.stack != "inbox":
        states["mlx_compat"] = "installed"
    vendors = {fn["id"][:4] for fn in fns if is_gpu(fn)}
    if "1002" in vendors:
        wanted.add("amdgpu")
    else:
        states |= dict.fromkeys([*NVIDIA_MODULES, "gdrdrv"], "installed")
    if "10de" in vendors and state.driver != "none":
        other = state.driver in ("nouveau", "vfio-pci")
        wanted |= {state.driver.replace("-", "_")} if other else {*NVIDIA_MODULES, "gdrdrv"}
    states |= dict.fromkeys(wanted, "loaded") | state.modules
    for name in MODULES:
        module = describe(name, state, on_disk=False)
        loadable = all(states[other] in ("loaded", "builtin") for other in module.needs)
        if name in PEER_CLIENTS:
            loadable &= PEER_API in module.imports and state.enabled(state.peer_api)
            loadable &= name == "nv_peer_mem" or state.peermem_build == "matching"
        if states[name] == "loaded" and not loadable:
            states[name] = "installed"
    return states


def write_running_modules(tree: Tree, state: State, states: dict[str, str]) -> None:
    running = [describe(name, state, on_disk=False) for name in MODULES if states[name] in ("loaded", "builtin")]
    closed = any(module.license == "NVIDIA" for module in running)
    symbols = [f"T {name}" for name in ("_stext", "dma_buf_export", "dma_buf_get", "pin_user_pages_fast", "_etext")]
    lines = []
    for module in running:
        name, path, loaded = module.name, f"sys/module/{module.name}", states[module.name] == "loaded"
        own = [f"t {name}_init", *(f"T {symbol}" for symbol in module.exports)]
        own += [f"r __ksymtab_{symbol}" for symbol in module.exports]
        importers = {"ib_uverbs": "ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR"}
        importers |= {driver: f"{driver}_reg_user_mr_dmabuf" for driver in ("mlx5_ib", "efa")}
        if state.dmabuf and name in importers:
            own.append(f"t {importers[name]}")
        symbols += [f"{line}\t[{name}]" if loaded else line for line in own]
        tree.attrs(f"{path}/parameters", **PARAMETERS.get(name, {}))
        if not loaded:
            continue
        holders = [other.name for other in running if name in other.needs]
        taint = "" if module.in_tree else "POE" if closed and "nvidia" in (name, *module.needs) else "OE"
        size = 4096 * (4 + zlib.crc32(name.encode()) % 500)
        tree.update({path: None, f"{path}/holders": None})
        tree.attrs(path, initstate="live", taint=taint, srcversion=module.srcversion, coresize=size)
        if module.version:
            tree.attrs(path, version=module.version)
        if state.refcounts:
            tree.attrs(path, refcnt=len(holders))
        for holder in holders:
            tree.link(f"{path}/holders/{holder}", f"sys/module/{holder}")
        use = f"{len(holders)} {''.join(f'{holder},' for holder in holders) or '-'}" if state.refcounts else "- -"
        lines.append(f"{name} {size} {use} Live 0x0000000000000000{f' ({taint})' if taint else ''}\n")
        if name in PEER_CLIENTS and state.enabled(state.memory_peers):
            tree.attrs("sys/kernel/mm/memory_peers/nv_mem", version=module.version, num_alloc_mrs=0, num_dealloc_mrs=0)
    tree.update({"sys/module": None, "sys/kernel/mm": None})
    tree["proc/modules"] = "".join(reversed(lines))
    tree["proc/kallsyms"] = "".join(f"{0:016x} {line}\n" for line in symbols)
