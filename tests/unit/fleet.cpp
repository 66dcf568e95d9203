#include "gdr/formats/fleet.hpp"

#include "gdr/base/timestamps.hpp"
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
    return fleet.summarise(expected, parse_time("2026-12-25T00:00:00Z"));
  }
};

std::string hosts_of(const FleetSummary& summary) {
  return fold_hosts(collect(summary.nodes, [](const NodeReport& node) { return node.host; }));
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

TEST_CASE_METHOD(Reports, "outliers are sought among like hardware, even where all are ready") {
  std::string text = json("a1") + json("a2");
  node.modules["nvidia_peermem"].running = false;
  text += json("a3");
  gpu().name = "NVIDIA L40";
  node.platform.kernel = "6.8";
  const FleetSummary summary = read(text + json("b1"));
  REQUIRE(summary.outliers.size() == 1);
  CHECK(summary.outliers[0].hosts == Strings{"a3"});
  CHECK(summary.outliers[0].fact == "nvidia_peermem");
  CHECK(summary.exit_status() == 0);
}

TEST_CASE_METHOD(Reports, "the broken come first, with their fix") {
  const std::string ready = json("n1") + json("n2");
  nic().ports[0].state = std::string("INIT");
  const FleetSummary summary = read(ready + json("n3"));
  CHECK(summary.groups.at(0).root_cause == "port-down");
  CHECK(contains(fleet_text(summary, {}), "start opensm"));
  CHECK(summary.exit_status() == 1);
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

}  // namespace gdr
