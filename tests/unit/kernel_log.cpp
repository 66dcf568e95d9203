#include "checks/kernel_log/read.hpp"

#include <random>

#include "base/quoting.hpp"
#include "gdr/reader.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

std::string excerpt_of_log(const std::string& records, const std::string& key = "/dev/kmsg") {
  KernelLogExcerpt excerpt(key);
  excerpt.add(records);
  return excerpt.text();
}

// A healthy node whose kernel logs lines, one a second, before or during the proof.
struct Logging : Healthy {
  std::string records;
  int sequence = 0;

  void log(const Strings& before, const Strings& during = {}) {
    const Ask ask = [&](Kind kind, const std::string& key) {
      for (const std::string& line : kind == Kind::kernel_log ? before : during) {
        ++sequence;
        records += say("3,{},{}000000,-;{}\n", sequence, sequence, line);
      }
      return Answer(excerpt_of_log(records, key));
    };
    node.kernel_log = read_kernel_log(Reader(ask));
  }
  std::string xid(int number) {
    return say("NVRM: Xid (PCI:{}): {}, pid=7, name=x, text", gpu().pci.substr(0, 10), number);
  }
  std::string action(std::string_view from, std::string_view to) {
    return say("NVRM: Xid (PCI:{}): 154, GPU recovery action changed from {} to {}", gpu().pci.substr(0, 10), from, to);
  }
  static std::string dmar(const std::string& device) {
    return say("DMAR: [DMA Write NO_PASID] Request device [{}] fault addr 0x1000", device.substr(5));
  }
};

}  // namespace

TEST_CASE("kernel log: only known lines are kept, and of repeats the last") {
  CHECK(excerpt_of_log("6,1,1000,-;Linux version 6.1\n"
                       "3,2,2000000,-;NVRM: Xid (PCI:0000:18:00): 79, pid=7, name=secret, GPU has fallen off the bus.\n"
                       " DEVICE=+pci:0000:18:00.0;1,2,3 NVRM: API mismatch\n"
                       "3,3,5000000,-;NVRM: Xid (PCI:0000:18:00): 79, pid=8, name=secret, GPU has fallen off the bus.\n"
                       "12,4,6000000,-;NVRM: Xid (PCI:0000:2a:00): 79, written by a program\n") ==
        "4\n5 2 NVRM: Xid (PCI:0000:18:00): 79, pid=8, name=..., GPU has fallen off the bus.");
}

TEST_CASE("kernel log: kernel addresses are never kept") {
  CHECK(excerpt_of_log("7,1,0,-;gdrdrv: nvidia_p2p_get_pages(callback=ffffffffc0a1b2c3) failed [ret = -22]") ==
        "1\n0 1 gdrdrv: nvidia_p2p_get_pages(callback=...) failed [ret = -22]");
}

TEST_CASE_METHOD(Logging, "kernel log: a fault of a GPU that works now is a warning") {
  log({xid(74)});
  CHECK(answer() == "ready +kernel-log-errors");
  CHECK(finding(Code::kernel_log_errors).subjects.texts() == Strings{gpu().pci});
  CHECK(finding(Code::kernel_log_errors).evidence.at(0).source == "kernel log, 1 second after boot");
  CHECK(contains(fix(Code::kernel_log_errors), "firmware"));
}

TEST_CASE_METHOD(Logging, "kernel log: a fault of a bridge names the device below it") {
  log({say("pcieport {}: PCIe Bus Error: severity=Uncorrectable (Non-Fatal)", bridge_above_nic().address)});
  CHECK(contains(finding(Code::kernel_log_errors).message, "a PCIe bridge above " + nic().name));
}

TEST_CASE_METHOD(Logging, "kernel log: a job's own faults, other devices and corrected errors raise nothing") {
  log({xid(13), xid(31), xid(63), xid(94), dmar("0000:02:00.0"), "NVRM: API mismatch: the client has the version 1",
       say("mlx5_core {}: PCIe Bus Error: severity=Corrected", nic().pci), xid(109),
       action("0x0 (None)", "0x3 (Drain P2P)"),
       say("mlx5_core {}: mlx5_cmd_out_err:835:(pid 7): ACCESS_REG(0x805) op_mod(0x1) failed, status bad "
           "operation(0x2), "
           "syndrome (0x1), err(-22)",
           nic().pci),
       say("mlx5_core {}: CREATE_MKEY(0x200) op_mod(0x0) failed", nic().pci)});
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Logging, "kernel log: a line is evidence on the finding that it explains, the proof's own first") {
  fail_transfers();
  log({dmar(nic().pci)}, {dmar(nic().pci), dmar("0000:02:00.0")});
  CHECK(answer() == "not-ready transfer-failed");
  const auto quotes = filter(finding(Code::transfer_failed).evidence,
                             [](const Evidence& evidence) { return contains(evidence.value, "DMAR"); });
  CHECK(collect(quotes, [](const Evidence& quote) { return quote.source; }) ==
        Strings{"kernel log, during this run", "kernel log, 1 second after boot"});
}

TEST_CASE_METHOD(Logging, "kernel log: any fault that comes during a failed transfer belongs to it") {
  fail_transfers();
  log({}, {xid(74)});
  CHECK(answer() == "not-ready transfer-failed");
  CHECK(contains(finding(Code::transfer_failed).evidence.at(1).value, "Xid"));
}

TEST_CASE_METHOD(Logging, "kernel log: an older fault of another kind stays a finding of its own") {
  fail_transfers();
  log({xid(74)});
  CHECK(answer() == "not-ready transfer-failed +kernel-log-errors");
}

TEST_CASE_METHOD(Logging, "kernel log: damaged lines stay text, and never fail a node") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed,cert-msc*): the test must repeat
  Strings lines;
  for (int i = 0; i < 500; ++i) {
    std::string line = i % 2 == 0 ? xid(13) : dmar(nic().pci);
    for (int damage = 0; damage < 3; ++damage) line[random() % line.size()] = static_cast<char>(random());
    lines.push_back(line.substr(0, line.size() - random() % 20));
  }
  log(lines);
  for (const KernelLine& line : *node.kernel_log) CHECK(printable(line.text) == line.text);
  CHECK(answer().starts_with("ready +kernel-log-errors"));
}

TEST_CASE_METHOD(Logging, "kernel log: an Xid that calls for a reboot or a reset fails the node") {
  bool reboot = false;
  SECTION("off the bus") { log({xid(79)}), reboot = true; }
  SECTION("by the catalogue") { log({xid(119)}); }
  SECTION("during the run") { log({}, {xid(48)}); }
  SECTION("reset") { log({action("0x0 (None)", "0x1 (GPU Reset Required)")}); }
  SECTION("reboot") { log({action("0x0 (None)", "0x2 (Node Reboot Required)")}), reboot = true; }
  SECTION("drain and reset") { log({action("0x0 (None)", "0x4 (Drain and Reset)")}); }
  SECTION("again after a recovery") { log({xid(95), action("0x1 (GPU Reset Required)", "0x0 (None)"), xid(95)}); }
  SECTION("after the driver was loaded") { log({"NVRM: loading NVIDIA UNIX x86_64 Kernel Module", xid(95)}); }
  SECTION("another GPU was reset") { log({xid(95), "gdr-doctor: reset 0000:02:00.0"}); }
  SECTION("a reset is not enough") { log({xid(79), "gdr-doctor: reset " + gpu().pci}), reboot = true; }
  CHECK(answer() == "not-ready gpu-error");
  CHECK(finding(Code::gpu_error).scope == Scope::node);
  CHECK(finding(Code::gpu_error).subjects.texts() == Strings{gpu().pci});
  CHECK(finding(Code::gpu_error).evidence.size() == 1);
  CHECK(finding(Code::gpu_error).fix.reboot == reboot);
}

TEST_CASE_METHOD(Logging, "kernel log: a GPU that has recovered since gets only a warning") {
  SECTION("the driver says so") { log({xid(95), action("0x1 (GPU Reset Required)", "0x0 (None)")}); }
  SECTION("the driver was loaded again") { log({xid(79), "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64"}); }
  SECTION("it was reset") { log({xid(119), "gdr-doctor: reset " + gpu().pci}); }
  CHECK(answer() == "ready +kernel-log-errors");
}

TEST_CASE_METHOD(Logging, "kernel log: NVML knows whether the driver still waits for a reset") {
  gpu_trial().state.recovery_action = recovery::reset;
  CHECK(answer() == "not-ready gpu-error");
  node.kernel_log = std::vector<KernelLine>{
      {.text = "NVRM: Xid (PCI:0000:18:00): 119, Timeout waiting for RPC from GSP", .device = "0000:18:00"}};
  gpu_trial().state.recovery_action.reset();
  CHECK(answer() == "not-ready gpu-error");
  gpu_trial().state.recovery_action = recovery::none;
  CHECK(answer() == "ready +kernel-log-errors");
}

TEST_CASE_METHOD(Logging, "kernel log: an Xid's words in a program's name fail no node") {
  log({"a.out[7]: segfault at 0 ip 1 sp 2 error 4 in " + xid(79)});
  CHECK(answer().starts_with("ready"));
}

TEST_CASE("kernel log: who built the driver is never kept") {
  CHECK(excerpt_of_log("4,1,0,-;NVRM: loading NVIDIA UNIX Open Kernel Module  1.2  Release Build  (alice@pc)") ==
        "1\n0 1 NVRM: loading NVIDIA");
}

TEST_CASE_METHOD(Logging, "kernel log: a flood of other errors does not hide an Xid 79") {
  Strings lines;
  for (int i = 0; i < 600; ++i) lines.push_back(dmar(say("0000:{:02x}:{:02x}.0", 0xe0 + i / 32, i % 32)));
  lines.push_back(xid(79));
  log(lines);
  CHECK(answer() == "not-ready gpu-error");
}

TEST_CASE_METHOD(Logging, "kernel log: DMAR may write an address with 0x") {
  log({say("DMAR: [DMA Read NO_PASID] Request device [0x{}:0x{}] fault addr 0x1000 [fault reason 0x06]",
           nic().pci.substr(5, 2), nic().pci.substr(8))});
  CHECK(finding(Code::kernel_log_errors).subjects.texts() == Strings{nic().name});
}

TEST_CASE_METHOD(Logging, "kernel log: text that is no record does not pass for a clean log") {
  Status expected = Status::skip;
  SECTION("dmesg") { records = "[ 8123.456789] " + xid(79) + "\n"; }
  SECTION("indented") { records = " " + xid(79) + "\n"; }
  SECTION("junk among records") { records = "6,0,0,-;Linux\nbuild 1.2.3; x\n"; }
  SECTION("records, as Windows saves them") {
    records =
        "\xef\xbb\xbf"
        "6,0,0,-,caller=T1;Linux\r\n SUBSYSTEM=pci\r\n\r\n";
    expected = Status::pass;
  }
  log({});
  const auto lines = filter(report().checks, [](const CheckReport& line) { return line.check->id == "gpu.log"; });
  CHECK(lines.at(0).status == expected);
}

TEST_CASE_METHOD(Logging, "kernel log: a closed log changes nothing") {
  const std::size_t findings = report().findings.size();
  node.kernel_log = Gap::denied;
  CHECK(answer() == "ready");
  CHECK(report().findings.size() == findings);
}

}  // namespace gdr
