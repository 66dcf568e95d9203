// GPUs that reach their rail only through the CPU.
#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// The NICs on the GPU's own switch, in scope or not.
Nics nics_beside(const Node& node, const Gpu& gpu) {
  Nics beside;
  for (const Nic& nic : node.nics) {
    const bool near = shares_switch(distance(node.function(gpu.pci), node.function(nic.pci)));
    if (near && !nic.is_virtual() && nic.family != NicFamily::no_route) beside.push_back(&nic);
  }
  return beside;
}

// The GPU's own rail is dead or gone, which has a finding of its own.
bool has_lost_its_rail(const Plan& plan, const Gpu& gpu) {
  const Nics lost = plan.lost_rails(gpu);
  const auto is_affected = [&](const MissingRail& gap) { return has(gap.gpus, &gpu); };
  return (!lost.empty() && !plan.is_withheld(*lost[0])) || std::ranges::any_of(plan.missing_rails, is_affected);
}

// Only where the GPU has no better NIC is the layout to blame, and only then is a wider NCCL_NET_GDR_LEVEL advised.
void explain_distance(const Facts& facts, const Gpu& gpu, Finding& finding) {
  const Plan& plan = facts.plan;
  const Nics lost = plan.lost_rails(gpu);
  const Nics beside = nics_beside(facts.node, gpu);
  const Nics left_out = filter(beside, [&](const Nic* nic) { return !is_among(plan.nics, nic); });
  if (!lost.empty()) {
    finding.scope = Scope::process;
    finding.message = "This process was not given the GPU's own NIC, so the GPU reaches another through the CPU.";
    finding.fix.steps = {say("# Give the job {} together with {}.", some_of(nic_names(lost)), gpu_label(gpu))};
  } else if (!left_out.empty()) {
    finding.message = "--nic leaves out the NICs on the GPU's own PCIe switch, so it reaches another through the CPU.";
    finding.fix.steps = {say("# Add {} to --nic, if jobs may use it.", some_of(nic_names(left_out)))};
  } else if (!beside.empty()) {
    finding.message = "The GPU's PCIe switch has no NIC of the kind that jobs use, so it reaches one through the CPU.";
    finding.fix.steps = {
        "# Compare with a healthy node: a card may have left the bus, or be set up differently.", "gdr-doctor topo",
        say("# If jobs are meant to use {}, name all of their NICs with --nic.", some_of(nic_names(beside)))};
  } else {
    finding.message = "No NIC shares a PCIe switch with the GPU, so it reaches its NIC through the CPU.";
    if (gpu.vendor != GpuVendor::nvidia)
      finding.fix.steps = {"# If the machine has room, put a NIC on the GPU's PCIe switch."};
  }
  finding.message += gpu.vendor == GpuVendor::nvidia
                         ? " That is slow, and NCCL uses no GPUDirect RDMA there by default."
                         : " That is slow.";
}

Finding far_gpu(const Facts& facts, const Gpu& gpu, const std::vector<Pair>& pairs) {
  Finding finding{.code = Code::topology_far, .status = Status::warn, .subjects = {gpu.pci}};
  for (const Pair& pair : pairs) {
    finding.subjects.push_back(pair.nic->name);
    finding.evidence.push_back({say("{} x {}", gpu.pci, pair.nic->name), std::string(name_of(*pair.distance))});
  }
  explain_distance(facts, gpu, finding);
  return finding;
}

Finding hidden_by_hypervisor(const Plan& plan) {
  return {.code = Code::topology_hidden,
          .subjects = pci_addresses(plan.gpus),
          .message = "This virtual machine shows no PCIe switches, so distances say nothing about the hardware.",
          .evidence = {{"/sys/devices", "no switch above any GPU"}}};
}

void check_path_distance(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const Plan& plan = facts.plan;
  // A NIC whose place was not read may be the near one.
  const auto unplaced = [&](const Nic* nic) { return !node.function(nic->pci).has_distances(); };
  const auto gpu_unplaced = [&](const Gpu* gpu) { return !node.function(gpu->pci).has_distances(); };
  if (std::ranges::any_of(plan.candidates, unplaced) || std::ranges::all_of(plan.gpus, gpu_unplaced)) {
    out.skipped = "the place of a device in the PCIe tree is unknown";
  }
  if (node.nics_listed.is(false)) out.skipped = "a nearer NIC may not have been seen";
  if (topology_hidden(node)) {
    out.summary = "the VM shows no PCIe switches, so distances say nothing";
    out.add(hidden_by_hypervisor(plan));
    return;
  }
  if (!out.skipped.empty()) return;
  bool coherent = false;
  for (const Gpu* gpu : plan.gpus) {
    if (is_coherent(node, *gpu)) {
      coherent = true;
      continue;
    }
    const auto row = plan.pairs_of(*gpu);
    const auto far = filter(std::vector(row.begin(), row.end()),
                            [](const Pair& pair) { return pair.is_default && pair.distance >= Distance::phb; });
    if (far.empty()) continue;
    if (has_lost_its_rail(plan, *gpu)) {
      out.skipped = "a GPU has lost its rail";
    } else {
      out.add(far_gpu(facts, *gpu, far));
    }
  }
  if (!out.findings.empty()) return;
  out.summary = coherent ? "the GPUs are linked directly to the CPU, so distance does not matter"
                         : "every GPU shares a PCIe switch with its NIC";
}

}  // namespace

extern const Check path_distance{
    .id = "path.distance",
    .area = "topology",
    .title = "Each GPU has a NIC nearby",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::topology_far, Code::topology_hidden},
    .run = check_path_distance,
};

}  // namespace gdr::checks
