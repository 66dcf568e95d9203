"""--like on one node; test_rack.py has a fault of each kind."""

import json

import pytest
from harness import CAPTURES, ROOT, alarms, finding, outcome, report_of, run

HALF_CABLED = {"ports": dict.fromkeys(["mlx5_1", "mlx5_3", "mlx5_5", "mlx5_7"], "disabled")}
SLOW_PORT = {"write": {"sys/class/infiniband/mlx5_0/ports/1/rate": "100 Gb/sec (2X HDR)\n"}}


@pytest.fixture
def saved(scratch):
    def save(result):
        (scratch / "good.json").write_text(result.stdout)
        return scratch / "good.json"

    return save


@pytest.mark.parametrize("good_flags", [[], ["--passive"]])
@pytest.mark.parametrize("flags", [[], ["--passive"], ["--all-pairs"]])
def test_a_node_is_like_itself_however_each_run_looked(staged, saved, good_flags, flags):
    node = staged(iommu="translating", modules={"nvidia_peermem": "installed"})
    report = node.report("--like", saved(node.run("--json", *good_flags)), *flags)
    assert (report["root_cause"], alarms(report)) == (None, {"iommu-translating"})


def test_another_version_only_warns(staged, saved):
    report = staged(driver_version="580.65.06").report("--like", saved(staged().run("--json")))
    assert (report["verdict"], alarms(report)) == ("ready", {"differs-from-baseline"})
    assert finding(report, "differs-from-baseline")["evidence"] == [
        {"source": "driver", "value": "580.65.06; the good node has 570.124.06"}
    ]


def test_a_warning_that_does_not_harm_jobs_today_fails_no_node(staged, saved):
    report = staged(new_kernel="without-driver").report("--like", saved(staged().run("--json")))
    assert report["verdict"] == "ready" and "reboot-breaks-gdr" in alarms(report)


def test_the_only_rail_is_slow_and_the_site_may_ignore_that(staged, saved):
    good, slow = saved(staged().run("--json")), staged(**SLOW_PORT)
    assert outcome(slow.report("--like", good)) == ("not-ready", "port-slow")
    assert slow.report("--like", good, "--ignore", "port-slow")["verdict"] == "ready"
    assert staged().report("--like", saved(slow.run("--json")))["verdict"] == "ready"


@pytest.mark.slow
def test_rails_count_by_slot(tree, saved):
    def judge(overrides, *flags):
        return run("--sysroot", tree("dgx-a100", **overrides), "--json", *flags)

    good = saved(judge(HALF_CABLED))
    assert report_of(judge(HALF_CABLED, "--like", good))["verdict"] == "likely-ready"
    moved = {"ports": HALF_CABLED["ports"] | {"mlx5_0": "disabled", "mlx5_1": "active"}}
    report = report_of(judge(moved, "--like", good))
    assert outcome(report) == ("not-ready", "port-down") and "mlx5_0" in finding(report)["subjects"]
    good = saved(judge({"ports": {"mlx5_2": "down"}}, "--expect-rails", "7"))
    assert report_of(judge({"ports": {"mlx5_2": "down"}}, "--like", good))["verdict"] == "likely-ready"


def test_a_run_on_some_devices_is_held_only_to_those(tree, saved):
    good = saved(run("--sysroot", tree("dgx-a100"), "--json"))
    narrow = tree("dgx-a100", link={"0000:47:00.0": "16x8"})
    for flags, cause in [(["--gpu", "0"], None), (["--gpu", "0", "--nic", "mlx5_0"], None), ([], "link-degraded")]:
        assert report_of(run("--sysroot", narrow, "--like", good, "--json", *flags))["root_cause"] == cause


def test_the_config_file_names_it_from_its_own_folder(staged, saved, scratch):
    saved(staged().run("--json"))
    (scratch / "conf").write_text("like = good.json\r\n")
    assert outcome(staged(**SLOW_PORT).report("--config", scratch / "conf")) == ("not-ready", "port-slow")


def test_a_capture_is_judged_without_the_file_and_does_not_name_the_good_node(staged, saved):
    good = saved(staged(hostname="secret7").run("--json", env={"NCCL_TOPO_FILE": "/home/alice/topo.xml"}))
    uuid = json.loads(good.read_text())["gpus"][0]["uuid"]
    capture = staged(**SLOW_PORT).run("capture", "--like", good).stdout
    good.unlink()
    assert outcome(report_of(run("--from", "-", "--json", input=capture))) == ("not-ready", "port-slow")
    assert [word for word in ("secret7", "alice", uuid, str(good)) if word in capture] == []


@pytest.mark.files
@pytest.mark.parametrize(
    "good, message",
    [
        (
            CAPTURES / "not-ready/no-rdma-nic.real-h200.json",
            "is not of a good node: it says not-ready, for no-rdma-nic",
        ),
        ("/no/such/file", "/no/such/file"),
        (ROOT / "LICENSE", "has no report"),
    ],
)
@pytest.mark.parametrize("command", [["--from"], ["fleet"]])
def test_refusals(command, good, message):
    result = run(*command, CAPTURES / "ready/staged-roce.json", "--like", good)
    assert (result.returncode, result.stdout) == (65, "") and message in result.stderr


@pytest.mark.files
@pytest.mark.parametrize("good, status", [("{", 65), ('{"gpus": 7, "nics": [[]], "checks": "x"}', 0), ("[" * 99, 65)])
def test_a_capture_whose_good_report_is_damaged(good, status):
    capture = json.loads((CAPTURES / "ready/staged-roce.json").read_text()) | {"policy": {"like-report": good}}
    assert run("--from", "-", input=json.dumps(capture)).returncode == status


@pytest.mark.slow
def test_the_first_release_took_front_end_nics_for_rails_and_judged_libraries_otherwise(tree, scratch):
    node = tree("xe9680-h100")
    old = json.loads(run("--sysroot", node, "--json").stdout)
    old["consumers"]["ibgda"]["uses_gdr"] = "no"
    for nic in old["nics"]:
        del nic["rail"]
    old["pairs"] = [pair | {"selected": True} for pair in old["pairs"]]
    (scratch / "old.json").write_text(json.dumps(old))
    for ports, cause in [({"mlx5_1": "down"}, None), ({"mlx5_4": "down"}, "port-down")]:
        judged = run("--sysroot", tree("xe9680-h100", ports=ports), "--like", scratch / "old.json", "--json")
        assert report_of(judged)["root_cause"] == cause
