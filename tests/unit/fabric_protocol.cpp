#include "fabric_simulation.hpp"

namespace gdr::fabric::made_up {
namespace {

std::string outline_at(const Simulation& simulation, std::size_t rank) {
  return outline(simulation.hosts[rank]->report.value());
}

bool all_answered_within(const Simulation& simulation, Seconds limit) {
  return std::ranges::all_of(simulation.hosts, [&](const auto& host) { return host->answered < limit; });
}

TEST_CASE("fabric: the schedule is the same from both ends, and joins each host to at most four") {
  for (Rank count = 2; count < 40; ++count) {
    for (Rank rank = 0; rank < count; ++rank) {
      Ranks all = partners_called_by(rank, count);
      for (const Rank partner : all) REQUIRE(has(partners_calling(partner, count), rank));
      append(all, partners_calling(rank, count));
      REQUIRE(all.size() <= 4);
      REQUIRE(all.size() >= std::min<std::size_t>(3, count - 1));
      append(all, spare_partners(rank, count));
      all.push_back(rank);
      REQUIRE(std::set(all.begin(), all.end()).size() == all.size());
    }
  }
}

TEST_CASE("fabric: messages survive the wire, and outside text arrives as plain text") {
  HostRecord host = healthy_host(3, 8);
  host.findings = {{.code = Code::port_down,
                    .subjects = {"mlx5_1"},
                    .message = "\"100%\" \x1b[2Jof\nit \xc3\xa9",
                    .evidence = {{"state", "DOWN"}},
                    .fix = {.steps = {"", std::string(9000, 'x')}, .reboot = true}}};
  const auto heard = std::get<HostRecord>(read_note(write_note(host)).value());
  const Finding& finding = heard.findings.at(0);
  CHECK(heard.rails.at(7).nic == "mlx5_7");
  CHECK((finding.code == Code::port_down && finding.subjects == Subjects{"mlx5_1"} && finding.fix.reboot));
  CHECK(finding.evidence == host.findings[0].evidence);
  CHECK(finding.message == "\"100%\" of it ??");
  CHECK(finding.fix.steps == Strings{"", std::string(most::text_bytes, 'x')});
}

TEST_CASE("fabric: a line that is not exactly one message is refused") {
  REQUIRE(read_note(R"({"absence":{"rank":3,"reason":"lost"}})"));
  const Strings lines{"",
                      "hello 2 99 1.0 8 reporting 500",
                      R"({"absence":{"rank":3}} more)",
                      R"({"absence":{"rank":65536}})",
                      R"({"absence":{"rank":-1}})",
                      R"({"absence":{"rank":"3"}})",
                      R"({"absence":{"reason":"gone"}})",
                      R"({"absence":{},"alive":{}})",
                      R"({"unknown":{}})",
                      R"({"host":{"rails":{}}})",
                      std::string(100'000, '[')};
  for (const std::string& line : lines) CHECK_FALSE(read_note(line));
}

TEST_CASE("fabric: healthy hosts finish without waiting for any deadline") {
  Simulation simulation(GENERATE(as<std::size_t>(), 2, 3, 4, 7), 2);
  simulation.wishes.bandwidth = true;
  simulation.run();
  for (std::size_t rank = 0; rank < simulation.hosts.size(); ++rank) CHECK(outline_at(simulation, rank) == "ready");
  CHECK(all_answered_within(simulation, Deadlines(Simulation::timeout).join_by));
  CHECK_FALSE(simulation.hosts[1]->report->facts.run.whole);
}

TEST_CASE("fabric: no host has more connections or transfers among 64 than among 8") {
  const auto most_work = [](std::size_t host_count) {
    Simulation simulation(host_count, 1);
    REQUIRE(simulation.run() == "ready");
    std::pair most(0, 0);
    for (const auto& host : simulation.hosts)
      most = {std::max(most.first, host->connections), std::max(most.second, host->transfers)};
    return most;
  };
  CHECK(most_work(8) == std::pair(6, 12));
  CHECK(most_work(64) == std::pair(6, 12));
}

TEST_CASE("fabric: a bad end gets a second round, and its partners name it too") {
  Simulation simulation(8, 2);
  simulation.cut_off({5, 1});
  const std::string named = "not-ready peer-unreachable gpu0005/mlx5_1";
  CHECK(simulation.run() == named);
  CHECK(outline_at(simulation, 5) == named);
  CHECK(outline_at(simulation, 4) == named);
  const auto& links = simulation.hosts[0]->report->facts.run.records.links();
  const auto second_round = filter(links, [](const LinkRecord& link) { return link.round == 2; });
  CHECK(second_round.size() == 8);
  CHECK(std::ranges::all_of(second_round, [](const LinkRecord& link) { return link.from.rail == 1; }));
}

TEST_CASE("fabric: the report is the same whichever host is the last to start") {
  const auto report_when_late = [](std::size_t late_rank) {
    Simulation simulation(4, 2);
    simulation.cut_off({1, 0});
    simulation.hosts[late_rank]->starts = Seconds(3);
    simulation.run();
    const RunReport& report = simulation.hosts[0]->report.value();
    return fabric_text(report, {}) + fabric_json(report, {});
  };
  CHECK(report_when_late(GENERATE(as<std::size_t>(), 1, 2, 3)) == report_when_late(0));
}

TEST_CASE("fabric: rails that are not joined fail only where that is asked for") {
  Simulation simulation(2, 2);
  simulation.wire = [](Simulation::End own, Simulation::End other, const Order& order) {
    if (order.step != LinkStep::connect || own.rail == other.rail) return Reply{};
    return Reply{.attempt = failed_call("ibv_modify_qp", ETIMEDOUT)};
  };
  simulation.wishes.cross_rail = GENERATE(false, true);
  simulation.run();
  const RunReport& report = *simulation.hosts[0]->report;
  CHECK(report.verdict == (simulation.wishes.cross_rail ? Verdict::not_ready : Verdict::ready));
  CHECK(contains(fabric_text(report, {}), "NCCL_CROSS_NIC=0") == simulation.wishes.cross_rail);
}

TEST_CASE("fabric: where an end can only read, the receiver moves the bytes") {
  Simulation simulation(2, 1);
  simulation.hosts[1]->pulls = true;
  simulation.wire = [](Simulation::End own, Simulation::End /*other*/, const Order& order) {
    const bool is_sender = (own.rank == 0) == (order.transfer.sender == LinkSide::from);
    if (order.step == LinkStep::move) CHECK((order.pull && !is_sender));
    return Reply{};
  };
  CHECK(simulation.run() == "ready");
}

TEST_CASE("fabric: hosts may start seconds apart, the first one last") {
  Simulation simulation(5, 1);
  for (std::size_t rank = 0; rank < 5; ++rank) simulation.hosts[rank]->starts = Seconds(8 - 2 * rank);
  CHECK(simulation.run() == "ready");
}

TEST_CASE("fabric: whichever host never starts, dies or freezes, it alone is named and the rest answer in time") {
  const auto gone = GENERATE(as<Rank>(), 0, 1, 3, 7);
  const auto fate = GENERATE(&Simulation::Host::starts, &Simulation::Host::dies, &Simulation::Host::freezes);
  Simulation simulation(8, 1);
  simulation.tick = Seconds(0.02);
  (*simulation.hosts[gone]).*fate = fate == &Simulation::Host::starts ? Simulation::never : Seconds(0.5);
  simulation.run();
  const RunReport& whole = simulation.hosts[gone == 0 ? 1 : 0]->report.value();
  CHECK(outline(whole) == say("unknown not-observed gpu000{}", gone));
  CHECK(whole.facts.run.whole);
  CHECK(all_answered_within(simulation, Deadlines(Simulation::timeout).report_by));
  std::set<Rank> tested;
  for (const LinkRecord& link : whole.facts.run.records.links()) tested.insert({link.from.rank, link.to.rank});
  tested.erase(gone);
  CHECK(tested.size() == 7);
}

TEST_CASE("fabric: a host on its own answers in time") {
  Simulation simulation(16, 1);
  for (const auto& host : simulation.hosts) host->starts = host->identity.rank == 9 ? Seconds(0) : Simulation::never;
  simulation.run();
  CHECK(simulation.hosts[9]->report->facts.missing.size() == 15);
  CHECK(all_answered_within(simulation, Simulation::timeout));
}

TEST_CASE("fabric: a host with another token, version or list is missing, with that reason") {
  Simulation simulation(3, 1);
  Identity& odd = simulation.hosts[1]->identity;
  auto reason = Absence::Reason::refused;
  SECTION("token") { odd.token = "other"; }
  SECTION("version") {
    odd.version = "2.0";
    reason = Absence::Reason::other_version;
  }
  SECTION("list") {
    odd.names.pop_back();
    reason = Absence::Reason::other_list;
  }
  CHECK(simulation.run() == "unknown not-observed gpu0001");
  CHECK(simulation.hosts[0]->report->facts.missing.at(0).reason == reason);
  CHECK(simulation.hosts[1]->transfers == 0);
}

TEST_CASE("fabric: a hang in a driver names its host and call") {
  Simulation simulation(4, 1);
  simulation.wire = [](Simulation::End own, Simulation::End /*other*/, const Order& /*order*/) {
    if (own.rank != 2) return Reply{};
    return Reply{.interruption = Interruption{.call = "ibv_create_qp"}};
  };
  CHECK(simulation.run() == "unknown probe-timeout gpu0002/mlx5_0");
  CHECK(contains(fabric_text(*simulation.hosts[0]->report, {}), "ibv_create_qp"));
}

TEST_CASE("fabric: callers without the token hear nothing and change nothing") {
  Simulation simulation(3, 1);
  simulation.hosts[2]->starts = Seconds(0.5);
  const std::string forged = write_note(Absence{2, Absence::Reason::lost, "forged"}) + "\n";
  const Strings lines{"", write_note(Goodbye{}) + "\n", forged, std::string(600, 'x'),
                      write_note(Hello{2, 1, "1.0 (protocol 3)", 3, Purpose::reporting}) + "\n" + forged};
  std::vector<std::unique_ptr<Stream>> strangers;
  const auto knock = [&] {
    for (std::size_t index = 0; index < 10; ++index)
      strangers.emplace_back(simulation.hosts[1]->dial(0))->write(lines[index % lines.size()]);
  };
  CHECK(simulation.run(knock) == "ready");
  CHECK(std::ranges::all_of(strangers, [](const auto& stranger) { return stranger->read().empty(); }));
}

TEST_CASE("fabric: a program on a host's port that repeats the hello is told nothing more") {
  Simulation simulation(2, 1);
  Simulation::Host& first = *simulation.hosts[0];
  struct Echo final : Network {
    std::unique_ptr<Stream> dial(Rank /*rank*/) override {
      auto [ours, theirs] = PipeEnd::make();
      far_end = std::move(theirs);
      return std::move(ours);
    }
    std::unique_ptr<Stream> accept() override { return nullptr; }
    std::unique_ptr<Stream> far_end;
  } echo;
  Participant member(first.identity, first.record, {}, Deadlines(Simulation::timeout), echo, first);
  member.step(Seconds(0));
  const std::string hello = echo.far_end->read();
  CHECK(hello.starts_with(R"({"hello":)"));
  echo.far_end->write(hello);
  member.step(Seconds(0.01));
  CHECK(echo.far_end->read().empty());
  CHECK(echo.far_end->ending());
}

}  // namespace
}  // namespace gdr::fabric::made_up
