"""Holds the prediction to what the real NCCL decided. tests/gpu/nccl-decisions writes the table."""

import pytest
from libraries.nccl_combinations import COMBINATIONS, read_decisions
from node.__main__ import parse as parse_keys

DECISIONS = read_decisions()
VERSIONS = ("2.28.9", "2.28.3")
BY_NAME = {combination.name: combination for combination in COMBINATIONS}
CPU_MODELS = {"Intel": "Intel(R) Xeon(R)", "other": "AMD EPYC"}
# Here NCCL weighs a near NIC against a far one that it rates as faster, in a search that the prediction does not copy.
LEFT_OPEN = {
    "asus-esc8000a GPU0 NCCL_NET_GDR_LEVEL=PHB",
    "asus-esc8000a GPU3 NCCL_NET_GDR_LEVEL=PHB",
    "asus-onboard-nic GPU0 NCCL_NET_GDR_LEVEL=PHB",
    "azure-ndv5 GPU0 NCCL_NET_GDR_LEVEL=PHB",
    "xe9680-h100 GPU0 ports.mlx5_0=down",
    "xe9680-h100 GPU0 NCCL_IB_HCA=mlx5_1",
    "xe9680-h100 GPU0 NCCL_IB_HCA=^mlx5_0",
}


def real_answer(decision):
    if decision["error"]:
        return "no"
    return decision["collectives"] if decision["collectives"] == decision["send_receive"] else "partly"


def test_the_table_has_every_combination_for_each_version():
    for version in VERSIONS:
        assert [row["combination"] for row in DECISIONS if row["version"] == version] == list(BY_NAME)
    assert "no result" not in {row["error"] for row in DECISIONS}


@pytest.mark.parametrize("decision", DECISIONS, ids=lambda row: f"{row['version']} {row['combination']}")
def test_the_prediction_is_what_nccl_did(staged, decision):
    combination = BY_NAME[decision["combination"]]
    cpu = f"write.proc/cpuinfo=model name : {CPU_MODELS[decision['cpu']]}\nflags : fpu\n"
    library = ("--library", f"libnccl={decision['version']}")
    node = staged(combination.machine, *library, **parse_keys([*combination.node_keys, cpu]))
    predicted = node.report("--gpu", combination.gpu, env=combination.environment)["consumers"]["nccl"]
    expected = "unknown" if combination.name in LEFT_OPEN else real_answer(decision)
    assert predicted["uses_gdr"] == expected, predicted["reason"]
