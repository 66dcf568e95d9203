// libfabric's switches, which bind MPI and, on EFA, NCCL.
#include "checks/libraries/consumer.hpp"

namespace gdr {
namespace {

std::optional<Setting> find_switch(const Node& node, const char* name, bool on) {
  auto setting = from_environment(node, name);
  if (!setting) return std::nullopt;
  const std::string value = lower(setting->value);
  const bool matches =
      on ? is_one_of(value, {"1", "true", "yes", "on"}) : is_one_of(value, {"0", "false", "no", "off"});
  return matches ? setting : std::nullopt;
}

}  // namespace

std::optional<Setting> libfabric_gpu_off(const Facts& facts) {
  if (auto setting = find_switch(facts.node, "FI_HMEM_DISABLE_P2P", true)) return setting;
  if (auto setting = from_environment(facts.node, "FI_HMEM");
      setting && !has(split(lower(setting->value), ", "), "cuda"))
    return setting;
  const bool efa = std::ranges::any_of(facts.plan.usable, [](const Nic* nic) { return nic->family == NicFamily::efa; });
  return efa ? find_switch(facts.node, "FI_EFA_USE_DEVICE_RDMA", false) : std::nullopt;
}

std::optional<Setting> libfabric_dmabuf_off(const Node& node) {
  if (auto setting = find_switch(node, "FI_HMEM_CUDA_USE_DMABUF", false)) return setting;
  return find_switch(node, "OFI_NCCL_DISABLE_DMABUF", true);
}

std::vector<Finding> libfabric_findings(const Facts& facts) {
  const auto setting = libfabric_gpu_off(facts);
  if (!setting) return {};
  return {setting_finding(Code::env_disables_gdr, *setting, "libfabric keeps the NIC away from GPU memory.")};
}

}  // namespace gdr
