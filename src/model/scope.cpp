#include "model/scope.hpp"

#include <cerrno>

#include "gdr/base/algorithms.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {
namespace {

using Gpus = std::vector<const Gpu*>;

bool is_instance(std::string_view word) { return lower(word).starts_with("mig-"); }

// sysfs shows all of the host's GPUs; a container or a cgroup may have been given only some.
Gpus given_gpus(const Node& node) {
  Gpus all = collect(node.gpus, [](const Gpu& gpu) { return &gpu; });
  if (!node.module("nvidia").loaded()) return all;
  const bool some_known = std::ranges::any_of(node.gpus, &Gpu::known_to_driver);
  const Gpus given = filter(all, [&](const Gpu* gpu) {
    return !gpu->node.closed() && (gpu->known_to_driver || !some_known || !node.platform.container);
  });
  // On a host, CUDA makes the nodes when it first starts.
  const bool not_made_yet = !node.platform.container &&
                            std::ranges::all_of(node.gpus, [](const Gpu& gpu) { return gpu.node.refusal == 0; }) &&
                            std::ranges::none_of(node.gpus, [](const Gpu& gpu) { return gpu.node.status.known(); });
  if (not_made_yet) return all;
  return node.driver.control.refusal != 0 || (node.driver.control.closed() && node.platform.container) ? Gpus{} : given;
}

// As in CUDA, a UUID may be cut short while it stays unique.
const Gpu* find_gpu(const Gpus& gpus, const std::string& word) {
  if (const auto index = parse_integer(word)) {
    return *index >= 0 && *index < std::ssize(gpus) ? gpus[static_cast<std::size_t>(*index)] : nullptr;
  }
  const auto address = parse_pci_address(word);
  const Gpus matches = filter(gpus, [&](const Gpu* gpu) {
    return gpu->pci == address || (word.size() > 4 && lower(gpu->uuid).starts_with(lower(word)));
  });
  return matches.size() == 1 ? matches[0] : nullptr;
}

Strings gpu_selectors(const Node& node, const Policy& policy) {
  return policy.gpus.empty() ? split(node.settings.variable("CUDA_VISIBLE_DEVICES").value_or(""), ", ") : policy.gpus;
}

bool names_nic(const std::string& word, const Nic& nic) {
  const auto same = [&](const std::string& name) { return lower(name) == lower(word); };
  return same(nic.name) || std::ranges::any_of(nic.interfaces, same) || parse_pci_address(word) == nic.pci;
}

}  // namespace

Strings named_instances(const Node& node, const Policy& policy) {
  return filter(gpu_selectors(node, policy), is_instance);
}

bool lacks_provider(const Trials& trials, const Nic& nic) {
  return trials.verbs && !trials.verbs->result.failed() && !nic.node.closed() &&
         !has(words(trials.verbs->devices), nic.name);
}

void choose_gpus(const Node& node, const Trials& trials, const Policy& policy, Plan& plan) {
  plan.indexed_gpus = given_gpus(node);
  plan.devices_withheld = node.platform.container || plan.indexed_gpus.size() < node.gpus.size();
  plan.narrowed_by_variable = policy.gpus.empty() && node.settings.variable("CUDA_VISIBLE_DEVICES");
  if (policy.gpus.empty() && !plan.narrowed_by_variable) {
    plan.gpus = plan.indexed_gpus;
    return;
  }
  for (const std::string& word : gpu_selectors(node, policy)) {
    const auto parent = trials.mig_parents.find(word);
    const Gpu* gpu = find_gpu(plan.indexed_gpus, parent == trials.mig_parents.end() ? word : parent->second);
    if (gpu) {
      add_once(plan.gpus, gpu);
      if (is_instance(word)) plan.instances.emplace(gpu->pci, word);
    } else if (is_instance(word)) {
      plan.unplaced_instances.push_back(word);
    } else if (plan.narrowed_by_variable) {
      break;  // CUDA's list ends at the first entry that names no GPU
    } else {
      plan.missing_gpus.push_back(word);
    }
  }
  std::ranges::sort(plan.gpus);
}

void choose_nics(const Node& node, const Trials& trials, const Policy& policy, Plan& plan) {
  for (const Nic& nic : node.nics) {
    const auto names_it = [&](const std::string& word) { return names_nic(word, nic); };
    if (policy.nics.empty() || std::ranges::any_of(policy.nics, names_it)) plan.nics.push_back(&nic);
    if (nic.node.refusal == EPERM) plan.devices_withheld = true;
  }
  plan.missing_nics = filter(policy.nics, [&](const std::string& word) {
    return std::ranges::none_of(plan.nics, [&](const Nic* nic) { return names_nic(word, *nic); });
  });
  plan.candidates = filter(plan.nics, [](const Nic* nic) { return nic->family != NicFamily::no_route; });
  if (plan.candidates.empty()) plan.candidates = plan.nics;
  plan.openable = filter(plan.candidates, [&](const Nic* nic) {
    return !node.stack.verbs_running.is(false) && !nic->node.closed() && !lacks_provider(trials, *nic);
  });
  plan.usable = filter(plan.openable, [](const Nic* nic) { return nic->link_usable(); });
}

}  // namespace gdr
