#include "commands/topo/topology.hpp"

#include <set>

#include "checks/gpu/gpu_traits.hpp"
#include "checks/path/suspicions.hpp"
#include "commands/check/devices.hpp"

namespace gdr {
namespace {

using Role = TopologyNode::Role;

// Below the root port, each switch shows as an upstream port and then a downstream one.
Role role_of_bridge(std::size_t depth) {
  if (depth == 0) return Role::root_port;
  return depth % 2 == 1 ? Role::upstream_port : Role::downstream_port;
}

std::optional<TopologyNode::Acs> acs_of(const PciFunction& bridge) {
  if (bridge.acs_control.absent()) return std::nullopt;
  if (!bridge.acs_control.known()) return TopologyNode::Acs::unreadable;
  return bridge.redirects() ? TopologyNode::Acs::redirects : TopologyNode::Acs::off;
}

class TreeBuilder {
 public:
  explicit TreeBuilder(const Report& report) : node_(report.facts->node) {
    for (const Pair& pair : report.facts->plan.default_pairs()) {
      for (const std::string& link : degraded_links(node_, pair)) degraded_.insert(link);
      if (acs_weight(node_) < Status::warn) continue;
      for (const std::string& bridge : redirecting_bridges(node_, pair)) in_the_way_.insert(bridge);
    }
    // A failed transfer blames a bridge even on a platform that needs ACS.
    for (const Finding& finding : report.findings) {
      if (finding.code == Code::acs_redirect && finding.status == Status::fail)
        for (const Subject& subject : finding.subjects) in_the_way_.insert(subject.device);
    }
  }

  void add(TopologyNode device) {
    const PciFunction& function = node_.function(device.id);
    if (function.root.empty()) {
      unplaced_.push_back(std::move(device));
      return;
    }
    describe(function, device);
    TopologyNode* parent = &child(roots_, std::string(base_name(function.root)));
    parent->numa = function.numa;
    for (std::size_t depth = 0; depth < function.bridges.size(); ++depth) {
      parent = &child(parent->children, function.bridges[depth]);
      parent->role = role_of_bridge(depth);
      describe(node_.function(parent->id), *parent);
    }
    parent->children.push_back(std::move(device));
  }

  std::vector<TopologyNode> finish() {
    sort(roots_);
    append(roots_, unplaced_);
    return roots_;
  }

 private:
  static TopologyNode& child(std::vector<TopologyNode>& nodes, const std::string& id) {
    const auto found = std::ranges::find(nodes, id, &TopologyNode::id);
    return found != nodes.end() ? *found : nodes.emplace_back(TopologyNode{.id = id});
  }

  static void sort(std::vector<TopologyNode>& nodes) {
    std::ranges::stable_sort(nodes, {}, &TopologyNode::id);
    for (TopologyNode& node : nodes) sort(node.children);
  }

  void describe(const PciFunction& function, TopologyNode& item) const {
    item.numa = function.numa;
    if (item.is_device() || item.role == Role::upstream_port) item.link = function.link;
    item.degraded = degraded_.contains(function.address);
    if (item.is_device()) return;
    item.acs = acs_of(function);
    item.acs_in_the_way = function.redirects() && in_the_way_.contains(function.address);
  }

  const Node& node_;
  std::set<std::string> degraded_;
  std::set<std::string> in_the_way_;
  std::vector<TopologyNode> roots_;
  std::vector<TopologyNode> unplaced_;
};

TopologyNode gpu_node(const Facts& facts, const Gpu& gpu) {
  constexpr std::string_view brand = "NVIDIA ";
  TopologyNode node{.role = Role::gpu,
                    .id = gpu.pci,
                    .tag = gpu_tag(facts, gpu),
                    .model = gpu.name.starts_with(brand) ? gpu.name.substr(brand.size()) : gpu.name,
                    .coherent = is_coherent(facts.node, gpu)};
  if (gpu.off_the_bus) node.faults.emplace_back("fell off the bus");
  return node;
}

// "InfiniBand 400 Gb/s". A port that is down shows a rate that means nothing.
std::string port_text(const Nic& nic, const Port& port) {
  Strings parts;
  if (nic.family == NicFamily::efa) {
    parts.emplace_back("EFA");
  } else if (port.ethernet() || port.infiniband()) {
    parts.push_back(port.link_layer);
  }
  if (port.gigabits && !port.down()) parts.push_back(say("{:g} Gb/s", *port.gigabits));
  return join(parts, " ");
}

TopologyNode nic_node(const Facts& facts, const Nic& nic) {
  TopologyNode node{.role = Role::nic, .id = nic.pci, .tag = nic.name, .rail = facts.plan.is_rail(nic)};
  if (node.rail) node.notes.emplace_back("rail");
  if (nic.is_virtual()) node.notes.emplace_back("virtual function");
  if (const Port* port = nic.best_port()) {
    // Only a rail is expected to be up.
    Strings& troubles = node.rail ? node.faults : node.notes;
    node.notes.push_back(port_text(nic, *port));
    if (port->down()) troubles.emplace_back("port down");
    if (port->lacks_gid()) troubles.emplace_back("no address");
  }
  if (node.rail && iommu_translates(facts.node, nic)) node.notes.emplace_back("IOMMU translates");
  std::erase(node.notes, "");
  return node;
}

TopologyNode side_node(const DataDirectLink& side) {
  TopologyNode node{.role = Role::data_direct, .id = side.function->address, .tag = side.tag};
  if (side.refused) node.faults.emplace_back("not in the GPU's IOMMU group");
  return node;
}

}  // namespace

std::vector<DataDirectLink> data_direct_links(const Facts& facts) {
  std::vector<DataDirectLink> sides;
  for (const Gpu* gpu : facts.plan.gpus) {
    if (const PciFunction* function = data_direct_function(facts.node, *gpu))
      sides.push_back(
          {gpu, function, "Data Direct for " + gpu_tag(facts, *gpu), data_direct_refused(facts.node, *gpu)});
  }
  return sides;
}

std::vector<TopologyNode> build_topology(const Report& report) {
  const Facts& facts = *report.facts;
  TreeBuilder builder(report);
  for (const Gpu* gpu : facts.plan.gpus) builder.add(gpu_node(facts, *gpu));
  for (const Nic* nic : facts.plan.nics) builder.add(nic_node(facts, *nic));
  for (const DataDirectLink& side : data_direct_links(facts)) builder.add(side_node(side));
  return builder.finish();
}

Strings topology_remarks(const Facts& facts) {
  const auto coherent = [&](const Gpu* gpu) { return is_coherent(facts.node, *gpu); };
  Strings remarks;
  if (!data_direct_links(facts).empty()) {
    remarks.emplace_back(
        "Data Direct is a second PCIe connection of a NIC, on a GPU's own switch. NCCL uses it in place of the NIC's "
        "main connection.");
  } else if (std::ranges::any_of(facts.plan.gpus, coherent)) {
    remarks.emplace_back(
        "The NICs reach these GPUs over the CPU's coherent link, so the PCIe distance does not matter.");
  }
  if (topology_hidden(facts.node))
    remarks.emplace_back("This virtual machine shows no switches, so the distances say nothing.");
  return remarks;
}

}  // namespace gdr
