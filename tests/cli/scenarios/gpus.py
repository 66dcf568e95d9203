from harness import faults

from .common import CONTAINER, DGX, GEFORCE, INBOX, PROPRIETARY, RHEL, S, VGPU, XE

FROM_FILES = [
    S("amd", "unknown gpu-vendor-unsupported", machine="mi300x"),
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
    S(
        "closed-driver-inbox",
        "not-ready driver-proprietary +peermem-api-missing",
        INBOX | PROPRIETARY | RHEL,
        advises="dnf install nvidia-open",
    ),
    S(
        "efa-closed-driver",
        "not-ready driver-proprietary +peermem-not-installed",
        PROPRIETARY,
        machine="aws-p5",
        never="nvidia.peermem",
    ),
    S("dmabuf-required", "not-ready driver-proprietary", PROPRIETARY, args=("--require", "dmabuf")),
]

LIVE = [
    S("geforce", "not-ready gpu-unsupported +topology-far", GEFORCE, machine="asus-esc8000a", never="modprobe"),
    S("vgpu", "not-ready vgpu-rdma-off", VGPU),
    S("no-gpu-given", "not-ready gpu-hidden", CONTAINER | {"remove": ["dev/nvidia*"]}),
    S("no-libcuda", "not-ready cuda-library-missing", stage=("--without", "libcuda")),
    S("no-libcuda-passive", "not-ready cuda-library-missing", stage=("--without", "libcuda"), args=("--passive",)),
    S("stub", "not-ready cuda-library-stub", stage=faults("cuInit=34")),
    S("upgraded", "not-ready cuda-driver-mismatch", stage=("--library", "libcuda=580.82.07"), advises="reboot"),
    S("fabric-manager", "not-ready fabric-manager-not-ready", stage=faults("cuInit=802"), machine=DGX),
    S("cuda-999", "not-ready cuda-init-failed", stage=faults("cuInit=999")),
    S("ecc", "not-ready gpu-error", stage=faults("context=214,gpu=5"), machine=DGX, subjects=("0000:90:00.0",)),
    S("hidden", "not-ready gpu-hidden", env={"CUDA_VISIBLE_DEVICES": "-1"}),
    S("busy", "unknown gpu-busy", stage=faults("processes=2", "context=crash")),
    S("memory-full", "unknown gpu-busy", stage=faults("cuMemAlloc=2")),
    S("driver-left-unloaded", "not-ready driver-not-loaded", {"driver": "none"}, faults("cuInit+nvmlInit=crash")),
    S("unknown-nic", "not-ready device-missing", args=("--nic", "ib0,mlx5_7"), subjects=("mlx5_7",)),
]
