// The option of the GPU driver that lets a GPU map a NIC's registers.
#include "base/quoting.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/libraries/nvshmem/nvshmem.hpp"

namespace gdr::checks {
namespace {

constexpr const char* mapping_key = "PeerMappingOverride";

// The driver's keys, each as NAME=VALUE.
Strings registry_keys(std::string_view dwords) { return split(dwords, "\"'; \t"); }

bool allows_mapping(const Strings& keys) {
  return std::ranges::any_of(keys, [](const std::string& key) {
    const auto [name, value] = cut(key, '=');
    return lower(name) == lower(mapping_key) && parse_integer(value, 16) > 0;
  });
}

std::optional<std::string> running_dwords(const Node& node) {
  if (!node.driver.parameters.known()) return std::nullopt;
  const auto dwords = node.driver.parameters->find("RegistryDwords");
  if (dwords == node.driver.parameters->end()) return std::nullopt;
  return dwords->second;
}

// Those of the next boot. The option is one string, so the last that modprobe.d gives replaces all before it.
Strings configured_keys(const Node& node) {
  constexpr std::string_view option = "NVreg_RegistryDwords=";
  const std::string options = node.module("nvidia").file.value_or({}).options;
  const std::size_t at = options.rfind(option);
  if (at == options.npos) return {};
  const std::string_view value = std::string_view(options).substr(at + option.size());
  return registry_keys(value.starts_with('"') ? cut(value.substr(1), '"').first : cut(value, ' ').first);
}

std::string merged_dwords(const Node& node) {
  Strings keys = configured_keys(node);
  append(keys, registry_keys(running_dwords(node).value_or("")));
  Strings names{lower(mapping_key)};
  std::string merged;
  for (const std::string& key : keys) {
    const std::string name = lower(cut(key, '=').first);
    if (!has(names, name)) merged += key + ";";
    names.push_back(name);
  }
  return say("{}{}=1;", merged, mapping_key);
}

Strings steps_to_allow_mapping(const Node& node) {
  if (driver_runs_in_container(node)) {
    return {"# The GPU Operator loads the driver. Put this line into nvidia.conf in the ConfigMap that its Helm value",
            "# driver.kernelModuleConfig.name names. It lets any GPU program map the registers of other devices.",
            held_back(say("NVreg_RegistryDwords=\"{}\"", merged_dwords(node)))};
  }
  const std::string line =
      say("options nvidia NVreg_EnableStreamMemOPs=1 NVreg_RegistryDwords=\"{}\"", merged_dwords(node));
  Strings steps{
      "# This lets any user's GPU program map the registers of other devices, so it suits trusted users only.",
      "# The line keeps the site's other keys. Its file is read last, so change them there from now on.",
      say("echo {} | sudo tee /etc/modprobe.d/zz-nvidia-ibgda.conf", shell_word(line))};
  append(steps, rebuild_initramfs(node));
  return all_held_back(steps);
}

}  // namespace

Finding mapping_not_allowed(const Node& node) {
  Finding finding{
      .code = Code::ibgda_not_enabled,
      .subjects = {"nvidia"},
      .message = "Only NVSHMEM and DeepEP need the driver option PeerMappingOverride=1, and it is not in effect.",
      .evidence = {{node.driver.parameters.source(), "RegistryDwords: " + running_dwords(node).value_or("")}},
      .fix = {.steps = steps_to_allow_mapping(node), .reboot = true}};
  if (allows_mapping(configured_keys(node))) {
    finding.evidence.push_back({"modprobe.d", join(configured_keys(node), ";")});
    finding.fix.steps = {"# modprobe.d has the option, and the driver was loaded without it."};
    append(finding.fix.steps, rebuild_initramfs(node));
  }
  return finding;
}

std::optional<bool> mapping_allowed(const Node& node) {
  const auto dwords = running_dwords(node);
  if (!dwords) return std::nullopt;
  return allows_mapping(registry_keys(*dwords));
}

}  // namespace gdr::checks
