"""What a scenario is, and the pieces of nodes that several subjects use."""

from dataclasses import dataclass, field

from harness import faults

INBOX = {"kernel": "6.8.0-45-generic", "stack": "inbox"}
NO_PEERMEM = {"modules": {"nvidia_peermem": "installed"}}
PROPRIETARY = {"driver": "proprietary"}
CONTAINER = {"write": {".dockerenv": ""}}
ACS = {"acs": {"all": "001d"}}
ROCE = {"link_layer": {"all": "Ethernet"}}
GEFORCE = {"gpu": "NVIDIA GeForce RTX 4090", "gpu_id": "2684"} | PROPRIETARY
V100 = {"gpu": "Tesla V100-PCIE-32GB", "gpu_id": "1db6"} | PROPRIETARY
VGPU = {"vm": "vmware", "iommu": "off", "gpu": "NVIDIA A30-8C", "driver_version": "510.85.02"} | PROPRIETARY
OLD_OFED = {"kernel": "5.14.0-284.el9.x86_64", "ofed_version": "5.4-3.7.5", "dmabuf": False}
UBUNTU_API = {"stack": "inbox", "peer_api": "yes", "dmabuf": False, "driver_version": "470.82.01"} | PROPRIETARY
UNREACHABLE = faults("transfer=unreachable,route=gpu")
USER = ("--user", "65534")
OPERATOR = {"disk_driver": "none", "write": {"run/nvidia/driver/usr/bin/nvidia-smi": ""}}
RHEL = {"write": {"etc/os-release": 'ID="rocky"\r\nID_LIKE="rhel centos"\r\n'}}


@dataclass
class Scenario:
    name: str
    answer: str  # "verdict [root cause] [+other alarm ...]"
    node: dict = field(default_factory=dict)
    stage: tuple = ()
    machine: str = "one-switch"
    args: tuple = ()
    env: dict = field(default_factory=dict)
    advises: str = ""  # a pattern in the root cause's fix; required wherever there is a root cause
    never: str = "^$"  # a pattern that this fix must not have
    consumers: dict = field(default_factory=dict)
    subjects: tuple = ()


S = Scenario
DGX, XE = "dgx-a100", "xe9680-h100"
