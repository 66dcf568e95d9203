#include "commands/check/json.hpp"
#include "commands/topo/topology.hpp"

namespace gdr {
namespace {

Json tree_json(const TopologyNode& node) {
  return {{"role", name_of(node.role)},
          {"id", or_null(node.id)},
          {"name", or_null(node.role == TopologyNode::Role::gpu ? node.model : node.tag)},
          {"numa_node", node.numa},
          {"link", link_json(node.link)},
          {"acs", or_null(node.acs)},
          {"faulty", node.faulty()},
          {"children", collect(node.children, tree_json)}};
}

}  // namespace

std::string topology_json(const Report& report, const Style& style) {
  const Facts& facts = *report.facts;
  return dump({{"schema", "gdr-doctor.topo/1"},
               {"host", or_null(facts.node.platform.host)},
               {"tree", collect(build_topology(report), tree_json)},
               {"gpus", gpus_json(facts)},
               {"nics", nics_json(facts)},
               {"pairs", collect(facts.plan.pairs, planned_pair_json)}},
              style.pretty);
}

}  // namespace gdr
