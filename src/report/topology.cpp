#include "report/topology.hpp"

#include <set>

namespace gdr {
namespace {

using Role = TopologyNode::Role;

class Builder {
 public:
  explicit Builder(const Facts& facts) : node_(facts.node) {
    for (const Pair& pair : facts.plan.default_pairs()) {
      const Strings links = degraded_links(node_, pair), bridges = redirecting_bridges(node_, pair);
      degraded_.insert(links.begin(), links.end());
      // Where the platform needs ACS, it is marked and not blamed.
      if (!node_.platform.virtual_machine && !node_.platform.data_direct)
        in_the_way_.insert(bridges.begin(), bridges.end());
    }
  }

  void add(const std::string& address, TopologyNode device) {
    const PciFunction& function = node_.function(address);
    if (function.root.empty()) return unplaced_.push_back(std::move(device));
    describe(function, device);
    TopologyNode* parent = &child(roots_, std::string(base_name(function.root)));
    parent->numa = function.numa;
    for (std::size_t depth = 0; depth < function.bridges.size(); ++depth) {
      parent = &child(parent->children, function.bridges[depth]);
      parent->role = depth == 0 ? Role::root_port : depth % 2 == 1 ? Role::upstream_port : Role::downstream_port;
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
    if (item.role >= Role::gpu || item.role == Role::upstream_port) item.link = function.link;
    item.degraded = degraded_.contains(function.address);
    item.on_chosen_path = in_the_way_.contains(function.address);
    if (item.role >= Role::gpu || function.acs_control.absent()) return;
    item.acs = function.redirects() ? "redirects" : function.acs_control.known() ? "off" : "unreadable";
  }

  const Node& node_;
  std::set<std::string> degraded_, in_the_way_;
  std::vector<TopologyNode> roots_, unplaced_;
};

}  // namespace

std::string gpu_tag(const Facts& facts, const Gpu& gpu) {
  const auto& indexed = facts.plan.indexed_gpus;
  return say("GPU{}", std::ranges::find(indexed, &gpu) - indexed.begin());
}

std::string nic_tag(const Facts& facts, const Nic& nic) { return say("NIC{}", &nic - facts.node.nics.data()); }

std::vector<TopologyNode> build_topology(const Facts& facts) {
  Builder builder(facts);
  for (const Gpu* gpu : facts.plan.gpus) {
    builder.add(gpu->pci, {.role = Role::gpu,
                           .id = gpu->pci,
                           .tag = gpu_tag(facts, *gpu),
                           .name = gpu->name.starts_with("NVIDIA ") ? gpu->name.substr(7) : gpu->name});
  }
  for (const Nic* nic : facts.plan.nics) {
    builder.add(nic->pci, {.role = Role::nic,
                           .id = nic->pci,
                           .tag = nic_tag(facts, *nic),
                           .name = nic->name,
                           .down = !nic->link_usable()});
  }
  return builder.finish();
}

}  // namespace gdr
