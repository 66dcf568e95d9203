// Whether GPU memory registers, and then moves.
#include "base/phrases.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/path/suspicions.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

std::string suspects_on_path(const Node& node, const PairState& pair) {
  Strings suspects;
  if (!redirecting_bridges(node, pair).empty()) suspects.emplace_back("ACS on this path");
  if (iommu_translates(node, *pair.nic)) suspects.emplace_back("the IOMMU");
  if (node.platform.virtual_machine) {
    suspects.emplace_back("ATS and ACS on the VM's host");
  } else if (!unread_bridges(node, pair).empty()) {
    suspects.emplace_back("ACS, which only root on the host can read");
  }
  if (pair.distance >= Distance::phb && !is_coherent(node, *pair.gpu)) {
    suspects.emplace_back("a CPU that does not forward traffic between devices");
  }
  suspects.emplace_back("firmware settings (MMIO base, switch firmware)");
  return join(suspects, "; ");
}

Strings keep_jobs_to_near_nics() {
  Strings steps;
  for (const Library* library : libraries()) {
    if (library->far_nics_list.empty()) continue;
    steps.push_back(say("# {} uses such pairs too. Name only the NIC of its own GPU in each process's {}.",
                        library->title, library->far_nics_list));
  }
  return steps;
}

Finding gpu_transfer_failed(const Facts& facts, const ClosedRoute& closed) {
  const PairState& pair = *closed.pairs.front();
  const CallResult& call = facts.trial(pair).routes[closed.routes.front()].result;
  const std::string suspects =
      call.failed() ? say("{} gives {}, so suspect the NIC's driver or firmware.", call.call, call.text())
                    : say("Likeliest first: {}.", suspects_on_path(facts.node, pair));
  Finding finding = closed.finding;
  finding.message = say("GPU memory registers and host memory moves, but the GPU transfer {} fails{}. {}",
                        by_routes(closed), pair.is_default ? "" : " on a pair that is not the GPU's own", suspects);
  if (call.failed()) {
    finding.fix.steps = {
        "# Update rdma-core, the NIC's kernel driver and its firmware to the releases of a node that works.",
        "ibv_devinfo"};
  }
  if (!pair.is_default) finding.fix.alternative = keep_jobs_to_near_nics();
  if (closed.routes.size() == 1) finding.headline = say("the GPU transfer {} fails", by_routes(closed));
  return finding;
}

std::string why_nothing_moved(const Facts& facts) {
  if (!facts.live()) return files_only;
  const auto pairs = facts.plan.default_pairs();
  const std::string reason = pairs.empty() ? "" : why_no_transfer(facts, *pairs.front().nic);
  return reason.empty() ? "no GPU memory could be moved" : reason;
}

// Beside a route that broke, the summary must say by which others the bytes moved.
std::string by_remaining_routes(const Facts& facts) {
  bool some_route_broke = false;
  Strings remaining;
  for (const Route route : all_routes) {
    const auto broke = [&](const PairState& pair) { return pair.routes[route].broke; };
    const auto works = [&](const PairState& pair) { return pair.routes[route].state == RouteState::State::works; };
    const auto broke_beside_another = [&](const PairState& pair) { return broke(pair) && pair.works(); };
    if (std::ranges::any_of(facts.pairs, broke_beside_another)) {
      some_route_broke = true;
    } else if (std::ranges::any_of(facts.pairs, works)) {
      remaining.emplace_back(route_label(route));
    }
  }
  return some_route_broke && !remaining.empty() ? say("by {}, ", join(remaining, " and ")) : "";
}

void check_proof_transfer(const Facts& facts, CheckResult& out) {
  const auto proven = static_cast<std::size_t>(std::ranges::count_if(facts.pairs, &PairState::works));
  const auto planned = static_cast<std::size_t>(std::ranges::count_if(facts.pairs, &PairState::selected));
  if (proven == 0) {
    out.skipped = why_nothing_moved(facts);
  } else {
    const std::string share = proven < planned ? say("{} of ", proven) : "";
    out.summary = say("{}GPU memory moved both ways, intact, on {}{}", by_remaining_routes(facts), share,
                      counted(std::max(proven, planned), "GPU-NIC pair"));
  }
  if (const auto closed = closed_by(facts, Code::transfer_failed, Blame::both))
    out.add(gpu_transfer_failed(facts, *closed));
}

Finding driver_refuses_pair(const Node& node, Finding finding) {
  finding.message = "The NVIDIA driver refuses direct traffic between this GPU and this NIC (errno 524).";
  finding.fix.reboot = true;
  for (const auto& [name, value] : node.driver.parameters.value_or({})) {
    if (!contains(say("{}={}", name, value), "GrdmaPciTopoCheckOverride=2")) continue;
    finding.evidence.push_back({node.driver.parameters.source(), say("{}: {}", name, value)});
    finding.fix.steps = {
        "# The driver was told to refuse every pair. Remove that option from the file that this finds:",
        "grep -r GrdmaPciTopoCheckOverride /etc/modprobe.d /proc/cmdline"};
  }
  return finding;
}

Finding gpu_memory_refused(const ClosedRoute& closed) {
  Finding finding = closed.finding;
  const Evidence& call = finding.evidence.at(0);
  finding.message =
      say("Host memory registers with the NIC, and GPU memory does not {}: {} gives {}. Likeliest first: the "
          "GPU driver could not map the pages (BAR1, IOMMU), protected memory, the NIC's firmware.",
          by_routes(closed), call.source, call.value);
  if (closed.routes.size() == 1) finding.headline = "GPU memory is refused " + by_routes(closed);
  return finding;
}

void check_proof_registration(const Facts& facts, CheckResult& out) {
  const auto registered = [&](const PairState& pair) { return facts.trial(pair).gpu_memory_registered(); };
  if (std::ranges::none_of(facts.pairs, registered)) out.skipped = unproven(facts, "no GPU memory was registered");
  if (const auto closed = closed_by(facts, Code::topology_refused, Blame::both)) {
    out.add(driver_refuses_pair(facts.node, closed->finding));
  }
  if (const auto closed = closed_by(facts, Code::registration_failed, Blame::both))
    out.add(gpu_memory_refused(*closed));
}

}  // namespace

extern const Check proof_registration{
    .id = "proof.registration",
    .area = "transfer",
    .title = "GPU memory registers",
    .needs = {"nic.support"},
    .codes = {Code::topology_refused, Code::registration_failed},
    .run = check_proof_registration,
};

extern const Check proof_transfer{
    .id = "proof.transfer",
    .area = "transfer",
    .title = "GPU memory moves both ways",
    .needs = {"nic.support"},
    .codes = {Code::transfer_failed, Code::not_observed, Code::job_without_gdr},
    .run = check_proof_transfer,
};

}  // namespace gdr::checks
