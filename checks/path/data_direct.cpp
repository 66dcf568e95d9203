// Data Direct as the files show it: a GPU must share an IOMMU group with its Data Direct function, and the ports of
// their switch need ACS values of their own. docs/verdicts.md gives them.
#include "base/numbers.hpp"
#include "checks/advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/path/suspicions.hpp"
#include "gdr/check.hpp"

namespace gdr {
namespace {

bool in_two_groups(const PciFunction& gpu, const PciFunction& function) {
  return gpu.iommu_group.known() && function.iommu_group.known() && *gpu.iommu_group != *function.iommu_group;
}

// Kernels without pci=config_acs cannot form the group, so drivers before 595 have a switch that waives it. Before 580
// any value but 0 does.
bool group_is_waived(const Node& node) {
  if (!node.driver.parameters.known()) return false;
  const auto found = node.driver.parameters->find("GrdmaPciTopoCheckOverride");
  const Version driver = numbers_in(node.driver.version);
  if (found == node.driver.parameters->end() || driver >= Version{595}) return false;
  return driver < Version{580} ? found->second != "0" : found->second == "1";
}

}  // namespace

bool data_direct_refused(const Node& node, const Gpu& gpu) {
  const PciFunction* function = data_direct_function(node, gpu);
  return function && in_two_groups(node.function(gpu.pci), *function) && !group_is_waived(node);
}

namespace checks {
namespace {

struct WantedAcs {
  std::string port;
  int value = 0;
};

// Source validation, request redirect, completion redirect and upstream forwarding.
constexpr int acs_isolating_bits = 0x1d;

std::vector<WantedAcs> wanted_acs(const PciFunction& gpu, const PciFunction& function) {
  constexpr int without_source_validation = 0x1c;
  constexpr int without_request_redirect = 0x19;
  constexpr int without_completion_redirect = 0x15;
  const auto [towards_gpu, towards_function] = std::ranges::mismatch(gpu.bridges, function.bridges);
  if (towards_gpu == gpu.bridges.end() || towards_function == function.bridges.end()) return {};
  return {{gpu.bridges.front(), without_source_validation},
          {*towards_gpu, without_completion_redirect},
          {*towards_function, without_request_redirect}};
}

// The root port of a Vera CPU takes another value, so only a Grace root port is judged.
std::vector<Evidence> wrong_acs_values(const Node& node, const PciFunction& gpu, const PciFunction& function) {
  constexpr std::array grace_root_ports{0x22b1, 0x22b2, 0x22b8};
  std::vector<Evidence> wrong;
  for (const WantedAcs& wanted : wanted_acs(gpu, function)) {
    const PciFunction& port = node.function(wanted.port);
    const bool judged = !port.bridges.empty() || has(grace_root_ports, port.device);
    if (!judged || !port.acs_control.known() || (*port.acs_control & acs_isolating_bits) == wanted.value) continue;
    wrong.push_back(
        {"ACS control of " + wanted.port, say("{:#06x}, should be {:#06x}", *port.acs_control, wanted.value)});
  }
  return wrong;
}

std::optional<Finding> data_direct_obstacle(const Node& node, const Gpu& gpu, const PciFunction& function) {
  const PciFunction& gpu_function = node.function(gpu.pci);
  Finding finding{.code = Code::data_direct_blocked,
                  .status = Status::warn,
                  .confidence = Confidence::suspected,
                  .subjects = {gpu.pci, function.address},
                  .fix = {.reboot = true}};
  // Without an IOMMU nothing is translated, and in a guest only the hypervisor sets the values.
  if (gpu_function.iommu_group.known() && !node.platform.virtual_machine) {
    finding.evidence = wrong_acs_values(node, gpu_function, function);
  }
  if (data_direct_refused(node, gpu)) {
    finding.message =
        "The GPU and the NIC's Data Direct function are in two IOMMU groups, so the GPU driver refuses Data Direct. "
        "NCCL picks Data Direct here, and does not fall back.";
    const Evidence groups{say("IOMMU groups of {} and {}", gpu.pci, function.address),
                          say("{} and {}", *gpu_function.iommu_group, *function.iommu_group)};
    finding.evidence.insert(finding.evidence.begin(), groups);
  } else {
    finding.message =
        "The PCIe ports between the GPU and the NIC's Data Direct function lack the ACS values that Data Direct needs.";
  }
  if (node.platform.virtual_machine) {
    finding.fix = {{"# Ask the host's admin to put the GPU and its Data Direct function into one IOMMU group."}};
  }
  finding.fix.alternative = {"# Jobs can do without Data Direct:", held_back("export NCCL_IB_DATA_DIRECT=0")};
  return finding.evidence.empty() ? std::nullopt : std::optional(finding);
}

// A transfer or a refused call says more than the files do, and has a check of its own.
bool data_direct_was_tried(const Facts& facts, const Gpu& gpu) {
  return std::ranges::any_of(facts.pairs_of(gpu), [](const PairState& pair) {
    const RouteState& route = pair.routes[Route::data_direct];
    return route.state == RouteState::State::works || has(route.causes, Code::data_direct_blocked);
  });
}

void check_path_data_direct(const Facts& facts, CheckResult& out) {
  out.skipped = "this node has no Data Direct";
  for (const Gpu* gpu : facts.plan.gpus) {
    const PciFunction* function = data_direct_function(facts.node, *gpu);
    if (!function) continue;
    out.skipped.clear();
    if (data_direct_was_tried(facts, *gpu)) continue;
    if (const auto finding = data_direct_obstacle(facts.node, *gpu, *function)) out.add(*finding);
  }
}

}  // namespace

extern const Check path_data_direct{
    .id = "path.data-direct",
    .area = "topology",
    .title = "The PCIe switches are set up for Data Direct",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::data_direct_blocked},
    .run = check_path_data_direct,
};

}  // namespace checks
}  // namespace gdr
