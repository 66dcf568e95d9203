"""The layouts and settings on which the real NCCL is asked, and the table of its answers."""

from dataclasses import dataclass, field
from pathlib import Path

TABLE = Path(__file__).with_name("nccl-decisions.tsv")
COLUMNS = ("version", "cpu", "combination", "network", "nics", "collectives", "send_receive", "error", "gid")


@dataclass
class Combination:
    machine: str
    gpu: int = 0
    words: str = ""  # NAME=VALUE is a variable if NAME starts with NCCL, and else a key of the node package
    files: dict = field(default_factory=dict)  # name in /etc -> text

    @property
    def environment(self):
        return dict(word.split("=", 1) for word in self.words.split() if word.upper().startswith("NCCL"))

    @property
    def node_keys(self):
        keys = [word for word in self.words.split() if not word.upper().startswith("NCCL")]
        return keys + [f"write.etc/{name}={text}" for name, text in self.files.items()]

    @property
    def layout(self):
        """The machine, and the keys that are part of its recording."""
        keys = [word for word in self.words.split() if not word.upper().startswith(("NCCL", "PORTS."))]
        return (self.machine, *keys)

    @property
    def name(self):
        files = [f"{name}:{text!r}" if name.endswith(".conf") else name for name, text in self.files.items()]
        return " ".join([self.machine, f"GPU{self.gpu}", *self.words.split(), *files])


def azure_topology():
    """Puts each GPU under one switch with its NIC, as the file in Azure's images does."""
    link = 'link_speed="32.0 GT/s PCIe" link_width="16"'
    chip = 'vendor="0x0000" device="0x0000" subsystem_vendor="0x0000" subsystem_device="0x0000"'
    switches = [
        f'<pci busid="ffff:ff:{place + 1:02x}.0" class="0x060400" {link} {chip}>'
        f'<pci busid="{gpu:04x}:00:00.0" class="0x030200" {link}/>'
        f'<pci busid="{0x101 + place:04x}:00:00.0" class="0x020700" {link}/></pci>'
        for place, gpu in enumerate((1, 2, 3, 8, 9, 10, 11, 12))
    ]
    model = 'arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143"'
    cpus = [f'<cpu numaid="{cpu}" {model}>{"".join(switches[4 * cpu : 4 * cpu + 4])}</cpu>' for cpu in (0, 1)]
    return f'<system version="1">{"".join(cpus)}</system>'


NO_PEERMEM = "modules.nvidia_peermem=installed"
ROCE = "link_layer.all=Ethernet"
LEVELS = "LOC NVL PIX PXB P2C PXN PHB SYS 0 1 2 3 4 9 NODE pix".split()
ON_ONE_SWITCH = [
    "",
    *(f"NCCL_NET_GDR_LEVEL={level}" for level in LEVELS),
    *(f"NCCL_NET_GDR_READ={value}" for value in ("0", "1", "true")),
    *(f"NCCL_IB_DISABLE={value}" for value in ("0", "1", "true", "0x2")),
    *(f"NCCL_NET={name}" for name in ("IB", "ib", "Socket", "Libfabric")),
    *(f"NCCL_IB_HCA={names}" for names in "mlx5 =mlx5 =mlx5_0 mlx5_0:1 mlx5_0:2 ^mlx5_0 ^=mlx5 mlx4 mlx5_*".split()),
    *(f"NCCL_IB_PKEY={index}" for index in ("0", "0x7fff")),
    "NCCL_NET_PLUGIN=none",
    "nccl_ib_disable=1",
    "NCCL_DMABUF_ENABLE=0",
    NO_PEERMEM,
    f"{NO_PEERMEM} NCCL_DMABUF_ENABLE=0",
    f"{NO_PEERMEM} NCCL_DMABUF_ENABLE=yes",
    f"{NO_PEERMEM} dmabuf=false",
    "dmabuf=false",
    "dmabuf=false memory_peers=no",
    "ports.all=down",
    "ports.all=init",
    ROCE,
    f"{ROCE} gids.all=link-local",
    *(f"{ROCE} NCCL_IB_GID_INDEX={index}" for index in ("0", "3", "7", "-1")),
    f"{ROCE} NCCL_IB_ADDR_FAMILY=AF_INET6",
    f"{ROCE} NCCL_IB_ROCE_VERSION_NUM=1",
    "NCCL_IB_GID_INDEX=3",
]
NCCL_CONF = [
    "NCCL_IB_DISABLE=1\n",
    "# NCCL_IB_DISABLE=1\n",
    "export NCCL_IB_DISABLE=1\n",
    "NCCL_IB_DISABLE = 1\n",
    "NCCL_IB_DISABLE=1\r\n",
    "NCCL_IB_DISABLE=0\nNCCL_IB_DISABLE=1\n",
    "NCCL_NET_GDR_LEVEL=LOC\n",
    "NCCL_NET_GDR_LEVEL=LOC\r\n",
    'NCCL_NET_GDR_LEVEL="LOC"\n',
    "NCCL_IB_HCA=mlx5_0\r\n",
]
ON_EVERY_LAYOUT = ["", *(f"NCCL_NET_GDR_LEVEL={level}" for level in ("PIX", "PHB", "SYS"))]
LAYOUTS = {"dgx-a100": (0, 5), "xe9680-h100": (0, 3, 7), "asus-esc8000a": (0, 3), "azure-ndv5": (0,)}
TOPOLOGY = {"nccl-topology.xml": azure_topology()}

COMBINATIONS = [
    *(Combination("one-switch", words=words) for words in ON_ONE_SWITCH),
    *(Combination("one-switch", files={"nccl.conf": text}) for text in NCCL_CONF),
    Combination("one-switch", words="NCCL_IB_DISABLE=0", files={"nccl.conf": "NCCL_IB_DISABLE=1\n"}),
    Combination("one-switch", 0, "NCCL_CONF_FILE=/etc/nccl-job.conf", {"nccl-job.conf": "NCCL_NET=Socket\n"}),
    *(
        Combination(machine, gpu, words)
        for machine, gpus in LAYOUTS.items()
        for gpu in gpus
        for words in ON_EVERY_LAYOUT
    ),
    *(
        Combination("dgx-a100", 0, f"NCCL_IB_HCA=={nic} {level}")
        for nic in ("mlx5_0", "mlx5_2", "mlx5_4", "mlx5_8")
        for level in ("", "NCCL_NET_GDR_LEVEL=PHB", "NCCL_NET_GDR_LEVEL=SYS")
    ),
    *(Combination("dgx-a100", 0, f"ports.mlx5_2=down {more}") for more in ("", "ports.mlx5_3=down")),
    *(Combination("xe9680-h100", 0, f"ports.mlx5_{nic}=down") for nic in range(3)),
    *(Combination("xe9680-h100", 0, f"NCCL_IB_HCA={names}") for names in ("mlx5_1", "=mlx5_1", "^mlx5_0")),
    *(Combination("azure-ndv5", gpu, "NCCL_TOPO_FILE=/etc/nccl-topology.xml", TOPOLOGY) for gpu in (0, 7)),
    Combination("azure-ndv5", 0, "NCCL_TOPO_FILE=/etc/nccl-topology.xml NCCL_IB_HCA=mlx5_ib1", TOPOLOGY),
    Combination("azure-ndv5", 0, "NCCL_TOPO_FILE=/etc/nccl-missing.xml"),
    *(Combination("asus-onboard-nic", 0, words) for words in ON_EVERY_LAYOUT[:3]),
    Combination("one-switch-vfs"),
    Combination("one-switch-broadcom"),
    Combination("one-switch-broadcom", words="NCCL_DMABUF_ENABLE=0"),
]


def write_decisions(rows, path):
    lines = [COLUMNS, *([row[column] or "-" for column in COLUMNS] for row in rows)]
    path.write_text("".join("\t".join(line) + "\n" for line in lines))
