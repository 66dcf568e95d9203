// What a report on a ticket's files adds: the line behind each piece of evidence, and the commands to ask for.
#include "checks/host/partial_sight.hpp"
#include "checks/path/suspicions.hpp"
#include "gdr/reader.hpp"
#include "sources/files/outputs/output.hpp"
#include "sources/files/ticket.hpp"

namespace gdr {
namespace {

// A path on the node means nothing to the reader of a ticket, so a few words replace it, or none.
std::string label_for(const std::string& source) {
  if (!source.starts_with('/')) return source;
  if (source == "/sys/bus/pci/devices") return "PCI bus";
  if (source == "/sys/class/infiniband") return "RDMA devices";
  if (source.starts_with("/sys/class/infiniband/")) return std::string(files::value_after(source, "/infiniband/", "/"));
  if (source.ends_with("/resource")) return "BAR1";
  return source.ends_with("/iommu_group/type") ? "IOMMU mode" : "";
}

// The place of the first key that has one, or empty.
std::string place_of(const Ticket& ticket, const Strings& keys) {
  for (const std::string& key : keys) {
    if (const auto found = ticket.places.find(key); found != ticket.places.end()) return found->second;
  }
  return "";
}

Strings keys_about(const std::string& device, const std::string& source) {
  const std::string function = pci_folder(device);
  Strings keys;
  if (source.starts_with("ACS")) keys.push_back(function + "/config");
  if (source.starts_with("link from")) keys.push_back(function + "/current_link_width");
  if (source.starts_with("driver")) keys.push_back(function + "/driver");
  if (source == "model") keys.push_back(say("/proc/driver/nvidia/gpus/{}/information", device));
  if (contains(source, "rate")) keys.push_back(nic_folder(device) + "/ports/1/rate");
  append(keys, {function, nic_folder(device), "/sys/module/" + device});
  return keys;
}

std::string place_in_log(const Ticket& ticket, const Node& node, const std::string& text) {
  const std::optional<LogMessage> message = recognise(text);
  const auto found = ticket.log_places.find({message ? message->rule : nullptr, pci_device_in(text)});
  return found != ticket.log_places.end() ? found->second : place_of(ticket, {node.kernel_log.source()});
}

std::string place_for(const Ticket& ticket, const Node& node, const Finding& finding, const Evidence& evidence) {
  const std::string& source = evidence.source;
  if (source.starts_with("kernel log")) return place_in_log(ticket, node, evidence.value);
  if (source == "/sys/module") return place_of(ticket, {say("{}/{}", source, cut(evidence.value, ' ').first), source});
  if (source == "/proc/driver/nvidia") return place_of(ticket, {source + "/version", "/sys/bus/pci/devices"});
  if (source == "/sys/devices") return place_of(ticket, {"/proc/cpuinfo", "/sys/bus/pci/devices"});
  if (source.starts_with('/') || ticket.places.contains(source)) return place_of(ticket, {source});
  if (finding.code == Code::not_observed) return "";
  // The device that the words name last, or else the finding's first.
  Strings devices = split(source, " ,");
  std::ranges::reverse(devices);
  append(devices, finding.subjects.texts());
  for (const std::string& device : devices) {
    const std::string place = place_of(ticket, keys_about(device, source));
    if (!place.empty()) return place;
  }
  return place_of(ticket, {"/sys/bus/pci/devices", "/sys/module"});
}

Evidence cited_at(const std::string& place, const Evidence& evidence) {
  if (place.empty()) return {not_in_files, evidence.source};
  const std::string label = label_for(evidence.source);
  return {place, label.empty() ? evidence.value : say("{}: {}", label, evidence.value)};
}

bool shows_pci_paths(const Facts& facts) {
  const Node& node = facts.node;
  const auto is_described = [&](const Gpu& gpu) { return gpu.bar1_bytes && !node.function(gpu.pci).root.empty(); };
  const auto acs_is_read = [&](const Pair& pair) { return unread_bridges(node, pair).empty(); };
  return node.bus_identified.is(true) && std::ranges::all_of(node.gpus, is_described) &&
         std::ranges::all_of(facts.plan.default_pairs(), acs_is_read);
}

}  // namespace

void cite_files(const Ticket& ticket, const Node& node, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    for (Evidence& evidence : finding.evidence)
      evidence = cited_at(place_for(ticket, node, finding, evidence), evidence);
  }
}

Strings commands_to_ask_for(const Ticket& ticket, const Facts& facts, const Finding* root_cause) {
  const Node& node = facts.node;
  const bool hardware_decides =
      root_cause && has(std::array{Code::no_gpu, Code::gpu_unsupported, Code::no_rdma_nic}, root_cause->code);
  if (hardware_decides) return {};
  const auto state_is_seen = [](const Nic& nic) { return nic.port().state.known(); };
  const auto is_efa = [](const Nic& nic) { return nic.family == NicFamily::efa; };
  const bool shows_ports =
      node.nics_listed.absent() || (node.nics_listed.is(true) && std::ranges::all_of(node.nics, state_is_seen));
  const bool names_are_missing = !shows_ports && node.nics.size() != 1 && std::ranges::all_of(node.nics, is_unnamed);
  Strings commands;
  if (!shows_pci_paths(facts)) commands.emplace_back("sudo lspci -nnvvv");
  if (!node.module("nvidia_peermem").running.known() || !node.module("ib_uverbs").running.known())
    commands.emplace_back("lsmod");
  if (!node.driver.flavour.known() && !node.module("nvidia").unloaded())
    commands.emplace_back("cat /proc/driver/nvidia/version");
  if (!shows_ports) commands.emplace_back(std::ranges::any_of(node.nics, is_efa) ? "ibv_devinfo" : "ibstat");
  if (ticket.names_are_guessed || names_are_missing) commands.emplace_back("ls -l /sys/class/infiniband");
  if (!node.kernel_log.known()) commands.emplace_back("sudo dmesg");
  return commands;
}

}  // namespace gdr
