#include "model/kernel_log.hpp"

#include <random>

#include "gdr/base/quoting.hpp"
#include "healthy.hpp"
#include "model/reader.hpp"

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
    node.kernel_log = read_kernel_log(Reader(ask), Mode::live);
  }
  std::string xid(int number) {
    return say("NVRM: Xid (PCI:{}): {}, pid=7, name=x, text", gpu().pci.substr(0, 10), number);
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
  log({xid(119)});
  CHECK(answer() == "ready +kernel-log-errors");
  CHECK(finding(Code::kernel_log_errors).subjects == Strings{gpu().pci});
  CHECK(finding(Code::kernel_log_errors).evidence.at(0).source == "kernel log, 1 second after boot");
  CHECK(contains(fix(Code::kernel_log_errors), "firmware"));
}

TEST_CASE_METHOD(Logging, "kernel log: a fault of a bridge names the device below it") {
  log({say("pcieport {}: PCIe Bus Error: severity=Uncorrectable (Non-Fatal)", bridge_above_nic().address)});
  CHECK(contains(finding(Code::kernel_log_errors).message, "a PCIe bridge above " + nic().name));
}

TEST_CASE_METHOD(Logging, "kernel log: a job's own faults, other devices and corrected errors raise nothing") {
  log({xid(13), xid(31), xid(63), xid(94), dmar("0000:02:00.0"), "NVRM: API mismatch: the client has the version 1",
       say("mlx5_core {}: PCIe Bus Error: severity=Corrected", nic().pci),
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
  log({}, {xid(119)});
  CHECK(answer() == "not-ready transfer-failed");
  CHECK(contains(finding(Code::transfer_failed).evidence.at(1).value, "Xid"));
}

TEST_CASE_METHOD(Logging, "kernel log: an older fault of another kind stays a finding of its own") {
  fail_transfers();
  log({xid(119)});
  CHECK(answer() == "not-ready transfer-failed +kernel-log-errors");
}

TEST_CASE_METHOD(Logging, "kernel log: damaged lines stay text, and never fail a node") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed,cert-msc*): the test must repeat
  Strings lines;
  for (int i = 0; i < 500; ++i) {
    std::string line = i % 2 == 0 ? xid(79) : dmar(nic().pci);
    for (int damage = 0; damage < 3; ++damage) line[random() % line.size()] = static_cast<char>(random());
    lines.push_back(line.substr(0, line.size() - random() % 20));
  }
  log(lines);
  for (const KernelLine& line : *node.kernel_log) CHECK(printable(line.text) == line.text);
  CHECK(answer().starts_with("ready +kernel-log-errors"));
}

TEST_CASE_METHOD(Logging, "kernel log: a closed log changes nothing") {
  const std::size_t findings = report().findings.size();
  node.kernel_log = Gap::denied;
  CHECK(answer() == "ready");
  CHECK(report().findings.size() == findings);
}

}  // namespace gdr
