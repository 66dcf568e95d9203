// PCIe links that run below what both of their ends allow.
#include <set>

#include "checks/gpu/gpu_traits.hpp"
#include "checks/path/suspicions.hpp"
#include "gdr/check.hpp"

namespace gdr {

Strings functions_serving(const Node& node, const Pair& pair) {
  if (!pair.distance) return {};
  const PciFunction& gpu = node.function(pair.gpu->pci);
  const PciFunction& nic = node.function(pair.nic->pci);
  // A coherent GPU moves no data over PCIe.
  const bool gpu_on_path = !is_coherent(node, *pair.gpu);
  // In a virtual machine, the link figures above the switch are not those of the hardware.
  const bool stop_at_switch = node.platform.virtual_machine && gpu_on_path;
  Strings functions = stop_at_switch ? bridges_between(gpu, nic) : nic.bridges;
  if (gpu_on_path && !stop_at_switch) {
    for (const std::string& bridge : gpu.bridges) add_once(functions, bridge);
  }
  functions.push_back(nic.address);
  if (gpu_on_path) functions.push_back(gpu.address);
  return functions;
}

std::string why_no_path_is_known(const Facts& facts) {
  const auto placed = [&](const std::string& address) { return !facts.node.function(address).root.empty(); };
  const auto has_path = [&](const Pair& pair) { return placed(pair.gpu->pci) && placed(pair.nic->pci); };
  const bool unseen = !facts.node.source->shows_a_process && std::ranges::none_of(facts.plan.pairs, has_path);
  return unseen ? "the place of a device in the PCIe tree is unknown" : "";
}

Strings degraded_links(const Node& node, const Pair& pair) {
  return filter(functions_serving(node, pair), [&](const std::string& address) {
    const PciFunction& lower = node.function(address);
    const PciFunction* upper = link_partner(node.pci, lower);
    if (!upper) return false;
    const Link ceiling = link_ceiling(lower, *upper);
    // GPUs and switches slow their links when idle; NICs do not.
    const bool slow = address == pair.nic->pci && lower.link.speed > 0 && lower.link.speed < ceiling.speed;
    const bool narrow = lower.link.width > 0 && lower.link.width < ceiling.width;
    return slow || narrow;
  });
}

namespace checks {
namespace {

bool is_switch_uplink(const Node& node, const Pair& pair, const std::string& address) {
  return has(node.function(pair.gpu->pci).bridges, address) && has(node.function(pair.nic->pci).bridges, address);
}

std::string link_name(const Node& node, const Pair& pair, const std::string& address) {
  if (address == pair.nic->pci) return "The PCIe link of " + pair.nic->name;
  if (address == pair.gpu->pci) return "The PCIe link of " + gpu_label(*pair.gpu);
  if (is_switch_uplink(node, pair, address))
    return "The link from the CPU to the PCIe switch of " + gpu_label(*pair.gpu);
  return say("A PCIe link between {} and {}", gpu_label(*pair.gpu), pair.nic->name);
}

Finding degraded_link(const Node& node, const Pair& pair, const std::string& address) {
  const PciFunction& lower = node.function(address);
  const PciFunction& upper = *link_partner(node.pci, lower);
  const std::string rates = say("{}, where both ends allow {}", lower.link.text(), link_ceiling(lower, upper).text());
  Finding finding{.code = Code::link_degraded,
                  .status = Status::warn,
                  .subjects = {address},
                  .message = say("{} runs at {}.", link_name(node, pair, address), rates),
                  .evidence = {{say("link from {} to {}", upper.address, address), rates}},
                  .fix = {.steps = usual_fix(Code::link_degraded), .reboot = true, .steps_mention_reboot = true}};
  if (is_switch_uplink(node, pair, address)) {
    finding.message += " GPUDirect RDMA does not cross that link; all traffic to and from host memory does.";
  }
  if (address == pair.nic->pci) finding.subjects.push_back(pair.nic->name);
  finding.fix.steps.push_back(say("sudo lspci -vv -s {} | grep -E 'LnkCap|LnkSta'", address));
  return finding;
}

void check_path_links(const Facts& facts, CheckResult& out) {
  out.skipped = why_no_path_is_known(facts);
  std::set<std::string> reported;
  for (const Pair& pair : facts.plan.default_pairs()) {
    for (const std::string& address : degraded_links(facts.node, pair)) {
      if (reported.insert(address).second) out.add(degraded_link(facts.node, pair, address));
    }
  }
}

}  // namespace

extern const Check path_links{
    .id = "path.links",
    .area = "topology",
    .title = "The PCIe links run at their full rate",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::link_degraded},
    .run = check_path_links,
};

}  // namespace checks
}  // namespace gdr
