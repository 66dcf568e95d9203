#include "core/pages/render.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

struct Printed : Healthy {
  std::string as(std::string_view format, const Style& style = {}) const {
    Report made = report();
    made.time = "2026-12-25T12:00:00Z";
    return render_as(report_formats, format, made, style);
  }
  std::string brief() const { return as("text"); }
  std::string verbose() const { return as("text", {.verbose = true}); }

  // A second rail, beside the first.
  Nic& add_twin() {
    Nic twin = nic();
    PciFunction function = node.function(twin.pci);
    twin.name = "mlx5_1";
    twin.pci = "0000:f0:00.0";
    twin.card = "0000:f0:00";
    function.address = twin.pci;
    node.pci[twin.pci] = function;
    if (trials.verbs) trials.verbs->devices += " " + twin.name;
    return node.nics.emplace_back(twin);
  }
};

std::string row_of(const std::string& text, std::string_view part) {
  const Strings rows = filter(split(text, "\n"), [&](const std::string& line) { return contains(line, part); });
  return rows.empty() ? "" : rows[0];
}

}  // namespace

TEST_CASE_METHOD(Printed, "text: a healthy node shows nothing that looks like a fault") {
  for (const char* alarming : {"FAIL", "WARN", "UNKNOWN", "errno", " no:", " no,"}) {
    CAPTURE(alarming);
    CHECK(!contains(brief(), alarming));
  }
  CHECK(!contains(verbose(), "errno"));
  CHECK(brief().ends_with("READY  GPUDirect RDMA works on 1 GPU\n"));
}

TEST_CASE_METHOD(Printed, "text: nothing reassures below an alarm, and -v names the route that moved the bytes") {
  refuse(Route::dmabuf, EIO);
  CHECK(!contains(brief(), "moved both ways"));
  CHECK(contains(row_of(verbose(), "proof.transfer"), "by peer memory"));
}

TEST_CASE_METHOD(Printed, "text: a library that will not use GDR is no note") {
  set("NCCL_IB_DISABLE", "1");
  CHECK(row_of(brief(), "will not use GDR:").starts_with("NO      nccl"));
}

TEST_CASE_METHOD(Printed, "text: GDRCopy that is not set up shows only with -v") {
  node.modules["gdrdrv"].running = false;
  CHECK(!contains(lower(brief()), "gdrcopy"));
  CHECK(contains(verbose(), "gdrdrv-not-loaded"));
}

TEST_CASE_METHOD(Printed, "text: beside one modprobe, a change of driver is only mentioned, and the verdict is last") {
  be_passive();
  node.driver.flavour = Flavour::proprietary;
  node.driver.flavour_on_disk = Flavour::proprietary;
  node.modules["nvidia_peermem"].running = false;
  CHECK(contains(brief(), "# Fix driver-proprietary, which is more work"));
  CHECK(!contains(brief(), "nvidia-open"));
  CHECK(contains(row_of(brief(), "nccl"), "follows from peermem-not-loaded"));
  CHECK(brief().ends_with("\nNOT READY  peermem-not-loaded: no route to GPU memory\n"));
}

TEST_CASE_METHOD(Printed, "text: -v starts with host, time and versions") {
  const std::string head = verbose().substr(0, verbose().find("\n\n"));
  CHECK(head.starts_with(node.platform.host));
  for (const std::string& part : {std::string("2026-12-25T12:00:00Z"), std::string(tool_version()),
                                  node.platform.kernel, node.driver.version, nic().firmware})
    CHECK(contains(head, part));
}

TEST_CASE_METHOD(Printed, "text: a faulty rail is named in its row") {
  be_passive();
  add_twin().ports[0].state = std::string("DOWN");
  const std::string row = row_of(brief(), "port-down");
  CHECK(row.starts_with("FAIL"));
  CHECK(contains(row, "mlx5_1"));
}

TEST_CASE_METHOD(Printed, "text: what a passing check says is not printed beside its finding") {
  const std::string passing = row_of(brief(), "every GPU shares");
  REQUIRE(!passing.empty());
  PciFunction& function = node.pci.at(nic().pci);
  function.bridges.clear();
  function.root = "/sys/devices/pci0000:f0";
  if (GENERATE(false, true)) policy.ignored = {Code::topology_far};
  CHECK(!contains(brief() + verbose(), "every GPU shares"));
  CHECK(contains(brief(), "topology-far"));
  CHECK(contains(row_of(verbose(), "path.distance"), "topology-far"));
}

TEST_CASE_METHOD(Printed, "text: -v prints a check's title only where it passed") {
  node.process = Process{.uid = 1000, .memlock = 64 * MiB};
  if (GENERATE(false, true)) policy.ignored = {Code::memlock_low};
  const auto check = std::ranges::find(registry(), "process.memlock", &Check::id);
  CHECK(contains(verbose(), "memlock-low"));
  CHECK(!contains(verbose(), check->title));
}

TEST_CASE_METHOD(Printed, "text: the transfer is not ok where only host memory moved") {
  refuse(Route::dmabuf, 93);
  refuse(Route::peermem, 14);
  CHECK(!contains(brief(), "ok      transfer"));
}

TEST_CASE_METHOD(Printed, "text: a fix, pasted whole, runs its own commands and no others") {
  fail_transfers();
  Report made = report();
  const std::string long_command = "sudo tool" + std::string(90, 'x') + " --flag";
  made.findings = {*made.root_cause()};
  made.root_index = 0;
  made.findings[0].fix = {.steps = {"sudo first", "# A sentence " + std::string(70, 'y') + " reboot\nreboot",
                                    held_back(long_command), "sudo second"},
                          .alternative = {"sudo other", "sudo another"}};
  const std::string text = report_text(made, {});
  const std::size_t start = text.find("  Fix:\n");
  const Strings lines = split(text.substr(start, text.find("\n\n", start) - start), "\n");
  const auto runs = [](const std::string& line) { return !trim(line).starts_with('#'); };
  CHECK(filter(lines, runs) == Strings{"  Fix:", "    sudo first", "    sudo second"});
  CHECK(has(lines, "    " + held_back(long_command)));
  CHECK(has(lines, "    " + held_back("sudo another")));
}

TEST_CASE_METHOD(Printed, "json: the inventory has the kinds of address, and no address") {
  nic().board_id = "MT_0000000838";
  const std::string json = as("json");
  CHECK(contains(json, R"("rail":true)"));
  CHECK(contains(json, R"("board_id":"MT_0000000838")"));
  CHECK(contains(json, R"("gid_kinds":["v2 ipv4")"));
  CHECK(contains(json, R"("basis":"predicted")"));
  CHECK(!contains(json, nic().ports[0].gids->at(0).address));
  CHECK(!contains(json, "data-direct\":"));
}

TEST_CASE_METHOD(Printed, "prometheus: a series for each rail, pair and subject") {
  nic().ports[0].gigabits = 400;
  nic().ports[0].counters["link_downed"] = {.before = 2};
  add_twin().ports[0].state = std::string("DOWN");
  const Strings lines = split(as("prometheus"), "\n");
  CHECK(has(lines, R"(gdr_doctor_rail_up{nic="mlx5_0"} 1)"));
  CHECK(has(lines, R"(gdr_doctor_rail_up{nic="mlx5_1"} 0)"));
  CHECK(has(lines, R"(gdr_doctor_rail_rate_bytes_per_second{nic="mlx5_0"} 50000000000)"));
  CHECK(has(lines, R"(gdr_doctor_rail_errors_total{nic="mlx5_0",counter="link_downed"} 2)"));
  CHECK(has(lines, R"(gdr_doctor_finding{code="port-down",status="fail",scope="node",subject="mlx5_1"} 1)"));
  CHECK(
      has(lines, say(R"(gdr_doctor_pair_route{{gpu="{}",nic="mlx5_0",route="dmabuf",status="works"}} 1)", gpu().pci)));
}

TEST_CASE_METHOD(Printed, "labels: they expire, and say whether the node works") {
  CHECK(as("labels").starts_with("# +expiry-time=2026-12-25T12:20:00Z\n"));
  CHECK(contains(as("labels"), "\nfeature.node.kubernetes.io/gdr-doctor.ready=true\n"));
  nic().ports[0].state = std::string("DOWN");
  CHECK(contains(as("labels"), ".ready=false\n"));
  CHECK(contains(as("labels"), ".root-cause=port-down\n"));
}

TEST_CASE("labels: every code is a valid label value") {
  for (const CodeEntry& code : catalogue()) {
    CAPTURE(code.name);
    CHECK(code.name.size() <= 63);
    CHECK(code.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == code.name.npos);
    CHECK(!code.name.ends_with('-'));
  }
}

}  // namespace gdr
