from .common import ACS, DGX, PROPRIETARY, S, USER, XE

DATA_DIRECT_ACS = {"all": "001d", "0008:02:05.0": "0019", "0008:02:00.0": "0015", "0008:00:00.0": "001c"}

FROM_FILES = [
    *(
        S(
            f"side-device-override-{value}-in-files-{version}",
            "likely-ready" + warning,
            {"driver_version": version, "params": {"GrdmaPciTopoCheckOverride": value}, "acs": DATA_DIRECT_ACS},
            machine="gb300-data-direct",
            args=("--gpu", "0"),
        )
        for version, value, warning in (
            ("575.64.05", "2", ""),
            ("590.48.01", "1", ""),
            ("590.48.01", "2", " +data-direct-blocked"),
            ("595.45.04", "1", " +data-direct-blocked"),
        )
    ),
    S(
        "gdrcopy-required",
        "not-ready gdrdrv-not-loaded",
        {"modules": {"gdrdrv": "absent"}},
        args=("--require", "gdrcopy"),
        advises="systemctl enable --now gdrdrv",
    ),
    S("ibgda-required", "not-ready ibgda-not-enabled", args=("--require", "ibgda"), advises="PeerMappingOverride=1"),
    S(
        "ucx-conf",
        "not-ready env-disables-gdr",
        {"write": {"etc/ucx/ucx.conf": "UCX_TLS = tcp,sm\r\n"}},
        args=("--require", "ucx"),
        advises="/etc/ucx/ucx.conf",
    ),
    S(
        "nccl-conf-crlf",
        "likely-ready +env-disables-gdr",
        {"write": {"etc/nccl.conf": "# site\r\n\r\nNCCL_NET_GDR_LEVEL=LOC\r\n"}},
    ),
    S("own-environment", "likely-ready", env={"NCCL_IB_DISABLE": "1", "CUDA_VISIBLE_DEVICES": ""}),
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
    # The staged NCCL has no plugin for EFA. Without NCCL, the job brings both.
    *(S(name, "ready", machine=name, consumers={"nccl": "no"}) for name in ("aws-p4d", "aws-p5")),
    S("efa-own-nccl", "ready", stage=("--without", "libnccl"), machine="aws-p4d", consumers={"nccl": "unknown"}),
    S(
        "nccl-takes-the-side-device",
        "not-ready data-direct-blocked",
        ACS,
        machine="gb300-data-direct",
        advises="rdma_topo",
        consumers={"nccl": "no", "ucx": "yes"},
    ),
    *(
        S(
            f"side-device-override-{version}",
            answer,
            {"driver_version": version, "params": {"GrdmaPciTopoCheckOverride": "1"}},
            machine="gb300-data-direct",
            args=("--gpu", "0"),
            advises="rdma_topo",
        )
        for version, answer in (("590.48.01", "ready"), ("595.45.04", "not-ready data-direct-blocked"))
    ),
    S("gdrdrv-closed", "ready +gdrdrv-node-denied", {"chmod": {"dev/gdrdrv": "0600"}}, USER),
    S("gdrcopy-required", "not-ready gdrcopy-library-missing", args=("--require", "gdrcopy"), advises="libgdrapi"),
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
        "ready +env-disables-gdr",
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
