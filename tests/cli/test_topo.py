"""The tree, the matrix and the picture."""

import json

import pytest
from harness import execute, need_programs, run

pytestmark = pytest.mark.files


def line_with(text, word):
    return next(line for line in text.splitlines() if word in line)


@pytest.mark.parametrize("machine", ["xe9680-h100", "dgx-a100", "aws-p5", "azure-ndv5", "oci-gb200", "mi300x"])
def test_topology_fits_80_columns(tree, machine):
    text = run("topo", "--sysroot", tree(machine, acs={"all": "001d"})).stdout
    assert max(map(len, text.splitlines())) <= 80 and "GPU3" in text and "*" in text


def test_nics_have_their_names_and_ports(tree):
    text = run("topo", "--sysroot", tree("dgx-a100", ports={"mlx5_2": "down"})).stdout
    assert "rail, InfiniBand 200 Gb/s" in text and "PORT DOWN" in text
    assert "*" in line_with(text, "mlx5_3 (rail)") and "*" not in line_with(text, "mlx5_2 (rail)")


def test_a_coherent_link_and_data_direct(tree):
    plain = tree("oci-gb200")
    assert "coherent link to the CPU" in run("topo", "--sysroot", plain).stdout
    assert "data_direct" not in run("topo", "--json", "--sysroot", plain).stdout

    direct = tree("gb300-data-direct")
    side = json.loads(run("topo", "--json", "--sysroot", direct).stdout)["gpus"][0]["data_direct"]
    assert "Data Direct for GPU0" in line_with(run("topo", "--sysroot", direct).stdout, side["pci"])
    assert side["refused"] == (side["iommu_group"] != side["gpu_iommu_group"])


def test_topo_blames_no_bridge_that_check_does_not(tree):
    for vm, blamed in ("no", True), ("kvm", False):
        root = tree(acs={"all": "001d"}, vm=vm)
        assert ("ACS REDIRECTS" in run("topo", "--sysroot", root).stdout) == blamed
        assert ("Warning: acs-redirect" in run("--sysroot", root).stdout) == blamed


def test_picture_marks_the_pairs_and_the_faults(tree):
    need_programs("dot")
    root = tree("xe9680-h100", acs={"0000:4a:02.0": "001d"}, link={"0000:3c:00.0": "32x8"})
    dot = run("topo", "--format", "dot", "--sysroot", root).stdout
    assert dot.count("dashed") == 8
    assert [line.split('"')[1] for line in dot.splitlines() if "#d62728" in line] == ["0000:4a:02.0", "0000:39:02.0"]
    drawn = execute(["dot", "-Tsvg"], input=dot)
    assert (drawn.returncode, drawn.stderr) == (0, "")
