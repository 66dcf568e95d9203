"""On a staged node whose NICs have slow firmware."""

import json

import node
from measure import ROOT, compare, output

# The verbs that reach the firmware.
CALLS = [
    "ibv_open_device",
    "ibv_alloc_pd",
    "ibv_query_port",
    "ibv_query_pkey",
    "ibv_query_gid",
    "ibv_create_cq",
    "ibv_create_qp",
    "ibv_modify_qp",
    "ibv_reg_mr",
    "ibv_reg_dmabuf_mr",
    "ibv_dereg_mr",
    "ibv_destroy_qp",
    "ibv_destroy_cq",
    "ibv_dealloc_pd",
    "ibv_close_device",
]


def tied_nics(binary, folder):
    """In the Azure layout a GPU ties for four NICs, and a run on that GPU alone tries each."""
    node.build(node.load("azure-ndv5"), folder / "node")
    stage = [ROOT / "tests/stage/stage", folder / "node", "--fault", "+".join(CALLS) + "=delay:20", "--"]

    def inside(options, pairs):
        """Timed on the stage, so that setting it does not count."""
        script = f"start=$EPOCHREALTIME; {binary} --json --gpu 0 {options}; echo $start $EPOCHREALTIME"

        def measure():
            report, times = output([*stage, "bash", "-c", script], text=True).splitlines()
            assert sum(pair["routes"]["dmabuf"]["status"] == "works" for pair in json.loads(report)["pairs"]) == pairs
            start, end = map(float, times.split())
            return end - start

        return measure

    title = "20 ms a verbs call: one GPU with 4 tied NICs / with one NIC"
    compare(title, inside("", pairs=4), inside("--nic mlx5_ib0", pairs=1), "2", 5)
