// The PCIe error counters of the devices and bridges that carry each pair's traffic.
#include <set>

#include "checks/nic/weights.hpp"
#include "checks/path/suspicions.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

std::string function_name(const Pair& pair, const std::string& address) {
  if (address == pair.nic->pci) return say("{} ({})", pair.nic->name, address);
  if (address == pair.gpu->pci) return gpu_label(*pair.gpu);
  return say("The port {}, which serves {} or {},", address, gpu_label(*pair.gpu), pair.nic->name);
}

Finding counts_errors(const Pair& pair, const std::string& address, const Excess& excess) {
  Finding finding{.code = Code::pcie_errors,
                  .status = Status::warn,
                  .confidence = excess.rising ? Confidence::proven : Confidence::suspected,
                  .subjects = {address},
                  .message = say("{} has counted {} on its PCIe link. That points to a bad slot, riser or card.",
                                 function_name(pair, address), join(excess.phrases, ", ")),
                  .evidence = excess.evidence,
                  .fix = {.reboot = true}};
  if (address == pair.nic->pci) finding.subjects.push_back(pair.nic->name);
  return finding;
}

void check_path_errors(const Facts& facts, CheckResult& out) {
  out.skipped = "the kernel shows no PCIe error counters";
  std::set<std::string> seen;
  for (const Pair& pair : facts.plan.default_pairs()) {
    for (const std::string& address : functions_serving(facts.node, pair)) {
      const Counters& counters = facts.node.function(address).errors;
      if (counters.empty() || !seen.insert(address).second) continue;
      out.skipped.clear();
      const Excess excess = find_excess(counters, pcie_counter_limits, facts.node.platform.days_up);
      if (!excess.phrases.empty()) out.add(counts_errors(pair, address, excess));
    }
  }
}

}  // namespace

extern const Check path_errors{
    .id = "path.errors",
    .area = "topology",
    .title = "The PCIe links count few errors",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::pcie_errors},
    .run = check_path_errors,
};

}  // namespace gdr::checks
