#include "commands/fleet/fleet.hpp"
#include "commands/fleet/node_identity.hpp"

namespace gdr {
namespace {

// The list goes to a command that drains nodes, and scontrol takes ALL for every node.
bool names_one_node(const std::string& host) {
  return is_host_name(host) && !host.starts_with('-') && !is_placeholder_name(host) && short_host_name(host) != "all";
}

}  // namespace

// Reports about jobs do not count: a job may do without GDR on a sound host.
std::string fleet_hosts(const FleetSummary& summary, const Style& /*style*/) {
  Strings hosts;
  for (const FleetSummary::Group& group : summary.groups) {
    if (group.verdict == Verdict::not_ready && !group.uses_gdr) append(hosts, filter(group.hosts, names_one_node));
  }
  return hosts.empty() ? "" : fold_hosts(hosts) + "\n";
}

}  // namespace gdr
