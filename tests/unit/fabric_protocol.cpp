#include "commands/fabric/protocol/connection.hpp"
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
                      R"({"absence":{},"finish":{}})",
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
  const auto second_round =
      filter(std::vector(links.begin(), links.end()), [](const LinkRecord& link) { return link.round == 2; });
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
  const RunReport& whole = simulation.whole();
  CHECK(outline(whole) == say("unknown not-observed gpu000{}", gone));
  CHECK(all_answered_within(simulation, Deadlines(Simulation::timeout).report_by));
  std::set<Rank> tested;
  for (const LinkRecord& link : whole.facts.run.records.links()) tested.insert({link.from.rank, link.to.rank});
  tested.erase(gone);
  CHECK(tested.size() == 7);
}

TEST_CASE("fabric: a host on its own answers in time, and blames no one") {
  Simulation simulation(16, 1);
  for (const auto& host : simulation.hosts) host->starts = host->identity.rank == 9 ? Seconds(0) : Simulation::never;
  simulation.run();
  CHECK(outline_at(simulation, 9) == "unknown not-observed gpu0009");
  CHECK(contains(fabric_json(*simulation.hosts[9]->report, {}), R"("covers":"host")"));
  CHECK(contains(fabric_json(*simulation.hosts[9]->report, {}), R"("missing":[])"));
  CHECK(all_answered_within(simulation, Simulation::timeout));
}

TEST_CASE("fabric: a host with another key, version, list, job or options is named with that reason, and told so") {
  Simulation simulation(3, 1);
  simulation.tick = Seconds(0.05);
  for (const auto& host : simulation.hosts) host->identity.terms.job = "job 1";
  const auto odd_rank = GENERATE(as<Rank>(), 0, 1);
  Identity& odd = simulation.hosts[odd_rank]->identity;
  auto reason = Absence::Reason::other_options;
  SECTION("key") {
    odd.membership.key = "another";
    reason = Absence::Reason::other_key;
  }
  SECTION("MUNGE credential of another user") {
    for (const auto& host : simulation.hosts) {
      const std::string key = say("key of {}", host->identity.rank);
      host->identity.membership = {.key = key, .credential = (&host->identity == &odd ? "bob:" : "ann:") + key};
    }
    reason = Absence::Reason::other_key;
  }
  SECTION("version") {
    odd.terms.version = "2.0";
    reason = Absence::Reason::other_version;
  }
  SECTION("list") {
    odd.terms.host_count = 4;
    reason = Absence::Reason::other_list;
  }
  SECTION("options") { odd.terms.options = "--cross-rail"; }
  SECTION("job") { odd.terms.job = "job 2"; }
  simulation.run();
  CHECK(outline(simulation.whole()) == say("unknown not-observed gpu000{}", odd_rank));
  CHECK(simulation.whole().facts.missing.at(0).reason == reason);
  CHECK(simulation.hosts[odd_rank]->report->facts.missing.at(0).reason == reason);
  CHECK(simulation.hosts[odd_rank]->transfers == 0);
  CHECK(contains(fabric_text(*simulation.hosts[odd_rank]->report, {}), "GDR_DOCTOR_TOKEN"));
}

TEST_CASE("fabric: however late a host is, there is one report on the run, and it blames no other") {
  const auto late = GENERATE(as<Rank>(), 0, 3);
  const double delay = GENERATE(10.0, 10.8, 11.2, 12.0, 12.9, 13.0, 25.0);
  CAPTURE(late, delay);
  Simulation simulation(5, 1);
  simulation.tick = Seconds(0.05);
  simulation.hosts[late]->starts = Seconds(delay);
  simulation.run();
  const Subjects the_late_host{Subject("", say("gpu000{}", late))};
  for (const Finding& finding : simulation.whole().findings) CHECK(finding.subjects == the_late_host);
  for (const Finding& finding : simulation.hosts[late]->report->findings) CHECK(finding.subjects == the_late_host);
}

TEST_CASE("fabric: a host that was stopped and goes on makes no second report on the run") {
  const auto stopped = GENERATE(as<Rank>(), 0, 1);
  Simulation simulation(GENERATE(as<std::size_t>(), 2, 6), 1);
  simulation.tick = Seconds(0.05);
  simulation.hosts[stopped]->freezes = Seconds(0.6);
  simulation.hosts[stopped]->thaws = Seconds(GENERATE(7, 40));
  simulation.run();
  const std::string named = say("unknown not-observed gpu000{}", stopped);
  CHECK(outline(simulation.whole()) == named);
  CHECK(outline_at(simulation, stopped) == named);
}

TEST_CASE("fabric: a dead first rack of any size is named in one report") {
  const auto dead = GENERATE(as<std::size_t>(), 4, 6, 9);
  Simulation simulation(12, 1);
  simulation.tick = Seconds(0.05);
  for (std::size_t rank = 0; rank < dead; ++rank) simulation.hosts[rank]->starts = Simulation::never;
  simulation.run();
  CHECK(simulation.whole().facts.missing.size() == dead);
  CHECK(simulation.whole().facts.missing.back().rank == dead - 1);
}

TEST_CASE("fabric: a host that a firewall hides from some or all is named in one report") {
  const auto hidden = GENERATE(as<Rank>(), 0, 1, 5);
  const bool from_all = GENERATE(true, false);
  CAPTURE(hidden, from_all);
  Simulation simulation(8, 1);
  simulation.tick = Seconds(0.05);
  simulation.may_call = [=](Rank caller, Rank called) { return called != hidden || (!from_all && caller % 2 == 0); };
  simulation.run();
  CHECK(outline(simulation.whole()) == say("ready +not-observed gpu000{}", hidden));
  CHECK(contains(simulation.whole().findings.at(0).message, "firewall"));
  CHECK(simulation.hosts[hidden]->report->verdict == Verdict::ready);
}

TEST_CASE("fabric: hosts on which CUDA takes 4.5 s to start finish in time") {
  Simulation simulation(8, 2);
  simulation.cuda_start = Seconds(4.5);
  simulation.run();
  CHECK(outline(simulation.whole()) == "ready");
  CHECK(all_answered_within(simulation, Seconds(9)));
}

TEST_CASE("fabric: all rails are loaded together, and counters are read even where that fails") {
  Simulation simulation(2, 4);
  simulation.wishes = {.cross_rail = true, .bandwidth = true};
  simulation.wire = [](Simulation::End own, Simulation::End /*other*/, const Order& order) {
    if (own.rail != 2) return Reply{};
    if (order.step == LinkStep::time) return Reply{.attempt = bad_completion(12).attempt};
    return Reply{.rises = {{"packet_seq_err", 7}}};
  };
  CHECK(simulation.run().starts_with("not-ready transfer-failed gpu0000/mlx5_2 gpu0001/mlx5_2 +port-errors"));
  CHECK(simulation.hosts[0]->most_timed_together == 4);
  CHECK(simulation.whole().facts.loads.at(1).megabits == 3 * std::int64_t{390'000});
}

TEST_CASE("fabric: two hosts that were given different rails test those") {
  Simulation simulation(2, 4);
  std::erase_if(simulation.hosts[0]->record.rails, [](const RailRecord& rail) { return rail.position > 1; });
  std::erase_if(simulation.hosts[1]->record.rails, [](const RailRecord& rail) { return rail.position != 3; });
  CHECK(simulation.run() == "ready");
  CHECK(simulation.whole().summary == "ready: GPU memory crossed 2 links of 2 hosts; 1 of 4 rails");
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

TEST_CASE("fabric: callers without the key hear at most a denial, and change nothing") {
  Simulation simulation(3, 1);
  simulation.hosts[2]->starts = Seconds(0.5);
  const std::string forged = write_note(Absence{2, Absence::Reason::lost, "forged"}) + "\n";
  const std::string hello = write_note(Hello{.from = 2, .nonce = "1", .mac = std::string(64, '0')}) + "\n";
  const Strings lines{"", write_note(Goodbye{}) + "\n", forged, std::string(2000, 'x'), hello + forged, hello};
  std::vector<std::unique_ptr<Stream>> strangers;
  const auto knock = [&] {
    for (const std::string& line : lines) strangers.emplace_back(simulation.hosts[1]->dial(0))->write(line);
  };
  CHECK(simulation.run(knock) == "ready");
  std::set<std::string> answers;
  for (const auto& stranger : strangers) answers.insert(stranger->read());
  CHECK(answers == std::set<std::string>{"", write_note(Denial{}) + "\n"});
}

// A connection between two hosts, whose lines pass through the test.
struct Relay : Network {
  Relay() {
    auto [ours, theirs] = PipeEnd::make();
    to_called = std::move(ours);
    called.emplace(called_side, std::move(theirs));
  }
  std::unique_ptr<Stream> dial(Rank /*rank*/) override {
    auto [ours, theirs] = PipeEnd::make();
    to_caller = std::move(theirs);
    return std::move(ours);
  }
  std::unique_ptr<Stream> accept() override { return nullptr; }
  // Returns what the caller said.
  std::string pass_on() {
    std::string said = to_caller->read();
    to_called->write(said);
    called->step();
    to_caller->write(to_called->read());
    caller.step();
    return said;
  }

  Simulation simulation{2, 1};
  Surroundings surroundings{*this, *simulation.hosts[0], *simulation.hosts[0]};
  Exchange caller_side{simulation.hosts[0]->identity, Deadlines(Simulation::timeout), surroundings};
  Exchange called_side{simulation.hosts[1]->identity, Deadlines(Simulation::timeout), surroundings};
  std::unique_ptr<Stream> to_caller;
  std::unique_ptr<Stream> to_called;
  Connection caller{caller_side, 1, Purpose::reporting};
  std::optional<Connection> called;
};

TEST_CASE_METHOD(Relay, "fabric: a program on a host's port that has no key is told nothing more") {
  const std::string hello = to_caller->read();
  to_caller->write(GENERATE(true, false) ? hello : write_note(Welcome{"1", std::string(64, '0')}) + "\n");
  caller.step();
  CHECK(to_caller->read().empty());
  CHECK(to_caller->ending());
}

TEST_CASE_METHOD(Relay, "fabric: a line that was changed or repeated ends the connection") {
  const std::string greeting = pass_on();
  const std::string terms = pass_on();
  REQUIRE((caller.is_open() && called->is_open()));
  caller.send(Finish{.rank = 0});
  const std::string line = to_caller->read();
  SECTION("changed") { to_called->write(replace_all(line, R"("rank":0)", R"("rank":1)")); }
  SECTION("repeated") {
    to_called->write(line);
    called->step();
    REQUIRE(called->take());
    to_called->write(line);
  }
  SECTION("a whole greeting, repeated on a new connection") {
    auto [ours, theirs] = PipeEnd::make();
    to_called = std::move(ours);
    called.emplace(called_side, std::move(theirs));
    to_called->write(greeting);
    called->step();
    to_called->write(terms + line);
  }
  called->step();
  CHECK(called->is_over());
}

}  // namespace
}  // namespace gdr::fabric::made_up
