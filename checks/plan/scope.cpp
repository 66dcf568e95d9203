// The devices that the policy names, and those that this process was given.
#include <cerrno>
#include <functional>
#include <set>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "checks/plan/parts.hpp"

namespace gdr {
namespace {

bool is_instance(std::string_view word) { return lower(word).starts_with("mig-"); }

// On a host, CUDA makes the GPUs' device nodes when it first starts.
bool gpu_nodes_not_made_yet(const Node& node) {
  const auto unseen = [](const Gpu& gpu) { return gpu.node.refusal == 0 && !gpu.node.status.known(); };
  return !node.platform.container && std::ranges::all_of(node.gpus, unseen);
}

// sysfs shows all of the host's GPUs; a container or a cgroup may have been given only some.
Gpus given_gpus(const Node& node) {
  Gpus all = collect(node.gpus, [](const Gpu& gpu) { return &gpu; });
  if (!node.module("nvidia").loaded() || gpu_nodes_not_made_yet(node)) return all;
  const DeviceNode& control = node.driver.control;
  if (control.refusal != 0 || (control.closed() && node.platform.container)) return {};
  // NVIDIA's container runtime leaves the other GPUs out of /proc/driver/nvidia/gpus.
  const bool listing_is_narrowed = node.platform.container && std::ranges::any_of(node.gpus, &Gpu::known_to_driver);
  Gpus open = filter(
      all, [&](const Gpu* gpu) { return !gpu->node.closed() && (gpu->known_to_driver || !listing_is_narrowed); });
  if (open.empty() || node.platform.container) return open;
  // On a host, only a cgroup withholds a GPU. One whose node is missing or closed by its mode keeps its index.
  return filter(all, [](const Gpu* gpu) { return gpu->node.refusal != EPERM; });
}

bool is_denied(const Gpu* gpu) { return gpu->node.refusal == EACCES; }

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

struct NamedNic {
  const Nic* nic = nullptr;
  const Port* port = nullptr;  // only for NAME:PORT
};

// Every word that --nic takes, in lower case.
std::multimap<std::string, NamedNic> index_nics(const Node& node) {
  std::multimap<std::string, NamedNic> index;
  for (const Nic& nic : node.nics) {
    const std::string name = lower(nic.name);
    index.emplace(name, NamedNic{&nic});
    if (!nic.pci.empty()) index.emplace(nic.pci, NamedNic{&nic});
    for (const std::string& interface : nic.interfaces) index.emplace(lower(interface), NamedNic{&nic});
    for (const Port& port : nic.ports) index.emplace(say("{}:{}", name, port.number), NamedNic{&nic, &port});
    // Where the ports could not be listed, every device has at least the first.
    if (nic.ports.empty()) index.emplace(name + ":1", NamedNic{&nic});
  }
  return index;
}

void choose_named_nics(const Node& node, const Strings& entries, Plan& plan) {
  const auto index = index_nics(node);
  std::set<const Nic*> named;
  for (const std::string& word : entries) {
    const auto [first, last] = index.equal_range(parse_pci_address(word).value_or(lower(word)));
    if (first == last) plan.missing_nics.push_back(word);
    for (auto match = first; match != last; ++match) {
      named.insert(match->second.nic);
      if (match->second.port) plan.named_ports.push_back(match->second.port);
    }
  }
  plan.nics.assign(named.begin(), named.end());
}

}  // namespace

Strings named_instances(const Node& node, const Policy& policy) {
  return filter(gpu_selectors(node, policy), is_instance);
}

Nics without_provider(const Trials& trials, const Nics& nics) {
  if (!trials.verbs || trials.verbs->result.failed()) return {};
  Strings listed = words(trials.verbs->devices);
  std::ranges::sort(listed);
  return filter(nics,
                [&](const Nic* nic) { return !nic->node.closed() && !std::ranges::binary_search(listed, nic->name); });
}

void choose_gpus(const Node& node, const Trials& trials, const Policy& policy, Plan& plan) {
  plan.indexed_gpus = given_gpus(node);
  plan.devices_withheld = node.platform.container || plan.indexed_gpus.size() < node.gpus.size();
  const bool seen_by_cuda = std::ranges::count(node.gpus, GpuVendor::amd, &Gpu::vendor) == 0;
  plan.narrowed_by_variable = policy.gpus.empty() && seen_by_cuda && node.settings.variable("CUDA_VISIBLE_DEVICES");
  // CUDA does not count the GPUs that it may not open.
  const Gpus visible_to_cuda = filter(plan.indexed_gpus, std::not_fn(is_denied));
  if (policy.gpus.empty() && !plan.narrowed_by_variable) {
    plan.gpus = visible_to_cuda;
    plan.denied_gpus = filter(plan.indexed_gpus, is_denied);
    return;
  }
  const Gpus& numbered = plan.narrowed_by_variable ? visible_to_cuda : plan.indexed_gpus;
  for (const std::string& word : gpu_selectors(node, policy)) {
    const auto parent = trials.mig_parents.find(word);
    const Gpu* gpu = find_gpu(numbered, parent == trials.mig_parents.end() ? word : parent->second);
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
  if (policy.nics.empty()) {
    plan.nics = collect(node.nics, [](const Nic& nic) { return &nic; });
  } else {
    choose_named_nics(node, policy.nics, plan);
  }
  const auto refused_by_cgroup = [](const Nic& nic) { return nic.node.refusal == EPERM; };
  if (std::ranges::any_of(node.nics, refused_by_cgroup)) plan.devices_withheld = true;

  plan.candidates = filter(plan.nics, [](const Nic* nic) { return nic->family != NicFamily::no_route; });
  if (plan.candidates.empty()) plan.candidates = plan.nics;
  if (node.stack.verbs_running.is(false)) return;
  const Nics unlisted = without_provider(trials, plan.candidates);
  plan.openable =
      filter(plan.candidates, [&](const Nic* nic) { return !nic->node.closed() && !is_among(unlisted, nic); });
  plan.usable = filter(plan.openable, [](const Nic* nic) { return nic->link_usable(); });
}

}  // namespace gdr
