#include "report/json.hpp"
#include "report/topology.hpp"

namespace gdr {
namespace {

Json node_json(const TopologyNode& node) {
  return {{"role", name_of(node.role)},
          {"id", or_null(node.id)},
          {"name", or_null(node.name)},
          {"numa_node", node.numa},
          {"link", link_json(node.link)},
          {"acs", or_null(node.acs)},
          {"faulty", node.degraded || node.blocks_peers()},
          {"children", collect(node.children, node_json)}};
}

}  // namespace

std::string topology_json(const Report& report, const Style& style) {
  const Facts& facts = *report.facts;
  const auto pair_json = [](const Pair& pair) {
    return Json{{"gpu", pair.gpu->pci},
                {"nic", pair.nic->name},
                {"distance", or_null(pair.distance)},
                {"selected", pair.selected}};
  };
  return dump({{"schema", "gdr-doctor.topo/1"},
               {"host", or_null(facts.node.platform.host)},
               {"tree", collect(build_topology(facts), node_json)},
               {"gpus", gpus_json(facts)},
               {"nics", nics_json(facts)},
               {"pairs", collect(facts.plan.pairs, pair_json)}},
              style.pretty);
}

}  // namespace gdr
