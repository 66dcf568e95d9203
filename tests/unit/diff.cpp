#include "commands/diff/diff.hpp"

#include "commands/like/good_node.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

struct TwoRuns : Healthy {
  std::string before = json("2026-11-25T12:00:00Z");

  std::string json(const char* time = "2026-12-25T12:00:00Z") const {
    Report made = report();
    made.time = time;
    return report_json(made, {});
  }
  Diff diff() const { return compare_reports({"old", before}, {"new", json()}); }
  Strings changes() const {
    return collect(diff().changes, [](const Diff::Change& change) {
      return say("{} [{}] {} -> {}", change.fact, change.subject, change.from, change.to);
    });
  }
};

}  // namespace

TEST_CASE_METHOD(TwoRuns, "diff: time, host and UUID are no difference") {
  node.platform.host = "another";
  gpu().uuid = "GPU-another";
  CHECK(changes().empty());
  CHECK(diff_text(diff(), {}).ends_with("No difference\n"));
}

TEST_CASE_METHOD(TwoRuns, "diff: a capture is compared as its report") {
  before = read_test_file(GDR_TESTS_DIR "/captures/ready/staged-roce.json");
  CHECK(changes().empty());
}

TEST_CASE_METHOD(TwoRuns, "diff: facts are named by device") {
  const std::string firmware = std::exchange(nic().firmware, "28.1.1");
  const std::string kernel = std::exchange(node.platform.kernel, "6.8.0");
  CHECK(changes() == Strings{say("kernel [] {} -> 6.8.0", kernel), say("firmware [mlx5_0] {} -> 28.1.1", firmware)});
}

TEST_CASE_METHOD(TwoRuns, "diff: findings that came and went") {
  const std::string healthy = json();
  nic().ports[0].state = std::string("DOWN");
  CHECK(has(changes(), "port-down [mlx5_0]  -> fail"));
  CHECK(has(changes(), "root cause []  -> port-down"));
  CHECK(contains(diff_text(diff(), {}), "new: port-down on mlx5_0 (fail)"));
  CHECK(contains(diff_text(compare_reports({"old", json()}, {"new", healthy}), {}), "gone: port-down on mlx5_0"));
}

TEST_CASE_METHOD(TwoRuns, "diff: counters count only where they rose") {
  nic().ports[0].counters = {{"link_downed", {.before = 1}}, {"symbol_error", {.before = 4}}};
  before = json();
  nic().ports[0].counters = {{"link_downed", {.before = 3}}, {"symbol_error", {.before = 0}}};
  CHECK(changes() == Strings{"link_downed [mlx5_0] 1 -> 3"});
}

TEST_CASE_METHOD(TwoRuns, "diff: a route that stopped working") {
  refuse(Route::peermem, 14);
  CHECK(has(changes(), "peermem route [mlx5_0] works -> fails"));
}

TEST_CASE_METHOD(TwoRuns, "diff: what one run did not look at is no difference") {
  SECTION("a healthy node, then a passive run") { be_passive(); }
  SECTION("wrong bytes, then a passive run") {
    pair_trial().routes[Route::dmabuf] = {.outcome = Outcome::fails, .registered = true, .wrong_bytes = 8};
    REQUIRE(answer().starts_with("not-ready data-corrupt"));
    before = json();
    be_passive();
  }
  SECTION("a refused call, then a passive run") {
    refuse(Route::dmabuf, 93);
    refuse(Route::peermem, 14);
    before = json();
    be_passive();
  }
  SECTION("a suspicion that only a transfer confirms") {
    bridge_above_nic().acs_control = 0x1d;
    fail_transfers();
    before = json();
    be_passive();
  }
  SECTION("a busy GPU") {
    gpu_trial().state.processes = 1;
    trials.pairs.clear();
  }
  SECTION("an expectation of one run") { policy.expect_gpus = 2; }
  SECTION("a report without the newer keys") {
    node.platform.command_line = {"iommu=off"};
    node.settings.files["/etc/nccl.conf"] = Strings{"NCCL_IB_SL=3"};
    before = replace_all(replace_all(before, "kernel_arguments", "a"), "\"settings\"", "\"b\"");
  }
  CHECK(changes().empty());
  CHECK(compare_reports({"old", json()}, {"new", before}).changes.empty());
}

TEST_CASE_METHOD(TwoRuns, "diff: a passive run shows what files show") {
  be_passive();
  nic().ports[0].state = std::string("DOWN");
  CHECK(has(changes(), "port-down [mlx5_0]  -> fail"));
  CHECK(has(changes(), "verdict [] ready -> not-ready"));
}

TEST_CASE_METHOD(TwoRuns, "diff: settings, kernel arguments and switch uplinks") {
  node.settings.files["/etc/nccl.conf"] = Strings{"NCCL_IB_HCA=mlx5", "NCCL_IB_SL=3"};
  set("NCCL_IB_TC", "106");
  node.platform.command_line = {"iommu=off"};
  node.pci.at(nic().pci).iommu_type = Gap::absent;
  node.pci.at(node.function(nic().pci).bridges.at(1)).link.speed = 80;
  const Strings seen = changes();
  for (const char* change : {"NCCL_IB_SL in /etc/nccl.conf [] unset -> 3", "NCCL_IB_TC in environment [] unset -> 106",
                             "kernel arguments [] intel_iommu=on iommu=pt -> iommu=off",
                             "iommu [mlx5_0] identity -> off", "switch uplink speed [mlx5_0] 32 GT/s -> 8 GT/s"}) {
    CAPTURE(change, seen);
    CHECK(has(seen, change));
  }
}

TEST_CASE_METHOD(TwoRuns, "diff: timings differ only by a quarter or more") {
  pair_trial().bandwidth = Bandwidth{.to_gpu = 400'000, .from_gpu = 400'000, .host = 400'000};
  before = json();
  pair_trial().bandwidth = Bandwidth{.to_gpu = 400'000, .from_gpu = 350'000, .host = 400'000};
  CHECK(changes().empty());
  pair_trial().bandwidth = Bandwidth{.to_gpu = 400'000, .from_gpu = 250'000, .host = 400'000};
  CHECK(changes() == Strings{"bandwidth [mlx5_0] 400 Gb/s -> 250 Gb/s"});
}

TEST_CASE_METHOD(TwoRuns, "--like: a NIC that is named by its address, as by lspci, is compared as a NIC") {
  const SavedJson good = parse_saved_json(before);
  SavedJson narrow = parse_saved_json(replace_all(before, nic().name, nic().pci));
  narrow["nics"][0]["link"]["width"] = 8;
  CHECK(judge_like_good_node({good}, narrow).summary.starts_with("link-degraded"));
}

TEST_CASE_METHOD(TwoRuns, "diff: a file that is not one report is refused by name") {
  const std::string one = before;
  before = one + json();
  CHECK_THROWS_WITH(diff(), "old: holds more than one report; gdr-doctor fleet compares many");
  before = one.substr(0, 500);
  CHECK_THROWS_WITH(diff(), "old: the report at line 1 is cut off");
}

}  // namespace gdr
