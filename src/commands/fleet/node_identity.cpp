#include "commands/fleet/node_identity.hpp"

#include <set>
#include <unordered_map>

#include "base/numbers.hpp"
#include "commands/capture/stand_ins.hpp"

namespace gdr {
namespace {

using ReportPlaces = std::vector<std::size_t>;

// Where all slots that both know hold other GPUs, or a launcher reached them under different names.
bool are_different_nodes(const NodeIdentity& one, const NodeIdentity& other) {
  const bool both_labelled = !one.label.empty() && !other.label.empty();
  if (both_labelled && short_host_name(one.label) != short_host_name(other.label)) return true;
  return std::ranges::any_of(one.gpus, [&](const NodeIdentity::GpuId& gpu) {
    return std::ranges::count(other.gpus, gpu.pci, &NodeIdentity::GpuId::pci) > 0;
  });
}

// A short name joins the full one, unless it occurs in several domains.
std::map<std::string, ReportPlaces> group_by_name(const std::vector<NodeIdentity>& reports) {
  std::unordered_map<std::string, std::set<std::string>> full_names;
  for (const NodeIdentity& report : reports) {
    const std::string short_name = short_host_name(report.host);
    if (short_name.size() < report.host.size()) full_names[short_name].insert(lower(report.host));
  }
  std::map<std::string, ReportPlaces> by_name;
  for (std::size_t place = 0; place < reports.size(); ++place) {
    const std::string name = lower(reports[place].host);
    const auto full = full_names.find(name);
    const bool has_one_full_name = full != full_names.end() && full->second.size() == 1;
    by_name[has_one_full_name ? *full->second.begin() : name].push_back(place);
  }
  return by_name;
}

// A GPU in common shows that two reports are of one node. The name alone does so if no label or GPU differs.
std::vector<ReportPlaces> split_namesakes(const std::vector<NodeIdentity>& reports, ReportPlaces places) {
  const auto evidence = [&](std::size_t place) {
    return std::pair(reports[place].gpus.size(), !reports[place].label.empty());
  };
  std::ranges::stable_sort(places, std::greater(), evidence);
  std::vector<ReportPlaces> nodes;
  std::unordered_map<std::size_t, std::size_t> node_of_gpu;
  for (const std::size_t place : places) {
    const NodeIdentity& report = reports[place];
    const bool name_suffices =
        nodes.size() == 1 && !is_placeholder_name(report.host) && !are_different_nodes(report, reports[nodes[0][0]]);
    std::size_t node = name_suffices ? 0 : nodes.size();
    for (const NodeIdentity::GpuId& gpu : report.gpus) {
      if (const auto known = node_of_gpu.find(gpu.uuid); known != node_of_gpu.end()) node = known->second;
    }
    if (node == nodes.size()) nodes.emplace_back();
    nodes[node].push_back(place);
    for (const NodeIdentity::GpuId& gpu : report.gpus) node_of_gpu.emplace(gpu.uuid, node);
  }
  return nodes;
}

}  // namespace

std::string short_host_name(std::string_view host) {
  const std::string_view first = cut(host, '.').first;
  return lower(parse_integer(first) ? host : first);
}

bool is_placeholder_name(const std::string& host) {
  return is_one_of(short_host_name(host), {"localhost", "(none)", host_stand_in});
}

NodeIdentity identity_of(const SavedReport& report) {
  NodeIdentity identity{.host = report.host};
  // srun labels by task, and clush -b by a list of hosts.
  if (is_host_name(report.label) && !parse_integer(report.label)) identity.label = report.label;
  if (is_placeholder_name(identity.host) && !identity.label.empty()) identity.host = identity.label;
  const std::hash<std::string> hash;
  for (const SavedJson& gpu : member(report.json, "gpus")) {
    const std::string uuid = text_of(gpu, "uuid");
    const bool is_true_uuid = !uuid.empty() && !contains(uuid, "?") && !is_uuid_stand_in(uuid);
    if (is_true_uuid) identity.gpus.push_back({hash(text_of(gpu, "pci")), hash(uuid)});
  }
  return identity;
}

std::vector<ReportPlaces> group_by_node(const std::vector<NodeIdentity>& reports) {
  std::vector<ReportPlaces> nodes;
  for (const auto& [name, places] : group_by_name(reports)) append(nodes, split_namesakes(reports, places));
  return nodes;
}

}  // namespace gdr
