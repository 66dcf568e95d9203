#include "checks/advice.hpp"
#include "checks/path/order.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr::checks {
namespace {

void check_path_distance(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  if (topology_hidden(node)) {
    out.summary = "the VM shows no PCIe switches, so distances say nothing";
    return out.add(
        {.code = Code::topology_hidden,
         .subjects = pci_addresses(facts.plan.gpus),
         .message = "This virtual machine shows no PCIe switches, so distances say nothing about the hardware.",
         .evidence = {{"/sys/devices", "no switch above any GPU"}}});
  }
  for (const Pair& pair : facts.plan.default_pairs()) {
    if (!pair.distance) continue;
    const bool coherent = is_coherent(node, *pair.gpu);
    out.summary =
        coherent ? "coherent CPU-GPU link, so distance does not matter" : "every GPU shares a switch with its NIC";
    if (coherent || pair.distance < Distance::phb) continue;
    out.add({.code = Code::topology_far,
             .status = Status::warn,
             .subjects = {pair.gpu->pci, pair.nic->name},
             .message = "The GPU reaches its nearest active NIC only through the CPU. That is slow, and NCCL uses no "
                        "GDR there by default.",
             .evidence = {{say("{} x {}", pair.gpu->pci, pair.nic->name), std::string(name_of(*pair.distance))}}});
  }
}

}  // namespace

const Check path_distance{
    .id = "path.distance",
    .area = "topology",
    .title = "Each GPU has a NIC nearby",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::topology_far, Code::topology_hidden},
    .run = check_path_distance,
};

}  // namespace gdr::checks
