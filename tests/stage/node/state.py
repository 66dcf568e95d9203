"""The keys that say how a node differs from a healthy one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, get_origin


Json = dict[str, Any]
Switch = Literal["auto", "yes", "no"]
NEW_KERNEL = "6.14.0-37-generic"


@dataclass
class State:
    """The keys described in __init__.py."""

    hostname: str = "node01"
    kernel: str = "5.15.0-119-generic"
    cmdline: str = ""
    vm: Literal["no", "kvm", "vmware", "hyperv", "aws"] = "no"
    iommu: Literal["passthrough", "translating", "off"] = "passthrough"
    acs: dict[str, str] = field(default_factory=dict)
    link: dict[str, str] = field(default_factory=dict)
    share_group: dict[str, str] = field(default_factory=dict)
    config_bytes: int = 4096
    unplug: list[str] = field(default_factory=list)
    domain: str = "0000"
    gpu: str = "NVIDIA H100 80GB HBM3"
    gpu_id: str = ""
    bar1_mib: int = 65536
    driver: Literal["open", "proprietary", "none", "nouveau", "vfio-pci"] = "open"
    driver_version: str = "570.124.06"
    disk_driver: Literal["same", "open", "proprietary", "none", "other-kernel"] = "same"
    disk_version: str = ""
    new_kernel: Literal["none", "with-driver", "without-driver"] = "none"
    params: dict[str, str] = field(default_factory=dict)
    stack: Literal["ofed", "inbox", "mixed"] = "ofed"
    ofed_version: str = "24.10-1.1.4"
    peer_api: Switch = "auto"
    dmabuf: bool = True
    nic_id: str = ""
    soft_rdma: Literal["no", "rxe", "siw"] = "no"
    ports: dict[str, Literal["active", "init", "down", "disabled"]] = field(default_factory=dict)
    link_layer: dict[str, Literal["InfiniBand", "Ethernet"]] = field(default_factory=dict)
    gids: dict[str, Literal["ipv4", "link-local", "none"]] = field(default_factory=dict)
    mtu: dict[str, str] = field(default_factory=dict)
    counters: bool = False
    modules: dict[str, Literal["loaded", "installed", "absent", "builtin"]] = field(default_factory=dict)
    peermem_build: Literal["matching", "stub", "foreign"] = "matching"
    memory_peers: Switch = "auto"
    gdrdrv_node: Literal["ok", "missing", "stale"] = "ok"
    refcounts: bool = True
    kmsg: list[str] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)
    write: dict[str, str] = field(default_factory=dict)
    chmod: dict[str, str] = field(default_factory=dict)
    final_newlines: bool = True

    def update(self, overrides: Mapping[str, Any]) -> None:
        for key, value in overrides.items():
            if not conforms(value, State.__annotations__.get(key)):
                raise ValueError(f"unknown key or bad value: {key} = {value!r}")
            setattr(self, key, getattr(self, key) | value if isinstance(value, dict) else value)

    def enabled(self, switch: Switch) -> bool:
        return self.stack == "ofed" if switch == "auto" else switch == "yes"


def conforms(value: Any, kind: Any) -> bool:
    origin, args = get_origin(kind), get_args(kind)
    if origin is Literal:
        return value in args
    if origin is dict:
        return isinstance(value, dict) and all(conforms(v, args[1]) for v in value.values())
    return type(value) is (origin or kind)


def pick(table: Mapping[str, str], name: str, default: str) -> str:
    return table.get(name, table.get("all", default))


def version(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", text))
