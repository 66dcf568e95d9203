"""Every driver call is made to fail, hang and crash, and every route to break at each of its steps."""

import json
import re
import uuid
from dataclasses import dataclass, field, replace

import pytest
from harness import ROOT, alarms, faults, finding, outcome
from processes import SKIP_HANGS, SLACK, TIMEOUT, survivors

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Scene:
    """A healthy node on which a call is made."""

    machine: str = "one-switch"
    node: dict = field(default_factory=dict)
    options: tuple = ()
    arguments: tuple = ()
    env: dict = field(default_factory=dict)

    def report(self, staged, *specs):
        mark = str(uuid.uuid4())
        machine = staged(self.machine, *SKIP_HANGS, *self.options, *faults(*specs), **self.node)
        arguments = (*self.arguments, "--timeout", TIMEOUT)
        report = machine.report(*arguments, env=self.env | {"MARK": mark}, timeout=TIMEOUT + SLACK)
        assert survivors(mark) == []
        return report


GPU = "0000:18:00.0"
PLAIN = Scene()
ROCE = Scene(node={"link_layer": {"all": "Ethernet"}})
MIG = Scene(options=faults("mig=1"), env={"CUDA_VISIBLE_DEVICES": f"MIG-{uuid.uuid5(uuid.NAMESPACE_OID, GPU)}"})
NO_UUID = Scene(node={"write": {f"proc/driver/nvidia/gpus/{GPU}/information": "Model: H100\nDevice Minor: 0\n"}})
EFA = Scene(node={"nic_id": "1d0f:efa1", "stack": "inbox", "modules": {"efa_nv_peermem": "loaded"}})
EFA_WITHOUT_WRITE = replace(EFA, options=faults("efa-caps=1"))
DATA_DIRECT = Scene(
    machine="gb300-data-direct",
    node={
        "share_group": {"0008:0f:00.0": "0008:06:00.0"},
        "acs": {"all": "001d", "0008:02:05.0": "0019", "0008:02:00.0": "0015", "0008:00:00.0": "001c"},
    },
    arguments=("--gpu", "0", "--nic", "mlx5_0"),
)

READY = ("ready", None)
UNPROVEN = ("likely-ready", None)
NO_CONTROL = ("unknown", "host-loopback-failed")
CORRUPT = ("not-ready", "data-corrupt")


@dataclass(frozen=True)
class Expected:
    """What follows when a call returns an error that has no special meaning."""

    outcome: tuple
    scene: Scene = PLAIN
    warning: str | None = None


VMM_CALLS = "cuMemGetAllocationGranularity cuMemCreate cuMemAddressReserve cuMemMap cuMemSetAccess"
# These come after the proof, which must survive even a hang or a crash in them.
LATE_CALLS = (
    "cuMemFree cuMemUnmap cuMemAddressFree cuMemRelease cuDevicePrimaryCtxRelease ibv_dealloc_pd ibv_close_device"
)
NVML_CALLS = """nvmlInit nvmlDeviceGetHandleByPciBusId nvmlDeviceGetComputeRunningProcesses nvmlDeviceGetMemoryInfo
    nvmlDeviceGetBAR1MemoryInfo nvmlDeviceGetMigMode nvmlDeviceGetVirtualizationMode nvmlDeviceGetVbiosVersion
    nvmlDeviceGetFieldValues"""
CALL_GROUPS = {
    "cuInit cuDeviceGet cuDevicePrimaryCtxRetain cuCtxSetCurrent": Expected(("not-ready", "cuda-init-failed")),
    "cuDeviceGetByPCIBusId": Expected(("not-ready", "cuda-init-failed"), NO_UUID),
    "cuMemAlloc cuMemcpyHtoD cuMemcpyDtoH cuCtxSynchronize": Expected(("not-ready", "gpu-error")),
    "cuDriverGetVersion cuDeviceGetAttribute cuPointerSetAttribute": Expected(READY),
    "cuFlushGPUDirectRDMAWrites": Expected(READY, Scene(options=faults("attribute118=0"))),
    "cuGetErrorName": Expected(READY, Scene(options=faults("cuPointerSetAttribute=801"))),
    "cuMemGetHandleForAddressRange": Expected(("not-ready", "dmabuf-export-unsupported")),
    VMM_CALLS: Expected(READY, warning="vmm-registration-failed"),
    LATE_CALLS: Expected(READY),
    NVML_CALLS: Expected(READY),
    "nvmlDeviceGetHandleByUUID nvmlDeviceGetDeviceHandleFromMigDeviceHandle nvmlDeviceGetPciInfo": Expected(
        ("unknown", "not-observed"), MIG
    ),
    "ncclGetVersion": Expected(READY, Scene(options=("--unnumbered", "libnccl"))),
    """ibv_get_device_list ibv_open_device ibv_alloc_pd ibv_query_port ibv_reg_mr ibv_create_cq ibv_create_qp
    ibv_modify_qp ibv_post_send ibv_poll_cq""": Expected(
        NO_CONTROL
    ),
    "ibv_reg_mr_iova2": Expected(READY, Scene(arguments=("--bandwidth",))),
    "ibv_query_gid": Expected(NO_CONTROL, ROCE),
    "ibv_query_pkey ibv_dereg_mr ibv_destroy_qp ibv_destroy_cq ibv_free_device_list": Expected(READY),
    "ibv_reg_dmabuf_mr": Expected(("not-ready", "registration-failed")),
    "efadv_query_device efadv_create_qp_ex ibv_qp_to_qp_ex ibv_create_ah ibv_wr_complete": Expected(UNPROVEN, EFA),
    "ibv_destroy_ah": Expected(READY, EFA),
    # Without the path, NCCL does not find the side device either.
    "mlx5dv_get_data_direct_sysfs_path": Expected(READY, DATA_DIRECT),
    "mlx5dv_reg_dmabuf_mr": Expected(("not-ready", "data-direct-blocked"), DATA_DIRECT),
}
CALLS = {call: expected for group, expected in CALL_GROUPS.items() for call in group.split()}
CANNOT_REPORT_FAILURE = {"ibv_free_device_list", "cuGetErrorName"}
# They serve --prove, whose own tests break them.
LIBRARY_CALLS = re.compile(r"nccl(?!GetVersion$)")


def routes_of(report):
    (pair,) = (pair for pair in report["pairs"] if pair["selected"])
    return {name: route["status"] for name, route in pair["routes"].items()}


def test_the_sweep_has_every_call_that_the_drivers_make():
    files = [*(ROOT / "src/os/drivers").glob("*pp"), ROOT / "checks/libraries/nccl/live/api.hpp"]
    source = "".join(path.read_text() for path in files)
    quoted = re.findall(r'"((?:(?:cu|nvml|nccl)[A-Z]|ibv_|efadv_|mlx5dv_)\w+?)(?:_v\d)?"', source)
    declared = re.findall(r"GDR_(?:VERB|SYMBOL)\((ibv_\w+)", source)
    assert {call for call in quoted + declared if not LIBRARY_CALLS.match(call)} == set(CALLS)


@pytest.mark.parametrize("call", CALLS)
def test_a_call_that_fails(staged, call):
    expected = CALLS[call]
    report = expected.scene.report(staged, f"{call}=5")
    assert outcome(report) == expected.outcome
    assert alarms(report) - {report["root_cause"]} == {expected.warning} - {None}
    assert call in json.dumps([report["failed_calls"], report["findings"]]) or call in CANNOT_REPORT_FAILURE


@pytest.mark.same_paths
@pytest.mark.parametrize("effect, code", [("hang", "probe-timeout"), ("crash", "probe-crashed")])
@pytest.mark.parametrize("call", CALLS)
def test_a_call_that_never_returns(staged, call, effect, code):
    scene = CALLS[call].scene
    report = scene.report(staged, f"{call}={effect}")
    assert call in finding(report, code)["message"]
    only_informs = call.startswith(("nvml", "nccl")) and scene is not MIG
    assert outcome(report) == (READY if only_informs else ("unknown", code))
    if call in f"{VMM_CALLS} {LATE_CALLS}".split():
        assert routes_of(report) == {"dmabuf": "works", "peermem": "works"}


@pytest.mark.parametrize("call", [call for call in CALLS if call.startswith("cu") and call != "cuGetErrorName"])
def test_a_fatal_gpu_error_counts_in_any_call(staged, call):
    assert outcome(CALLS[call].scene.report(staged, f"{call}=214")) == ("not-ready", "gpu-error")


# Name -> the scene, the route, and the calls that register memory and post work there.
WAYS = {
    "dmabuf": (PLAIN, "dmabuf", "ibv_reg_dmabuf_mr", "ibv_post_send"),
    "peermem": (PLAIN, "peermem", "ibv_reg_mr", "ibv_post_send"),
    "data-direct": (DATA_DIRECT, "data-direct", "mlx5dv_reg_dmabuf_mr", "ibv_post_send"),
    "efa-dmabuf": (EFA, "dmabuf", "ibv_reg_dmabuf_mr", "ibv_wr_complete"),
    "efa-peermem": (EFA, "peermem", "ibv_reg_mr", "ibv_wr_complete"),
    "efa-reading": (EFA_WITHOUT_WRITE, "dmabuf", "ibv_reg_dmabuf_mr", "ibv_wr_complete"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_healthy_route(staged, way):
    scene, route, _, _ = WAYS[way]
    report = scene.report(staged)
    assert (outcome(report), alarms(report), routes_of(report)[route]) == (READY, set(), "works")


@pytest.mark.parametrize("step", ["register", "post", "complete"])
@pytest.mark.parametrize("way", WAYS)
def test_a_route_that_breaks(staged, way, step):
    """NCCL would choose dma-buf or Data Direct and then fail. It can do without peer memory."""
    scene, route, register, post = WAYS[way]
    fault, code = {
        "register": (f"{register}=5", "data-direct-blocked" if route == "data-direct" else "registration-failed"),
        "post": (f"{post}=22", "transfer-failed"),
        "complete": ("transfer=unreachable", "transfer-failed"),
    }[step]
    report = scene.report(staged, f"{fault},route={route}")
    assert outcome(report) == (READY if route == "peermem" else ("not-ready", code))
    assert alarms(report) == {code}
    assert {name for name, status in routes_of(report).items() if status != "works"} == {route}
    assert finding(report, code)["fix"]["steps"]


@pytest.mark.parametrize("limit", ["direction=to-gpu,memory=plain", "direction=from-gpu,memory=plain", "memory=vmm"])
@pytest.mark.parametrize("way", WAYS)
def test_one_wrong_bit(staged, way, limit):
    scene, route, _, _ = WAYS[way]
    assert outcome(scene.report(staged, f"transfer=corrupt,route={route},{limit}")) == CORRUPT


@pytest.mark.parametrize(
    "scene, call, expected",
    [
        (EFA, "efadv_create_qp_ex", UNPROVEN),
        (EFA, "ibv_qp_to_qp_ex", UNPROVEN),
        (DATA_DIRECT, "mlx5dv_get_data_direct_sysfs_path+mlx5dv_reg_dmabuf_mr", READY),
    ],
    ids=["libefa", "libibverbs", "libmlx5"],
)
def test_an_old_library_is_no_fault(staged, scene, call, expected):
    report = scene.report(staged, f"{call}=missing")
    assert (outcome(report), alarms(report)) == (expected, set())


def test_data_direct_across_two_iommu_groups_is_refused(staged):
    report = replace(DATA_DIRECT, node={}).report(staged)
    assert outcome(report) == ("not-ready", "data-direct-blocked")
    assert routes_of(report)["data-direct"] == "fails"
