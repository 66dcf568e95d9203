// Each test changes one fact in the records of a healthy cluster.
#include <random>

#include "catch.hpp"
#include "fabric_records.hpp"

namespace gdr::fabric::made_up {
namespace {

constexpr TestMessage large_message{.large = true};

struct EightHosts : Cluster {
  EightHosts() : Cluster(8, 4) {}

  RunReport judged() const { return report_on(run(), policy); }
  std::string answer() const { return outline(judged()); }
  bool says(std::string_view words) const { return contains(judged().root_cause()->message, words); }
  bool advises(std::string_view words) const { return contains(join(judged().root_cause()->fix.steps, " "), words); }
  void on_every_rail(const std::function<void(RailRecord&)>& change) {
    for (HostRecord& host : hosts) std::ranges::for_each(host.rails, change);
  }
  void make_infiniband() {
    on_every_rail([](RailRecord& rail) {
      rail = {.nic = rail.nic,
              .position = rail.position,
              .usable = true,
              .gpu = rail.gpu,
              .partition = 0xffff,
              .subnet_manager = 1};
    });
  }
  RailRecord& odd_rail() { return hosts[5].rails[3]; }

  Policy policy;
};

TEST_CASE_METHOD(EightHosts, "fabric: a healthy cluster gets one line") {
  CHECK(fabric_text(judged(), {}) == "READY  GPU memory crossed 48 links of 8 hosts\n");
  CHECK(judged().exit_status == 0);
}

TEST_CASE_METHOD(EightHosts, "fabric: host memory is likely-ready at best") {
  wishes.gpu_memory = false;
  on_every_rail([](RailRecord& rail) { rail.gpu.clear(); });
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(EightHosts, "fabric: large messages that are lost name the MTU and the end") {
  fail(5, 3, bad_completion(GENERATE(12, 9), large_message));
  CHECK(answer() == "not-ready roce-mtu-mismatch gpu0005/mlx5_3");
  CHECK(advises("MTU of the switch port"));
  CHECK(judged().summary == "roce-mtu-mismatch: gpu0005 mlx5_3");
  CHECK(judged().suspects() == Subjects{Subject("mlx5_3", "gpu0005")});
  const std::string text = fabric_text(judged(), {});
  CHECK(contains(text, "ok ok ok X   gpu0005\n"));
  CHECK(contains(text, "ok ok ok ok  gpu[0000-0004,0006-0007]\n"));
}

TEST_CASE_METHOD(EightHosts, "fabric: ends with different MTUs work, and the rarer one is warned of") {
  const auto mtu = GENERATE(as<std::uint16_t>(), 1024, 8192);
  at_end(5, 3, [=](LinkRecord& link, LinkSide side) { link.end(side).port.mtu = mtu; });
  CHECK(answer() == "ready +roce-mtu-mismatch gpu0005/mlx5_3");
  policy.fail_on = FailOn::warn;
  CHECK(judged().exit_status == 1);
  policy.escalated = {Code::roce_mtu_mismatch};
  CHECK(answer() == "not-ready roce-mtu-mismatch gpu0005/mlx5_3");
}

TEST_CASE_METHOD(EightHosts, "fabric: the likeliest reason for an end that does not answer") {
  std::string expected = "not-ready peer-unreachable gpu0005/mlx5_3";
  const std::string differs = " +job-settings-differ gpu0005/mlx5_3";
  std::string advice;
  Failure failure = bad_completion(12);
  SECTION("no ARP answer") {
    failure = connect_error(ETIMEDOUT);
    advice = "VLAN";
  }
  SECTION("another subnet") {
    failure = connect_error(ETIMEDOUT);
    at_end(5, 3, [](LinkRecord& link, LinkSide side) { link.end(side).port.subnet = "10.99.0.0/24"; });
    advice = "prefix length";
  }
  SECTION("no route") {
    failure = connect_error(ENETUNREACH);
    advice = "a route to that subnet";
  }
  SECTION("IPv6 against IPv4") {
    failure = connect_error(EINVAL);
    odd_rail().family = Family::ipv6;
    expected += differs;
    advice = "NCCL_IB_ADDR_FAMILY";
  }
  SECTION("only a link-local address") {
    failure = connect_error(EINVAL);
    odd_rail().family = Family::link_local;
    odd_rail().has_routable_address = false;
    expected = "not-ready roce-gid-missing gpu0005/mlx5_3" + differs;
    advice = "its address on this rail";
  }
  SECTION("RoCE v1 against v2") {
    odd_rail().roce_version = 1;
    expected += differs;
    advice = "NCCL_IB_ROCE_VERSION_NUM";
  }
  SECTION("RoCE v1 across a router") {
    on_every_rail([](RailRecord& rail) { rail.roce_version = 1; });
    at_end(5, 3, [](LinkRecord& link, LinkSide side) { link.end(side).port.subnet = "10.99.0.0/24"; });
    advice = "chooses RoCE v2";
  }
  SECTION("several interfaces in one subnet") {
    at_end(5, 3, [](LinkRecord& link, LinkSide side) { link.end(side).port.arp_flux = true; });
    advice = "arp_ignore=1";
  }
  SECTION("another link layer") {
    odd_rail().medium = Medium::infiniband;
    expected += differs;
    advice = "same slots and modes";
  }
  SECTION("another partition") {
    make_infiniband();
    odd_rail().partition = 0x8002;
    advice = "the job's partition";
  }
  SECTION("another InfiniBand fabric") {
    make_infiniband();
    odd_rail().subnet_manager = 7;
    advice = "not to another network";
  }
  SECTION("an EFA") {
    on_every_rail([](RailRecord& rail) { rail.medium = Medium::efa; });
    failure = bad_completion(20);
    advice = "security group";
  }
  SECTION("nothing to go by") { advice = "UDP port 4791"; }
  fail(5, 3, failure);
  CHECK(answer() == expected);
  CHECK(advises(advice));
}

TEST_CASE_METHOD(EightHosts, "fabric: two limited members cannot talk") {
  make_infiniband();
  hosts[4].rails[0].partition = 0x7fff;
  hosts[5].rails[0].partition = 0x7fff;
  at_end(4, 0, [](LinkRecord& link, LinkSide /*side*/) {
    if (link.to.rank == 5) link.failure = bad_completion(12);
  });
  CHECK(answer() == "not-ready peer-unreachable gpu0004/mlx5_0 gpu0005/mlx5_0");
  CHECK(advises("NCCL_IB_PKEY"));
}

TEST_CASE_METHOD(EightHosts, "fabric: hosts that agree with each other and with no one else are the ones named") {
  for (const Rank rank : Ranks{4, 5}) hosts[rank].rails[0].family = Family::ipv6;
  changes.emplace_back([&](LinkRecord& link) {
    const bool alike =
        hosts[link.from.rank].rails[link.from.rail].family == hosts[link.to.rank].rails[link.to.rail].family;
    if (!alike) link.failure = connect_error(EINVAL);
  });
  CHECK(answer().starts_with("not-ready peer-unreachable gpu0004/mlx5_0 gpu0005/mlx5_0 +job-settings-differ"));
  CHECK(says("address families"));
}

TEST_CASE_METHOD(EightHosts, "fabric: wrong bytes, GPU memory and load each have their own cause") {
  SECTION("wrong bytes") {
    fail(5, 3, {.step = LinkStep::compare, .attempt = {.outcome = Outcome::fails, .wrong_bytes = 1}});
    CHECK(answer() == "not-ready data-corrupt gpu0005/mlx5_3");
    CHECK(advises("Keep jobs off"));
  }
  SECTION("GPU memory") {
    fail(5, 3, bad_completion(12, {.gpu_memory = true, .large = true}));
    CHECK(answer() == "not-ready transfer-failed gpu0005/mlx5_3");
    CHECK(advises("ACS"));
  }
  SECTION("load") {
    Failure failure = bad_completion(12, large_message);
    failure.step = LinkStep::time;
    fail(5, 3, failure);
    CHECK(answer() == "not-ready transfer-failed gpu0005/mlx5_3");
    CHECK(advises("NCCL_IB_TC"));
  }
}

TEST_CASE("fabric: of two hosts both are suspects, unless the failure itself names one") {
  Cluster pair(2, 1);
  SECTION("silence") {
    pair.fail(1, 0, bad_completion(12));
    CHECK(outline(report_on(pair.run(), {})) == "not-ready peer-unreachable gpu0000/mlx5_0 gpu0001/mlx5_0");
  }
  SECTION("the remote NIC cannot reach its GPU") {
    pair.fail(1, 0, bad_completion(11, {.gpu_memory = true}));
    CHECK(outline(report_on(pair.run(), {})) == "not-ready transfer-failed gpu0001/mlx5_0");
  }
  SECTION("an empty GID") {
    pair.fail(1, 0, connect_error(ENODATA, LinkSide::to));
    CHECK(outline(report_on(pair.run(), {})) == "not-ready roce-gid-missing gpu0001/mlx5_0");
  }
}

TEST_CASE("fabric: two NICs of one host that drop each other's ARP are no fault") {
  Cluster pair(2, 1);
  pair.hosts[1].machine = pair.hosts[0].machine;
  pair.fail(1, 0, connect_error(ETIMEDOUT));
  CHECK(report_on(pair.run(), {}).verdict == Verdict::not_ready);
  pair.at_end(1, 0, [](LinkRecord& link, LinkSide side) { link.end(side).port.drops_own_arp = true; });
  const RunReport report = report_on(pair.run(), {});
  CHECK(report.verdict == Verdict::unknown);
  CHECK(report.suspects().empty());
  CHECK(contains(fabric_text(report, {}), "Both ends are NICs of one host"));
}

TEST_CASE_METHOD(EightHosts, "fabric: a rail that fails everywhere names all its ends") {
  for (Rank rank = 0; rank < 8; ++rank) fail(rank, 2, connect_error(ETIMEDOUT));
  CHECK(judged().summary == "peer-unreachable: gpu[0000-0007] mlx5_2");
}

TEST_CASE("fabric: a few bad ends among many hosts are named, and no others") {
  std::mt19937 random(13);  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): it must repeat
  for (int round = 0; round < 100; ++round) {
    const std::size_t host_count = 7 + random() % 30;
    Cluster cluster(host_count, 2);
    std::set<std::string> planted;
    for (int fault = 0; fault < 2; ++fault) {
      const auto rank = static_cast<Rank>(random() % host_count);
      const std::size_t rail = random() % 2;
      cluster.fail(rank, rail, bad_completion(12));
      planted.insert(say("gpu{:04}/mlx5_{}", rank, rail));
    }
    REQUIRE(report_on(cluster.run(), {}).suspects().texts() == std::vector(planted.begin(), planted.end()));
  }
}

TEST_CASE_METHOD(EightHosts, "fabric: groups that reach only each other are a split, and both are named") {
  SECTION("the smaller group is the suspect") {
    cut_off([](Rank rank) { return rank == 2 || rank == 3; }, 1);
    CHECK(answer() == "not-ready fabric-split gpu0002/mlx5_1 gpu0003/mlx5_1");
    CHECK(judged().root_cause()->evidence.at(0).value == "gpu[0002-0003] on mlx5_1");
    CHECK(judged().root_cause()->evidence.at(1).value == "gpu[0000-0001,0004-0007] on mlx5_1");
  }
  SECTION("nothing tells two halves apart") {
    cut_off([](Rank rank) { return rank < 4; });
    CHECK(judged().summary == "fabric-split: gpu[0000-0007] mlx5_0 mlx5_1 mlx5_2 mlx5_3");
    CHECK(judged().root_cause()->evidence.at(1).value == "gpu[0004-0007] on mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  }
  SECTION("one host is no group") {
    cut_off([](Rank rank) { return rank == 2; }, 1);
    CHECK(answer() == "not-ready peer-unreachable gpu0002/mlx5_1");
  }
}

TEST_CASE_METHOD(EightHosts, "fabric: the hosts that differ are named with their value") {
  const auto seen = [&] { return judged().findings.at(0).evidence.at(0); };
  for (HostRecord& host : hosts) host.settings = {{"NCCL version", "2.27.3"}};
  hosts[1].settings[0].value.clear();
  CHECK(answer() == "ready");
  SECTION("a version") {
    hosts[6].settings[0].value = "2.21.5";
    CHECK(answer() == "ready +job-settings-differ gpu0006");
    CHECK(seen() == Evidence{"NCCL version", "2.21.5 on gpu0006; the others have 2.27.3"});
  }
  SECTION("a tie names all") {
    for (HostRecord& host : hosts) host.settings = {{"NCCL_IB_TC", host.rank < 4 ? "106" : "0"}};
    CHECK(judged().findings.at(0).subjects.size() == 8);
    CHECK(seen() == Evidence{"NCCL_IB_TC", "0 on gpu[0004-0007]"});
  }
  SECTION("a rail that is unlike its twins on every host") {
    changes.emplace_back([](LinkRecord& link) {
      link.from.port.pfc = link.from.rail == 2 ? "off" : "on for priority 3";
      link.to.port.pfc = link.from.port.pfc;
    });
    CHECK(seen() == Evidence{"PFC", "off on gpu[0000-0007] mlx5_2; the others have on for priority 3"});
  }
}

TEST_CASE_METHOD(EightHosts, "fabric: a host with fewer GPUs than the others is named") {
  for (HostRecord& host : hosts) host.gpus_on_host = host.rank == 3 ? 3 : 4;
  CHECK(answer() == "ready +device-count-low gpu0003");
  CHECK(judged().summary.ends_with("; gpu0003 lacks a GPU"));
}

TEST_CASE_METHOD(EightHosts, "fabric: the load is reported by rail and by host, with the counters that rose") {
  wishes.bandwidth = true;
  at_end(5, 3, [](LinkRecord& link, LinkSide side) { link.end(side).rises = {{"rx_prio3_pause", 900}}; });
  CHECK(answer() == "ready");
  const std::string text = fabric_text(judged(), {});
  CHECK(contains(text, "mlx5_3            390.0    48.75    48.75    48.75  gpu0000\n"));
  CHECK(contains(text, "all rails        1560.0   195.00"));
  CHECK(contains(text, "rx_prio3_pause: by 900 on gpu0005 mlx5_3"));
  at_end(2, 1, [](LinkRecord& link, LinkSide side) { link.end(side).rises = {{"symbol_error", 3}}; });
  CHECK(answer() == "ready +port-errors gpu0002/mlx5_1");
}

TEST_CASE_METHOD(EightHosts, "fabric: links that are all equally slow are measured against their ports") {
  wishes.bandwidth = true;
  on_every_rail([](RailRecord& rail) { rail.most_megabits = 400'000; });
  CHECK(answer() == "ready");
  changes.emplace_back([](LinkRecord& link) { link.from.megabits = 20'000; });
  CHECK(contains(judged().findings.at(0).message, "a tenth of the 400 Gb/s"));
}

TEST_CASE_METHOD(EightHosts, "fabric: rates") {
  wishes.bandwidth = true;
  CHECK(answer() == "ready");
  at_end(5, 3, [](LinkRecord& link, LinkSide side) { link.end(side).megabits = 195'000; });
  CHECK(answer() == "ready +bandwidth-low gpu0005/mlx5_3");
  CHECK(std::ranges::count(judged().facts.links, true, &TestedLink::slow) == 3);
  policy.expect_bandwidth = 300;
  CHECK(answer() == "not-ready bandwidth-low gpu0005/mlx5_3");
  CHECK(advises("gdr-doctor --bandwidth"));
}

TEST_CASE_METHOD(EightHosts, "fabric: a host's own fault is its root cause, and its fix cannot be run by pasting") {
  for (RailRecord& rail : hosts[2].rails) rail.gpu.clear();
  hosts[2].findings = {
      {.code = Code::peermem_not_loaded,
       .status = Status::fail,
       .message = "It would load.",
       .fix = {.steps = {"sudo modprobe nvidia-peermem"}, .short_command = "modprobe nvidia-peermem"}}};
  CHECK(answer() == "not-ready peermem-not-loaded gpu0002");
  CHECK(judged().summary == "peermem-not-loaded: gpu0002");
  CHECK((says("It would load.") && advises("#   sudo modprobe nvidia-peermem")));
  hosts[2].findings = {{.code = Code::gpu_busy, .status = Status::unknown}};
  CHECK(answer() == "unknown gpu-busy gpu0002");
  hosts[2].findings = {{.code = Code::gpu_busy, .status_before_ignoring = Status::unknown}};
  CHECK(answer() == "unknown gpu-busy gpu0002 +not-observed gpu0002");
}

TEST_CASE_METHOD(EightHosts, "fabric: a host's own findings weigh what its own policy made of them") {
  hosts[6].rails[1].usable = false;
  hosts[6].findings = {{.code = Code::port_down, .status = Status::fail, .subjects = {"mlx5_1"}}};
  policy.ignored = {Code::port_down};
  CHECK(answer() == "not-ready port-down gpu0006/mlx5_1");
  hosts[6].findings[0].status = Status::warn;
  hosts[6].findings[0].caveat = "mlx5_1 is down";
  CHECK(answer() == "ready +port-down gpu0006/mlx5_1");
  CHECK(judged().summary.ends_with("; gpu0006 mlx5_1 is down"));
  hosts[6].findings.clear();
  CHECK(answer() == "unknown not-observed gpu0006/mlx5_1");
}

TEST_CASE_METHOD(EightHosts, "fabric: hosts with the same finding share one, and a note leaves the report one line") {
  for (HostRecord& host : hosts) host.findings = {{.code = Code::gdrdrv_not_loaded, .message = "It is optional."}};
  CHECK(judged().findings.at(0).subjects.size() == 8);
  CHECK(fabric_text(judged(), {}) == "READY  GPU memory crossed 48 links of 8 hosts\n");
}

TEST_CASE_METHOD(EightHosts, "fabric: a host that has lost a card is matched slot by slot") {
  hosts[3].rails.erase(hosts[3].rails.begin());
  hosts[3].rails_on_host = 3;
  for (RailRecord& rail : hosts[3].rails) rail.nic = say("mlx5_{}", --rail.position);
  CHECK(same_rail(hosts[2], hosts[2].rails[1], hosts[3]) == 0);
  CHECK(answer() == "ready +device-count-low gpu0003");
  CHECK(contains(fabric_text(judged(), {}), "-  ok ok ok  gpu0003\n"));
}

TEST_CASE_METHOD(EightHosts, "fabric: a missing host leaves the verdict unknown, and a fault elsewhere still counts") {
  absent = {6};
  CHECK(answer() == "unknown not-observed gpu0006");
  CHECK(judged().summary == "not-observed: gpu0006 did not join");
  CHECK(contains(fabric_text(judged(), {}), "Why unknown: not-observed\n"));
  CHECK(advises("--timeout"));
  policy.ignored = {Code::not_observed};
  CHECK(judged().verdict == Verdict::unknown);
  policy.ignored.clear();
  fail(1, 0, bad_completion(12, large_message));
  CHECK(answer() == "not-ready roce-mtu-mismatch gpu0001/mlx5_0 +not-observed gpu0006");
}

TEST_CASE_METHOD(EightHosts, "fabric: a transfer to a host that has just died blames no wire") {
  hosts[5].finished = false;
  fail(5, 3, bad_completion(12));
  Run records = run();
  records.records.add(Absence{.rank = 5, .reason = Absence::Reason::lost});
  CHECK(outline(report_on(records, {})) == "unknown not-observed gpu0005");
}

TEST_CASE_METHOD(EightHosts, "fabric: GPU memory that never crossed is not ready") {
  at_end(5, 3, [](LinkRecord& link, LinkSide side) {
    link.gpu_memory = false;
    link.end(side).port.why_no_gpu = "another run holds the GPU";
  });
  CHECK(answer() == "unknown not-observed gpu0005/mlx5_3");
  CHECK(contains(fabric_json(judged(), {}), "another run holds the GPU"));
}

}  // namespace
}  // namespace gdr::fabric::made_up
