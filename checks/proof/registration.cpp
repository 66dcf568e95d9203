#include "checks/routes/closed_route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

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

}  // namespace gdr::checks
