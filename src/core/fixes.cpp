#include "core/report.hpp"

namespace gdr {
namespace {

// A pair without a route, whose cheapest one is closed by this cause and merely not set up.
const PairState* pair_awaiting(const Facts& facts, Code cause) {
  for (const PairState& pair : facts.pairs) {
    if (!pair.is_default || !pair.dead()) continue;
    const RouteState& cheapest = pair.routes[pair.cheapest_route()];
    if (!cheapest.broke && has(cheapest.causes, cause)) return &pair;
  }
  return nullptr;
}

bool closes_an_alternative(const PairState& pair, Code cause) {
  return std::ranges::any_of(all_routes, [&](Route route) {
    const RouteState& state = pair.routes[route];
    return state.is_alternative && state.cost != RepairCost::out_of_reach && has(state.causes, cause);
  });
}

// Where one modprobe does it, a change of the driver or the kernel is only mentioned. A container cannot see whether
// the module is there to be loaded.
Strings other_way(const Node& node, const Finding& root, const Finding& other) {
  const bool one_command_does_it = !root.fix.short_command.empty() && node.module("nvidia_peermem").file.known();
  if (!one_command_does_it) return other.fix.steps_with_reboot();
  return {say("# Fix {}, which is more work: {}.", name_of(other.code), other.title())};
}

// The root cause's fix opens the whole of its route, and its alternative the whole of another.
void offer_the_other_way(Report& report, Finding& root) {
  const PairState* pair = pair_awaiting(*report.facts, root.code);
  if (!pair) return;
  const std::vector<Code>& own_causes = pair->routes[pair->cheapest_route()].causes;
  for (const Finding& finding : report.findings) {
    if (&finding == &root) continue;
    if (closes_an_alternative(*pair, finding.code))
      append(root.fix.alternative, other_way(report.facts->node, root, finding));
    if (!has(own_causes, finding.code)) continue;
    append(root.fix.steps, finding.fix.steps);
    if (finding.fix.reboot && !root.fix.reboot) root.fix.steps_mention_reboot = finding.fix.steps_mention_reboot;
    root.fix.reboot = root.fix.reboot || finding.fix.reboot;
  }
}

// Missing hardware is not fixed on the host either.
bool belongs_on_the_host(const Node& node, const Finding& finding) {
  const bool hardware = has(std::array{Code::no_gpu, Code::no_rdma_nic, Code::gpu_unsupported}, finding.code);
  return node.platform.container && finding.scope == Scope::node && finding.status != Status::unknown && !hardware;
}

}  // namespace

void complete_fixes(Report& report) {
  if (report.root_index) offer_the_other_way(report, report.findings[*report.root_index]);
  for (Finding& finding : report.findings) {
    Fix& fix = finding.fix;
    // Pasting the whole fix must not apply the alternative as well.
    fix.alternative = all_held_back(fix.alternative);
    if (belongs_on_the_host(report.facts->node, finding)) {
      fix.steps.insert(fix.steps.begin(), "# This belongs on the host, not in this container.");
    }
  }
}

}  // namespace gdr
