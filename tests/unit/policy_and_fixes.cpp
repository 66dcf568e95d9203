#include <cerrno>

#include "checks/libraries/library_names.hpp"
#include "healthy.hpp"

namespace gdr {

TEST_CASE_METHOD(Healthy, "an ignored cause leaves the failed transfer to the next suspect, then to itself") {
  fail_transfers();
  bridge_above_nic().acs_control = 0x1d;
  node.pci.at(nic().pci).iommu_type = std::string("DMA-FQ");
  policy.ignored = {Code::acs_redirect};
  CHECK(answer() == "not-ready iommu-translating");
  policy.ignored.push_back(Code::iommu_translating);
  CHECK(answer() == "not-ready transfer-failed");
  policy.ignored.push_back(Code::transfer_failed);
  CHECK(report().verdict == Verdict::unknown);
}

TEST_CASE_METHOD(Healthy, "ignoring a cause does not meet a requirement") {
  SECTION("of a route") {
    node.modules["nvidia_peermem"].running = false;
    refuse(Route::peermem, EFAULT);
    policy.required = {"peermem"};
    CHECK(report().summary == "peermem-not-loaded: peer memory is required; run modprobe nvidia-peermem");
    policy.ignored = {Code::peermem_not_loaded};
  }
  SECTION("of a library") {
    set("NCCL_IB_DISABLE", "1");
    policy.required = {"nccl"};
    CHECK(answer() == "not-ready env-disables-gdr");
    policy.ignored = {Code::env_disables_gdr};
  }
  SECTION("of GDRCopy") {
    node.modules["gdrdrv"].running = false;
    policy.required = {"gdrcopy"};
    policy.ignored = {Code::gdrdrv_not_loaded, Code::gdrcopy_library_missing};
  }
  CHECK(answer() == "not-ready job-without-gdr");
}

TEST_CASE_METHOD(Healthy, "--fail reaches warnings and the tests on host memory, and no other unknown") {
  pair_trial() = {.host = {.outcome = Outcome::fails, .registered = true, .wc_status = 12}};
  trials.interruptions = {{.gpu = gpu().pci, .call = "cuInit"}};
  policy.escalated = {Code::probe_timeout, Code::scatter_to_cqe_on};
  CHECK(answer() == "unknown probe-timeout");
  policy.escalated.push_back(Code::host_loopback_failed);
  CHECK(answer() == "not-ready host-loopback-failed");
}

TEST_CASE_METHOD(Healthy, "a check shows its title only where it passed") {
  gpu().bar1_bytes = 256 * MiB;
  CHECK(check("gpu.bar1").line == "bar1-small: BAR1 is only 256 MiB");
  policy.ignored = {Code::bar1_small};
  CHECK(check("gpu.bar1").line == "bar1-small: BAR1 is only 256 MiB (ignored)");
  for (const CheckReport& line : report().checks) {
    CHECK(!line.line.empty());
    if (line.status != Status::pass) CHECK(line.line != line.check->title);
  }
}

TEST_CASE_METHOD(Healthy, "the summary carries the figures") {
  policy.expect_gpus = 8;
  CHECK(report().summary == "device-count-low: only 1 of 8 GPUs on the bus");
}

TEST_CASE_METHOD(Healthy, "the other way out does not run when both are pasted") {
  be_passive();
  node.libraries[soname::verbs] = std::string("/usr/lib/libibverbs.so.1.8.28.0");
  node.modules["nvidia_peermem"] = {.running = false, .file = Gap::absent};
  const Strings alternative = finding(Code::dmabuf_library_too_old).fix.alternative;
  CHECK(std::ranges::any_of(alternative, is_held_back));
  CHECK(std::ranges::all_of(alternative, is_comment));
}

TEST_CASE("merged fixes keep each command between the steps that it belongs with") {
  CheckResult result;
  for (const char* name : {"a", "b", "a", "c"}) {
    result.add({.subjects = {name}, .message = "same", .fix = {.steps = {"# Why:", say("edit {}", name), "apply"}}});
  }
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].subjects.texts() == Strings{"a", "b", "c"});
  CHECK(result.findings[0].fix.steps == Strings{"# Why:", "edit a", "edit b", "edit c", "apply"});
}

TEST_CASE("every title in the catalogue can stand in a drain reason") {
  for (const CodeEntry& code : catalogue()) {
    CAPTURE(code.name);
    CHECK(code.title.find_first_of("'\"`$\\|;&<>") == code.title.npos);
    CHECK(code.name.size() + 2 + code.title.size() <= 80);
  }
}

TEST_CASE("no fix in the catalogue reboots, removes a driver or starts a subnet manager when pasted") {
  for (const CodeEntry& code : catalogue()) {
    for (const std::string& step : usual_fix(code.code)) {
      CAPTURE(code.name, step);
      for (const char* harm : {"reboot", "rmmod", "dkms remove", "--force", "opensm", "--allow-busy", "dmesg"}) {
        CHECK((is_comment(step) || !contains(step, harm)));
      }
    }
  }
}

}  // namespace gdr
