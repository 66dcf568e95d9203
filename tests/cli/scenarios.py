"""Nodes, each with the answer that it must get: verdict, root cause, and every other warning or failure."""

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
    advises: str = ""
    never: str = "^$"
    consumers: dict = field(default_factory=dict)
    subjects: tuple = ()


S = Scenario
DGX, XE = "dgx-a100", "xe9680-h100"

FROM_FILES = [
    *(
        S(name, "likely-ready", machine=name)
        for name in ("one-switch", DGX, XE, "aws-p4d", "aws-p5", "azure-ndv5", "oci-gb200")
    ),
    S("root-ports-only", "likely-ready +topology-far", machine="asus-esc8000a", consumers={"nccl": "no", "ucx": "yes"}),
    S("amd", "unknown gpu-vendor-unsupported", machine="mi300x"),
    S("ubuntu-without-ofed", "likely-ready", UBUNTU_API, machine=DGX),
    S("inbox", "likely-ready", INBOX),
    S(
        "built-in",
        "likely-ready",
        INBOX | {"modules": dict.fromkeys(["ib_core", "ib_uverbs", "mlx5_core", "mlx5_ib"], "builtin")},
    ),
    S("no-newlines", "likely-ready", {"final_newlines": False, "refcounts": False, "domain": "10000"}),
    S("soft-roce-beside", "likely-ready", INBOX | {"soft_rdma": "rxe"}),
    S("soft-roce-alone", "not-ready nic-unsupported", INBOX | {"soft_rdma": "rxe", "unplug": ["nics"]}),
    S("soft-roce-hides-nothing", "not-ready port-down", INBOX | {"soft_rdma": "rxe", "ports": {"mlx5_0": "down"}}),
    S("no-proc", "unknown not-observed", {"remove": ["proc", "dev", "lib", "sys/module"]}),
    S("bus-without-ids", "unknown not-observed", {"unplug": ["nics"], "remove": ["sys/class", "sys/devices/*/vendor"]}),
    S("no-sys", "unknown not-observed", {"remove": ["sys"]}),
    S(
        "malformed-files",
        "likely-ready",
        {"write": dict.fromkeys(["proc/modules", "proc/driver/nvidia/version", "proc/kallsyms"], "\x01?")},
    ),
    S("no-gpu", "not-ready no-gpu", {"unplug": ["gpus"]}, machine=XE),
    S(
        "gpu-short",
        "not-ready device-count-low",
        {"unplug": ["0000:87:00.0"]},
        machine=DGX,
        args=("--expect-gpus", "8"),
    ),
    S(
        "nic-short",
        "not-ready device-count-low",
        {"ports": {"mlx5_9": "down"}},
        machine=DGX,
        args=("--expect-nics", "10"),
    ),
    S("nouveau", "not-ready driver-not-loaded", {"driver": "nouveau"}, advises="blacklist nouveau"),
    S(
        "new-kernel",
        "not-ready driver-not-built",
        {"driver": "none", "disk_driver": "other-kernel"} | RHEL,
        advises="dnf install kernel-devel",
    ),
    S("flavour-changes", "likely-ready +driver-disk-mismatch", {"disk_driver": "proprietary"}),
    S("geforce", "not-ready gpu-unsupported", GEFORCE),
    S("small-bar1", "likely-ready +bar1-small", {"bar1_mib": 256}),
    S("no-nic", "not-ready no-rdma-nic", {"unplug": ["nics"]}),
    S(
        "no-mlx5-ib",
        "not-ready nic-driver-not-loaded",
        {"modules": {"mlx5_ib": "installed"}},
        advises="modprobe mlx5_ib",
    ),
    S("closed-node", "not-ready uverbs-node-denied", {"chmod": {"dev/infiniband/*": "0600"}}, args=USER),
    S("omni-path", "not-ready nic-unsupported", INBOX | {"nic_id": "8086:24f0"}),
    S(
        "mlx4-inbox",
        "not-ready peermem-api-missing +dmabuf-nic-unsupported",
        INBOX | {"nic_id": "15b3:1007"},
        advises="4.9",
    ),
    S("mixed", "likely-ready +rdma-stack-mixed", {"stack": "mixed"}),
    S("no-subnet-manager", "not-ready port-down", {"ports": {"all": "init"}}, advises="opensm"),
    S("spare-down", "likely-ready", {"ports": {"mlx5_8": "down", "mlx5_0": "down"}}, machine=DGX),
    S(
        "rail-down",
        "likely-ready +port-down +topology-far",
        {"ports": {"mlx5_3": "down"}},
        machine=XE,
        consumers={"nccl": "partly"},
    ),
    S("no-gid", "not-ready roce-gid-missing", ROCE | {"gids": {"all": "none"}}),
    S(
        "old-ofed",
        "not-ready peermem-not-installed +dmabuf-kernel-unsupported",
        OLD_OFED | {"modules": {"nvidia_peermem": "absent"}},
        advises="OFED to 5.5",
    ),
    S(
        "closed-driver-inbox",
        "not-ready driver-proprietary +peermem-api-missing",
        INBOX | PROPRIETARY | RHEL,
        advises="dnf install nvidia-open",
    ),
    S("volta-inbox", "not-ready peermem-api-missing +driver-proprietary", INBOX | V100, never="open"),
    S("stub", "not-ready peermem-needs-rebuild +driver-proprietary", PROPRIETARY | {"peermem_build": "stub"}),
    S("stale", "not-ready peermem-needs-rebuild +driver-proprietary", PROPRIETARY | {"peermem_build": "foreign"}),
    S(
        "blacklisted",
        "not-ready peermem-not-loaded +driver-proprietary",
        PROPRIETARY | NO_PEERMEM | {"write": {"etc/modprobe.d/x.conf": "blacklist nvidia-peermem\n"}},
        advises="blacklists",
    ),
    S("legacy", "likely-ready +peermem-legacy", {"modules": {"nvidia_peermem": "absent", "nv_peer_mem": "loaded"}}),
    S(
        "efa-closed-driver",
        "not-ready driver-proprietary +peermem-not-installed",
        PROPRIETARY,
        machine="aws-p5",
        never="nvidia.peermem",
    ),
    S("acs", "likely-ready +acs-redirect", ACS, machine=DGX),
    S("acs-above-the-switch", "likely-ready", {"acs": {"0000:15:01.0": "001d"}}),
    S("acs-validates-only", "likely-ready", {"acs": {"all": "0001"}}),
    S("acs-on-grace", "likely-ready", ACS, machine="oci-gb200"),
    S("narrow-gpu", "likely-ready +link-degraded", {"link": {"0000:18:00.0": "32x8"}}),
    S("idle-gpu", "likely-ready", {"link": {"0000:18:00.0": "2.5x16"}}),
    S("slow-nic", "likely-ready +link-degraded", {"link": {"0000:19:00.0": "8x16"}}),
    S("narrow-uplink", "likely-ready", {"link": {"0000:16:00.0": "32x4"}}),
    *(S(f"gdrdrv-{kind}", f"likely-ready +gdrdrv-node-{kind}", {"gdrdrv_node": kind}) for kind in ("missing", "stale")),
    S(
        "gdrcopy-required",
        "not-ready gdrdrv-not-loaded",
        {"modules": {"gdrdrv": "absent"}},
        args=("--require", "gdrcopy"),
    ),
    S("peermem-required", "not-ready peermem-not-loaded", NO_PEERMEM, args=("--require", "peermem")),
    S("dmabuf-required", "not-ready driver-proprietary", PROPRIETARY, args=("--require", "dmabuf")),
    S("ibgda-required", "not-ready ibgda-not-enabled", args=("--require", "ibgda")),
    S("nccl-required-on-efa", "unknown not-observed", machine="aws-p5", args=("--require", "nccl")),
    S(
        "ucx-conf",
        "not-ready env-disables-gdr",
        {"write": {"etc/ucx/ucx.conf": "UCX_TLS = tcp,sm\r\n"}},
        args=("--require", "ucx"),
    ),
    S(
        "nccl-conf-crlf",
        "likely-ready +env-disables-gdr",
        {"write": {"etc/nccl.conf": "# site\r\n\r\nNCCL_NET_GDR_LEVEL=LOC\r\n"}},
    ),
    S("own-environment", "likely-ready", env={"NCCL_IB_DISABLE": "1", "CUDA_VISIBLE_DEVICES": ""}),
    S("escalated", "not-ready acs-redirect", ACS, args=("--fail", "acs-redirect")),
    S("ignored", "unknown no-rdma-nic", {"unplug": ["nics"]}, args=("--ignore", "no-rdma-nic")),
]

AZURE_PAIRS = "".join(
    f'<cpu numaid="{n // 4}"><pci busid="ffff:ff:{n + 1:02x}.0"><pci busid="{gpu:04x}:00:00.0"/><pci busid="{0x101 + n:04x}:00:00.0"/></pci></cpu>'
    for n, gpu in enumerate((1, 2, 3, 8, 9, 10, 11, 12))
)

LIVE = [
    *(
        S(name, "ready", machine=name, consumers={"nccl": "yes", "ucx": "yes"})
        for name in ("one-switch", DGX, XE, "oci-gb200")
    ),
    *(S(name, "likely-ready", machine=name, consumers={"nccl": "unknown"}) for name in ("aws-p4d", "aws-p5")),
    S("roce-link-local", "ready", ROCE | {"gids": {"all": "link-local"}}),
    S("dmabuf-only", "ready", INBOX),
    S(
        "ubuntu-without-ofed",
        "ready",
        UBUNTU_API,
        faults("cuMemGetHandleForAddressRange+ibv_reg_dmabuf_mr=missing"),
        DGX,
    ),
    S("ordinary-user", "ready", stage=(*USER, "--without", "libnvidia-ml"), machine=DGX),
    S("needs-flush", "ready", stage=faults("attribute118=0", "transfer=delay:100")),
    S(
        "pod-errno-93",
        "not-ready peermem-not-loaded +dmabuf-kernel-unsupported",
        OLD_OFED | {"modules": {"nvidia_peermem": "absent"}, "remove": ["lib"], "write": {"proc/kallsyms": ""}},
        faults("ibv_reg_dmabuf_mr=93"),
        XE,
        env={"MLX5_SCATTER_TO_CQE": "0", "KUBERNETES_SERVICE_HOST": "192.0.2.77"},
        advises="on the host.*OFED",
    ),
    S("geforce", "not-ready gpu-unsupported +topology-far", GEFORCE, machine="asus-esc8000a", never="modprobe"),
    S("geforce-that-works", "ready", GEFORCE, faults("attribute116=1")),
    S(
        "forgot-peermem",
        "not-ready peermem-not-loaded +driver-proprietary",
        PROPRIETARY | NO_PEERMEM,
        machine=DGX,
        advises="modprobe nvidia-peermem.*nvidia-open",
    ),
    S("vgpu", "not-ready vgpu-rdma-off", VGPU),
    S("vgpu-enabled", "ready", VGPU, faults("attribute116=1")),
    S("gdrdrv-closed", "ready +gdrdrv-node-denied", {"chmod": {"dev/gdrdrv": "0600"}}, USER),
    S("gdrcopy-required", "not-ready gdrcopy-library-missing", args=("--require", "gdrcopy")),
    S(
        "one-rail",
        "ready",
        CONTAINER | {"remove": ["lib", "dev/nvidia[013-7]", "dev/infiniband/uverbs[0-24-9]"]},
        machine=DGX,
    ),
    S("no-nic-given", "not-ready uverbs-node-missing", CONTAINER | {"remove": ["dev/infiniband"]}, advises="--device"),
    S("no-gpu-given", "not-ready gpu-hidden", CONTAINER | {"remove": ["dev/nvidia*"]}),
    S(
        "no-nic-given-node-scope",
        "unknown uverbs-node-missing",
        CONTAINER | {"remove": ["dev/infiniband"]},
        args=("--scope", "node"),
    ),
    S("no-libcuda", "not-ready cuda-library-missing", stage=("--without", "libcuda")),
    S("no-libcuda-passive", "not-ready cuda-library-missing", stage=("--without", "libcuda"), args=("--passive",)),
    S("stub", "not-ready cuda-library-stub", stage=faults("cuInit=34")),
    S("upgraded", "not-ready cuda-driver-mismatch", stage=("--library", "libcuda=580.82.07"), advises="reboot"),
    S("fabric-manager", "not-ready fabric-manager-not-ready", stage=faults("cuInit=802"), machine=DGX),
    S("cuda-999", "not-ready cuda-init-failed", stage=faults("cuInit=999")),
    S("ecc", "not-ready gpu-error", stage=faults("context=214,gpu=5"), machine=DGX, subjects=("0000:90:00.0",)),
    S("hidden", "not-ready gpu-hidden", env={"CUDA_VISIBLE_DEVICES": "-1"}),
    S(
        "others-gpu",
        "ready",
        stage=faults("transfer=corrupt,gpu=0"),
        machine=DGX,
        env={"CUDA_VISIBLE_DEVICES": "5,2,9,0"},
    ),
    S("busy", "unknown gpu-busy", stage=faults("processes=2", "context=crash")),
    S("busy-allowed", "ready", stage=faults("processes=2"), args=("--allow-busy",)),
    S("memory-full", "unknown gpu-busy", stage=faults("cuMemAlloc=2")),
    S("mig-without-instance", "unknown not-observed", stage=faults("mig=1", "cuInit=100")),
    S(
        "mig-unknown-instance",
        "unknown not-observed",
        env={"CUDA_VISIBLE_DEVICES": "MIG-00000001-0000-0000-0000-000000000000"},
    ),
    S("driver-left-unloaded", "not-ready driver-not-loaded", {"driver": "none"}, faults("cuInit+nvmlInit=crash")),
    S(
        "passive-calls-nothing",
        "likely-ready",
        stage=faults("cuInit+nvmlInit+ibv_get_device_list=crash"),
        args=("--passive",),
    ),
    S(
        "no-libibverbs",
        "not-ready verbs-library-missing",
        RHEL,
        ("--without", "libibverbs"),
        advises="dnf install libibverbs",
    ),
    S("no-provider", "not-ready verbs-provider-missing", stage=("--without", "providers")),
    S(
        "closed-to-the-user",
        "not-ready uverbs-node-denied",
        {"chmod": {"dev/infiniband/*": "0600"}},
        args=("--user", "nobody"),
    ),
    S("cgroup", "not-ready uverbs-node-denied", stage=faults("ibv_open_device=1"), advises="Grant the device"),
    S("unknown-nic", "not-ready device-missing", args=("--nic", "ib0,mlx5_7"), subjects=("mlx5_7",)),
    S("memlock-8-mib", "ready +memlock-low", stage=(*USER, "--memlock", "8388608")),
    S("memlock-64-kib", "not-ready memlock-low", stage=(*USER, "--memlock", "65536")),
    S("memlock-root", "ready", stage=("--memlock", "0")),
    S("memlock-node-scope", "unknown memlock-low", stage=(*USER, "--memlock", "0"), args=("--scope", "node")),
    S("port-down", "not-ready port-down", {"ports": {"all": "down"}}, consumers={"nccl": "no"}),
    S("host-fails-too", "unknown host-loopback-failed +acs-redirect", ACS, faults("transfer=status:12/0x81")),
    S("nothing-registers", "unknown host-loopback-failed", stage=faults("ibv_reg_mr+ibv_reg_dmabuf_mr=5")),
    S(
        "old-library",
        "not-ready dmabuf-library-too-old +peermem-api-missing",
        INBOX,
        faults("ibv_reg_dmabuf_mr=missing"),
    ),
    S(
        "old-image-node-scope",
        "unknown dmabuf-library-too-old",
        INBOX | CONTAINER,
        faults("ibv_reg_dmabuf_mr=missing"),
        args=("--scope", "node"),
    ),
    S("errno-95", "not-ready dmabuf-nic-unsupported +peermem-api-missing", INBOX, faults("ibv_reg_dmabuf_mr=95")),
    S(
        "errno-524",
        "not-ready topology-refused",
        {"driver_version": "580.82.07", "params": {"GrdmaPciTopoCheckOverride": "2"}},
        advises="Remove that option",
    ),
    S("bar1-full", "not-ready bar1-exhausted", {"bar1_mib": 256}, faults("bar1-used=268435456")),
    S(
        "export-breaks",
        "not-ready dmabuf-export-unsupported",
        stage=faults("cuMemGetHandleForAddressRange=999"),
        advises="NCCL_DMABUF_ENABLE=0",
    ),
    S(
        "dmabuf-breaks",
        "not-ready registration-failed",
        stage=faults("ibv_reg_dmabuf_mr=5,route=dmabuf"),
        advises="NCCL_DMABUF_ENABLE=0",
    ),
    S(
        "dmabuf-breaks-unused",
        "ready +registration-failed",
        stage=faults("ibv_reg_dmabuf_mr=5,route=dmabuf"),
        env={"NCCL_DMABUF_ENABLE": "0"},
    ),
    S("peermem-breaks", "ready +registration-failed", stage=faults("ibv_reg_mr=5,route=peermem")),
    S("one-bit", "not-ready data-corrupt", stage=faults("transfer=corrupt,route=gpu")),
    S("host-bit", "not-ready data-corrupt", stage=faults("transfer=corrupt")),
    *(
        S(f"lost-{way}", "not-ready data-corrupt", stage=faults(f"transfer=lost,route=peermem,direction={way}"))
        for way in ("to-gpu", "from-gpu")
    ),
    S(
        "corrupt-ignored",
        "unknown data-corrupt",
        stage=faults("transfer=corrupt,route=gpu"),
        args=("--ignore", "data-corrupt"),
    ),
    S("acs-harmless", "ready +acs-redirect +iommu-translating", ACS | {"iommu": "translating"}),
    S(
        "acs-one-port",
        "not-ready acs-redirect",
        {"acs": {"0000:4a:02.0": "001d"}},
        faults("transfer=unreachable,route=gpu,nic=mlx5_4"),
        XE,
        advises="setpci -s 0000:4a:02.0",
        subjects=("0000:4c:00.0", "mlx5_4", "0000:4a:02.0"),
    ),
    S("acs-stall", "not-ready acs-redirect", ACS | INBOX, faults("transfer=stall,route=gpu")),
    S("acs-in-a-vm", "not-ready acs-redirect", ACS | {"vm": "kvm", "iommu": "off"}, UNREACHABLE, never="setpci"),
    S("iommu", "not-ready iommu-translating", {"iommu": "translating"} | RHEL, UNREACHABLE, advises="grubby.*iommu=pt"),
    S(
        "grace-transfer",
        "not-ready transfer-failed",
        stage=UNREACHABLE,
        machine="oci-gb200",
        never="iommu=|passthrough",
    ),
    S(
        "far-pair-fails",
        "ready +transfer-failed",
        stage=faults("transfer=unreachable,gpu=0,nic=mlx5_7"),
        machine=DGX,
        args=("--all-pairs",),
    ),
    S("vmm", "ready +vmm-registration-failed", PROPRIETARY, faults("ibv_reg_mr=14,memory=vmm")),
    S("slow-gpu", "ready +bandwidth-low", stage=faults("transfer=cap:1,route=gpu"), args=("--bandwidth",)),
    S(
        "nccl-level",
        "ready +topology-far",
        machine="asus-esc8000a",
        env={"NCCL_NET_GDR_LEVEL": "PHB"},
        consumers={"nccl": "yes"},
    ),
    S("nccl-folds-switches", "ready +env-disables-gdr", machine=DGX, env={"NCCL_NET_GDR_LEVEL": "PIX"}),
    S(
        "nccl-storage-nic",
        "ready +env-disables-gdr",
        machine=DGX,
        env={"NCCL_IB_HCA": "=mlx5_8:1"},
        consumers={"nccl": "no"},
    ),
    S(
        "nccl-old",
        "ready +nccl-misses-peermem",
        PROPRIETARY | {"memory_peers": "no"},
        ("--library", "libnccl=2.21.5", "--unnumbered", "libnccl"),
        consumers={"nccl": "no"},
    ),
    S(
        "nccl-old-on-grace",
        "ready",
        stage=("--library", "libnccl=2.25.1"),
        machine="oci-gb200",
        consumers={"nccl": "no"},
    ),
    S("nccl-flat-vm", "ready", machine="azure-ndv5", consumers={"nccl": "no"}),
    S(
        "nccl-topology-file",
        "ready",
        {"write": {"etc/topo.xml": f"<system>{AZURE_PAIRS}</system>"}},
        machine="azure-ndv5",
        env={"NCCL_TOPO_FILE": "/etc/topo.xml"},
        consumers={"nccl": "yes"},
    ),
    S(
        "libfabric-off",
        "likely-ready +env-disables-gdr",
        machine="aws-p4d",
        env={"FI_HMEM_DISABLE_P2P": "1"},
        consumers={"nccl": "no"},
    ),
    S(
        "ibgda",
        "ready",
        {"params": {"RegistryDwords": '"PeerMappingOverride=1;"'}},
        args=("--require", "ibgda"),
        consumers={"ibgda": "yes"},
    ),
]
