#include "commands/fleet/fleet.hpp"

#include "base/timestamps.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

struct Reports : Healthy {
  Fleet fleet;

  std::string json(const std::string& host, bool pretty = false, const char* time = "2026-12-25T12:00:00Z") {
    node.platform.host = host;
    Report made = report();
    made.time = time;
    return report_json(made, {.pretty = pretty});
  }
  FleetSummary read(const std::string& text, const Strings& expected = {}) {
    fleet.read("input", [&](const auto& take) { take(text); });
    return fleet.summarise(expected, parse_time("2026-12-25T00:00:00Z"), parse_time("2026-12-25T18:00:00Z"));
  }
};

std::string hosts_of(const FleetSummary& summary) {
  return fold_hosts(collect(summary.nodes, [](const FleetSummary::Member& node) { return node.host; }));
}

// "host verdict" for each node.
Strings verdicts_of(const FleetSummary& summary) {
  Strings verdicts = collect(summary.nodes, [](const FleetSummary::Member& node) {
    return say("{} {}", node.host, name_of(node.outcome->verdict));
  });
  std::ranges::sort(verdicts);
  return verdicts;
}

constexpr const char* hour_later = "2026-12-25T13:00:00Z";

Strings outliers_of(const FleetSummary& summary) {
  return collect(summary.outliers, [](const FleetSummary::Outlier& odd) {
    return say("{} {} {}: {} ({})", fold_hosts(odd.hosts), odd.subject, odd.fact, odd.value, odd.majority);
  });
}

}  // namespace

TEST_CASE_METHOD(Reports, "reports among prefixes, banners and errors") {
  const std::string text = "Welcome {to} the cluster\r\n" + json("n1") + "n2: " + json("n2") +
                           "ssh: connect to host n9 port 22: No route\n 3: " + replace_all(json("n3"), "\n", "\r\n") +
                           "[" + json("n4", true) + "," + json("n5") + "]" + json("n6").substr(0, 900) + "\n" +
                           json("n7");
  const FleetSummary summary = read(text);
  CHECK(hosts_of(summary) == "n[1-5,7]");
  CHECK(contains(summary.unreadable.at(0).reason, "cut off"));
  CHECK(summary.missing == Strings{"n6", "n9"});
  CHECK(summary.exit_status() == 2);
}

TEST_CASE("times as other tools rewrite them") {
  for (const char* time : {"2026-12-25 12:00:00Z", "2026-12-25T17:30:00+05:30", "2026-12-25t08:00:00-0400"})
    CHECK(format_time(parse_time(time).value_or(0)) == "2026-12-25T12:00:00Z");
  CHECK(!parse_time("2026-12-25T12:00:00"));
}

TEST_CASE_METHOD(Reports, "pretty reports of two hosts, interleaved") {
  const Strings a = split(json("a", true), "\n"), b = split(json("b", true), "\n");
  std::string text;
  for (std::size_t i = 0; i < a.size(); ++i)
    text += say("a: {}\r\nb: {}\r\n{}", a[i], b[i], i == 9 ? "a: Warning: low disk\n" : "");
  CHECK(hosts_of(read(text)) == "a,b");
}

TEST_CASE_METHOD(Reports, "lines that srun has broken") {
  const std::string a = json("a"), b = json("b");
  std::string text;
  for (std::size_t at = 0; at + 1 < a.size(); at += 7)
    text += say("0: {}\n1: {}\n", cut(a.substr(at, 7), '\n').first, cut(b.substr(at, 7), '\n').first);
  CHECK(hosts_of(read(text)) == "a,b");
}

TEST_CASE_METHOD(Reports, "the newest report of a host counts") {
  std::string text = json("n1") + json("n2", false, "2026-12-20T00:00:00Z");
  fail_transfers();
  const FleetSummary summary = read(text + json("N1", false, "2026-12-24T00:00:00Z"), {"n1.cluster", "N2", "n3", "n3"});
  CHECK(summary.groups.size() == 1);
  CHECK(summary.stale == Strings{"n2"});
  CHECK(summary.missing == Strings{"n3"});
}

TEST_CASE_METHOD(Reports, "fleet: a report is replaced only by a later one that looked at no less") {
  const bool in_order = GENERATE(true, false);
  Gpu second = gpu();
  second.pci = "0000:f0:00.0";
  const Trials passed = trials;
  std::string broken;
  const auto break_then_repair = [&] {
    fail_transfers();
    broken = json("n1");
    trials = passed;
  };
  std::string expected = "n1 not-ready";
  const char* time = hour_later;

  SECTION("the same run after the repair") {
    break_then_repair();
    expected = "n1 ready";
  }
  SECTION("a passive run") {
    break_then_repair();
    be_passive();
  }
  SECTION("a run on one GPU") {
    node.gpus.push_back(second);
    break_then_repair();
    policy.gpus = {gpu().pci};
    REQUIRE(report().verdict == Verdict::ready);
  }
  SECTION("a run that expects less") {
    policy.expect_gpus = 2;
    broken = json("n1");
    policy = {};
  }
  SECTION("a run that could not read the kernel log") {
    node.kernel_log = std::vector<KernelLine>();
    break_then_repair();
    node.kernel_log = Gap::denied;
  }
  SECTION("a run on a busy GPU") {
    break_then_repair();
    gpu_trial().state.processes = 1;
    trials.pairs.clear();
    REQUIRE(report().verdict == Verdict::unknown);
  }
  SECTION("a run of the same second") {
    break_then_repair();
    time = "2026-12-25T12:00:00Z";
  }
  SECTION("a run dated months ahead") {
    break_then_repair();
    time = "2027-06-01T00:00:00Z";
  }
  const std::string later = json("n1", false, time);
  CHECK(verdicts_of(read(in_order ? broken + later : later + broken)) == Strings{expected});
}

TEST_CASE_METHOD(Reports, "fleet: a later passive report adds its faults and warnings to a proof") {
  const std::string proof = json("n1") + json("n2");
  be_passive();
  node.modules["nv_peer_mem"].running = true;
  const std::string warned = json("n1", false, hour_later);
  nic().ports[0].state = std::string("DOWN");
  const FleetSummary summary = read(proof + warned + json("n2", false, hour_later));
  CHECK(verdicts_of(summary) == Strings{"n1 ready", "n2 not-ready"});
  CHECK(has(summary.warnings.at("peermem-legacy").hosts, "n1"));
}

TEST_CASE_METHOD(Reports, "fleet: a report dated far ahead is stale") {
  CHECK(read(json("n1", false, "2027-06-01T00:00:00Z")).stale == Strings{"n1"});
}

TEST_CASE_METHOD(Reports, "fleet: two nodes with one name stay two") {
  const std::string name = GENERATE("redacted-host", "localhost", "ubuntu");
  if (name == "ubuntu") gpu().uuid = "GPU-11111111-2222-3333-4444-555555555555";
  const std::string healthy = json(name, false, hour_later);
  if (name == "ubuntu") gpu().uuid = "GPU-66666666-2222-3333-4444-555555555555";
  fail_transfers();
  const FleetSummary summary = read(json(name) + healthy);
  CHECK(verdicts_of(summary) == Strings{name + " not-ready", name + " ready"});
  CHECK(contains(fleet_text(summary, {}), say("  {}  not-ready  input, line 1\n", name)));
}

TEST_CASE_METHOD(Reports, "fleet: a GPU or a launcher's label tells which localhost it is") {
  gpu().uuid = "GPU-11111111-2222-3333-4444-555555555555";
  const std::string repaired = json("localhost", false, hour_later);
  fail_transfers();
  SECTION("the same GPU") { CHECK(verdicts_of(read(json("localhost") + repaired)) == Strings{"localhost ready"}); }
  SECTION("labels") {
    CHECK(verdicts_of(read("n1: " + json("localhost") + "n2: " + repaired)) == Strings{"n1 not-ready", "n2 ready"});
  }
}

TEST_CASE_METHOD(Reports, "fleet: a short name and its full one are one node") {
  const std::string text =
      json("gpu001") + json("GPU001.cluster") + json("n1.a") + json("n1.b") + json("10.0.0.1") + json("10.0.0.2");
  CHECK(read(text).nodes.size() == 5);
}

TEST_CASE_METHOD(Reports, "fleet: reports as containers and terminals leave them") {
  const bool pretty = GENERATE(false, true);
  const Strings lines = split(json("n1", pretty), "\n");
  const auto each_line = [&](const std::string& before, const std::string& after) {
    return before + join(lines, after + "\n" + before) + after + "\n";
  };
  const auto in_records = [&](const auto& record) {
    constexpr std::size_t size = 30;
    std::string records;
    for (const std::string& line : lines) {
      for (std::size_t at = 0; at < line.size(); at += size)
        records += record(line.substr(at, size), at + size >= line.size());
    }
    return records;
  };
  std::string text;
  SECTION("kubectl --prefix") { text = each_line("[pod/gdr-x7/check] ", ""); }
  SECTION("with --timestamps") { text = each_line("[pod/gdr-x7/check] 2026-12-25T12:00:00.123456789Z ", ""); }
  SECTION("colour behind rsyslog") { text = each_line("#033[31mn1: #033[0m", "#033[0m"); }
  SECTION("colour behind cat -v") { text = each_line("^[[31mn1: ^[[0m", "^[[0m"); }
  SECTION("sudo's prompt") { text = "[sudo] password for alice: " + each_line("", ""); }
  SECTION("CRI") {
    text = in_records([](const std::string& piece, bool last) {
      constexpr const char* time = "2026-12-25T13:00:00.1+01:00";
      return say("{} stdout {} {}\n{} stderr F slow\n", time, last ? "F" : "P", piece, time);
    });
  }
  SECTION("Docker") {
    text = in_records([](const std::string& piece, bool last) {
      const std::string escaped = replace_all(replace_all(piece, "\\", "\\\\"), "\"", "\\\"");
      return R"({"log":")" + escaped + (last ? "\\n" : "") + R"(","stream":"stdout","time":"2026-12-25T12:00:00Z"})" +
             "\n";
    });
  }
  const FleetSummary summary = read(text);
  CHECK(verdicts_of(summary) == Strings{"n1 ready"});
  CHECK(summary.unreadable.empty());
}

TEST_CASE_METHOD(Reports, "outliers are sought among like hardware, even where all are ready") {
  std::string text = json("a1") + json("a2");
  node.modules["nvidia_peermem"].running = false;
  text += json("a3");
  node.pci.at(gpu().pci).device = 0x26b5;
  node.platform.kernel = "6.8";
  const FleetSummary summary = read(text + json("b1"));
  REQUIRE(summary.outliers.size() == 1);
  CHECK(summary.outliers[0].hosts == Strings{"a3"});
  CHECK(summary.outliers[0].fact == "nvidia_peermem");
  CHECK(summary.exit_status() == 0);
  CHECK(summary.exit_status(FailOn::warn) == 1);
  CHECK(
      fleet_text(summary, {}).starts_with("Less than like hardware\n  a3  nvidia_peermem not loaded (most: loaded)\n"));
}

TEST_CASE_METHOD(Reports, "fleet: a node that has more than its peers, or only other versions, fails nothing") {
  nic().ports[0].gigabits = 200;
  const std::string usual = json("n1") + json("n2");
  nic().ports[0].gigabits = 400;
  nic().firmware = "1.1";
  const FleetSummary summary = read(usual + json("n3"));
  CHECK_FALSE(summary.outliers.empty());
  CHECK(summary.exit_status(FailOn::warn) == 0);
}

TEST_CASE_METHOD(Reports, "fleet: the list of hosts to drain has only names of single nodes") {
  const std::string ready = json("n1");
  fail_transfers();
  const std::string broken =
      json("n2") + json("n3") + json("ALL") + json("localhost") + json("$(reboot)") + json("a,b");
  CHECK(fleet_hosts(read(ready + broken)) == "n[2-3]\n");
}

TEST_CASE_METHOD(Reports, "the broken come first, with their fix") {
  const std::string ready = json("n1") + json("n2") + json("n5");
  nic().ports[0].state = std::string("INIT");
  const FleetSummary summary = read(ready + json("n3") + json("n4"));
  CHECK(summary.groups.at(0).root_cause == "port-down");
  CHECK(fleet_text(summary, {}) ==
        "Not ready\n  n[3-4]  port-down: mlx5_0 is down (ib0, 0000:19:00.0)\n\n5 nodes: 3 ready, 2 not-ready\n");
  CHECK(contains(fleet_text(summary, {.verbose = true}), "  On: n[3-4]\n  Usual fix"));
  CHECK(summary.groups.at(0).fix.steps == usual_fix(Code::port_down));
  CHECK(summary.exit_status() == 1);
  CHECK(summary.exit_status(FailOn::never) == 0);
}

TEST_CASE_METHOD(Reports, "fleet: a report does not decide which fix is printed") {
  fail_transfers();
  Report made = report();
  made.time = "2026-12-25T12:00:00Z";
  made.findings.at(made.root_index.value()).fix = {.steps = {"sudo update-grub"}, .reboot = true};
  made.summary += "; run sudo update-grub";
  const FleetSummary summary = read(report_json(made, {}));
  CHECK_FALSE(contains(fleet_text(summary, {.verbose = true}) + fleet_json(summary, {}), "sudo update-grub"));
  CHECK(summary.groups.at(0).fix.steps == usual_fix(made.root_cause()->code));
  CHECK(summary.groups.at(0).needs_reboot);
  CHECK(summary.groups.at(0).fixes_differ);
}

TEST_CASE_METHOD(Reports, "a warning fails a fleet only on request") {
  node.modules["nv_peer_mem"].running = true;
  const FleetSummary summary = read(json("n1"));
  CHECK(summary.exit_status() == 0);
  CHECK(summary.exit_status(FailOn::warn) == 1);
}

TEST_CASE_METHOD(Reports, "every host that a launcher names has a report or is listed") {
  const std::string line = GENERATE(
      "n9: bash: gdr-doctor: command not found", "pdsh@login: n9: ssh exited with exit code 255",
      "ssh: connect to host n9 port 22: No route to host", "ssh: Could not resolve hostname n9: Name or service",
      "root@n9: Permission denied (publickey).", "clush: n9: exited with exit code 127",
      "srun: error: n9: task 3: Exited with exit code 2", "[2] 12:00:00 [FAILURE] n9 Exited with error code 255",
      "---------------\nn9\n---------------\nbash: gdr-doctor: command not found", "[pod/n9/check] exec format error",
      "n9 | UNREACHABLE!: Failed to connect", "n9 | CHANGED | rc=0 | (stdout) ", "n9 | FAILED | rc=127 >>\nnot found",
      R"(n9 | FAILED! => {"rc": 127,"stderr": "not found","stdout": ""})", "ok: [n9]",
      R"({"plays": [{"tasks": [{"hosts": {"n9": {"unreachable": true, "msg": "no route"}}}]}]})",
      R"({"schema":"gdr-doctor.report/1","host":"n9","time":"2026-12)", R"(n9: {"schema":"gdr-doctor.report/2"})");
  CAPTURE(line);
  const FleetSummary summary = read("n1: Warning: Permanently added 'n1'\nn1: " + json("n1") +
                                    "pdsh@login: n1: ssh exited with exit code 1\n" + line + "\n");
  CHECK(hosts_of(summary) == "n1");
  CHECK(summary.missing == Strings{"n9"});
  CHECK(summary.unreadable.size() == 1);
  CHECK(summary.exit_status() == 2);
}

TEST_CASE_METHOD(Reports, "a banner names no host") {
  const FleetSummary summary = read("Welcome: GPU cluster\nWarning: be nice\n-----\nRules\n-----\n" + json("n1"));
  CHECK(summary.unreadable.empty());
}

TEST_CASE_METHOD(Reports, "a task of srun that gave no report is listed") {
  const FleetSummary summary = read("0: " + json("n1") + "1: slurmstepd: error: execve(): No such file\n");
  CHECK(summary.missing.empty());
  CHECK(summary.unreadable.at(0).reason.starts_with("task 1 gave no report"));
}

TEST_CASE_METHOD(Reports, "a pretty report on Ansible's one line") {
  const std::string escaped = replace_all(std::string(trim(json("n1", true))), "\n", "\\r\\n");
  const FleetSummary summary = read("n1 | CHANGED | rc=0 | (stdout) " + escaped + "\\r\\n\n");
  CHECK(hosts_of(summary) == "n1");
  CHECK(summary.unreadable.empty());
}

TEST_CASE_METHOD(Reports, "a NIC is compared with the one in its slot") {
  Nic front_end = nic();
  front_end.name = "mlx5_1";
  front_end.pci = "0000:f0:00.0";
  front_end.ports[0].gigabits = 100;
  node.nics.push_back(front_end);
  nic().ports[0].gigabits = 400;
  const std::string usual = json("n1") + json("n2");

  SECTION("a rail at the rate of another kind of NIC") {
    nic().ports[0].gigabits = 100;
    CHECK(outliers_of(read(usual + json("n3"))) == Strings{"n3 mlx5_0 port rate: 100 Gb/s (400 Gb/s)"});
  }
  SECTION("other addresses make no difference") {
    node.nics[1].pci = "0000:f1:00.0";
    CHECK(outliers_of(read(usual + json("n3"))).empty());
  }
  SECTION("a missing card, whose name has passed to the next") {
    const std::string absent = say("n3 mlx5_0 device at {}: absent (present)", nic().pci);
    node.nics.erase(node.nics.begin());
    nic().name = "mlx5_0";
    CHECK(outliers_of(read(usual + json("n3"))) == Strings{"n3  active ports: 1 (2)", "n3  nics: 1 (2)", absent});
  }
}

TEST_CASE_METHOD(Reports, "a NIC that is much slower than its like on other nodes") {
  const auto timed = [&](const std::string& host, std::int64_t megabits) {
    pair_trial().bandwidth = Bandwidth{.to_gpu = 390'000, .from_gpu = megabits, .host = 390'000};
    return json(host);
  };
  const std::string text = timed("n1", 380'000) + timed("n2", 350'000) + timed("n3", 210'000) + timed("n4", 385'000);
  CHECK(outliers_of(read(text)) == Strings{"n3 mlx5_0 bandwidth: 210 Gb/s (380 Gb/s)"});
}

TEST_CASE_METHOD(Reports, "no cell can become a formula") {
  const std::string csv = fleet_csv(read(json("=cmd|x") + json("\t@sum(1)") + json("a\",=1;=2")));
  for (const char* cell : {"\n\"'=cmd|x\",", "\n\"'@sum(1)\",", "\n\"a\"\",=1,=2\","}) CHECK(contains(csv, cell));
}

TEST_CASE("host lists fold and unfold") {
  for (const char* list : {"gpu[001-017,042]", "n[8-11]", "n[098-101]", "login,r1n[1-2],r2n1", "g1-ib,g2-ib"})
    CHECK(fold_hosts(parse_host_list(list)) == list);
  CHECK(parse_host_list("a\rb\xc2\xa0\r") == Strings{"a", "b"});
  CHECK(parse_host_list("NODELIST\r\n\r\n[gpu]\r\nr[1-2]n[1] # racks\r\nx slots=8,y\r\n") ==
        Strings{"r1n1", "r2n1", "x", "y"});
  for (const char* wrong : {"", "n[3-1]", "n[1", "Our GPU nodes", "$(x)"})
    CHECK_THROWS_AS(parse_host_list(wrong), std::invalid_argument);
  CHECK(fold_hosts({"g1.site7.example", "g2.site7.example"}) == "g[1-2]");
  CHECK(fold_hosts({"a;reboot"}) == "'a;reboot'");
}

TEST_CASE("host lists with a heading, and tables") {
  for (const char* list :
       {"Node\ng1\ng2\n", "Host Name\ng1\ng2", "GPU nodes:\n-----\ng[1-2]", "hostname,rack\ng1,r1\ng2,r2\n",
        "```csv\nhost,rack\n\x1b[1mg1\x1b[0m,r1\ng2,r1\n```\n",
        "Rack 7 inventory;;\r\n\r\nRack;Node Name;Note\r\nr1;g1;\"a; b\"\r\n;g2;new #2\r\n;;\r\n",
        "rack\thost\n\tg1\nr2\tg2", "\"name\",\"ip\"\n\"g[1,2]\",\"10.0.0.1\"",
        "NODELIST NODES PARTITION STATE\ng1 1 batch* idle\ng2     1 batch* drain",
        "| Rack | Host |\n|---|---|\n| r1 | g1 |\n| r1 | g2 |", "host,rack\ng1,r1\nhost,rack\ng2,r1"}) {
    CAPTURE(list);
    CHECK(parse_host_list(list) == Strings{"g1", "g2"});
  }
  CHECK(parse_host_list("login,node") == Strings{"login", "node"});
  CHECK(parse_host_list("login\ng1,g2\ng3,g4").size() == 5);
  CHECK_THROWS_WITH(parse_host_list("g1,rack1\ng2,rack1"),
                    "looks like a table; add a heading with 'host' above the names, or put one on each line");
}

TEST_CASE("host lists have a limit on the bytes of their names") {
  CHECK_THROWS_WITH(parse_host_list(std::string(240, 'n') + "[1-999999]"),
                    "line 1: '" + std::string(60, 'n') + "' takes the list past the limit of 16 MiB of names");
}

TEST_CASE("host lists in an Ansible inventory") {
  CHECK(parse_host_list("; racks\n[gpu]\ng[008:010]\nr[a:b]n[1:5:4] note=\"x, y\"\n[gpu:vars]\nuser = root\n"
                        "[all:children]\ngpu\n[login]\nl1:2222 ansible_user=x\n") ==
        Strings{"g008", "g009", "g010", "ran1", "ran5", "rbn1", "rbn5", "l1"});
  CHECK(parse_host_list("  hosts (2):\n    a\n    b\n") == Strings{"a", "b"});
  for (const char* wrong : {"n[3:1]", "n[1:9:0]", "n[a:3]", "n1:0", "n1:x"})
    CHECK_THROWS_AS(parse_host_list(wrong), std::invalid_argument);
}

TEST_CASE("host lists with ports keep their order") {
  const auto entries = parse_host_entries("b[1-2]:7000,a,127.0.0.1:[7001-7002],[::1]:7003,fe80::1\n[::2]");
  const auto text = [](const HostEntry& host) { return say("{} {}", host.name, host.port.value_or(0)); };
  CHECK(collect(entries, text) ==
        Strings{"b1 7000", "b2 7000", "a 0", "127.0.0.1 7001", "127.0.0.1 7002", "::1 7003", "fe80::1 0", "::2 0"});
}

}  // namespace gdr
