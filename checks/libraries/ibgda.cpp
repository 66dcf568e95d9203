// Will NVSHMEM and DeepEP get GPU-initiated RDMA?
#include "checks/libraries/consumer.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {
namespace {

bool is_false(const std::string& value) { return is_one_of(lower(value.substr(0, 1)), {"0", "n", "f"}); }

std::optional<bool> peer_mapping_allowed(const Node& node) {
  if (!node.driver.parameters.known()) return std::nullopt;
  const auto dwords = node.driver.parameters->find("RegistryDwords");
  if (dwords == node.driver.parameters->end()) return std::nullopt;
  return std::ranges::any_of(split(dwords->second, "\";, "), [](const std::string& entry) {
    const auto [name, value] = cut(entry, '=');
    return lower(name) == "peermappingoverride" && parse_integer(value, 16) > 0;
  });
}

Finding not_enabled(const Node& node) {
  const std::string options = node.module("nvidia").file.value_or({}).options;
  const bool pending = contains(options, "PeerMappingOverride=1");
  Finding finding{
      .code = Code::ibgda_not_enabled,
      .subjects = {"nvidia"},
      .message = "The running driver lacks PeerMappingOverride=1, which only IBGDA (NVSHMEM, DeepEP) needs.",
      .evidence = {{node.driver.parameters.source(),
                    "RegistryDwords: " + node.driver.parameters->at("RegistryDwords")}},
      .fix = {.reboot = true}};
  if (pending) {
    finding.evidence.push_back({"modprobe.d", options});
    finding.fix.steps = {"# modprobe.d already has it. Rebuild the initramfs, and reboot."};
  }
  return finding;
}

Judgement judge_doorbell(const Node& node, Judgement route) {
  const auto allowed = peer_mapping_allowed(node);
  const std::string handler = lower(node.settings.variable("NVSHMEM_IBGDA_NIC_HANDLER").value_or("auto"));
  const auto enabled = from_environment(node, "NVSHMEM_IB_ENABLE_IBGDA");
  if (enabled && is_false(enabled->value)) return {UsesGdr::no, enabled->text()};
  if (handler.starts_with("cpu")) return {UsesGdr::partly, "NVSHMEM_IBGDA_NIC_HANDLER lets the CPU ring the doorbell"};
  if (!allowed) return {UsesGdr::unknown, "the driver's parameters were not seen"};
  if (!*allowed)
    return {UsesGdr::no, "the GPU may not ring the NIC's doorbell (PeerMappingOverride)", {Code::ibgda_not_enabled}};
  if (!enabled && route.uses_gdr == UsesGdr::yes) route.reason += ", once the job sets NVSHMEM_IB_ENABLE_IBGDA=1";
  return route;
}

}  // namespace

Consumer assess_ibgda(const Facts& facts) {
  const Node& node = facts.node;
  Consumer consumer;
  RouteRules rules{from_environment(node, "NVSHMEM_IB_DISABLE_DMABUF"), true, {marker::nv_mem, marker::nvidia_peermem}};
  if (rules.dmabuf_off && is_false(rules.dmabuf_off->value)) rules.dmabuf_off.reset();
  const auto is_mlx5 = [](const Nic* nic) { return nic->family == NicFamily::mlx5; };
  if (peer_mapping_allowed(node) == false && std::ranges::any_of(facts.plan.nics, is_mlx5))
    consumer.findings.push_back(not_enabled(node));
  judge_gpus(facts, consumer, [&](const Gpu&, const std::vector<const PairState*>& usable) -> Judgement {
    const auto mlx5 = filter(usable, [&](const PairState* pair) { return is_mlx5(pair->nic); });
    if (mlx5.empty()) return {UsesGdr::no, "it needs an mlx5 NIC"};
    const auto nearest =
        nearest_by(mlx5, [](const PairState* pair) { return std::pair(!pair->is_default, pair->distance); });
    Judgement route = judge_routes(facts, *nearest[0], rules, consumer);
    std::erase(route.causes, Code::nccl_misses_peermem);
    return route.uses_gdr == UsesGdr::no ? route : judge_doorbell(node, route);
  });
  return consumer;
}

}  // namespace gdr
