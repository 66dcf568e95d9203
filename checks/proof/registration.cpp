#include "checks/closed_route.hpp"
#include "checks/proof/order.hpp"

namespace gdr::checks {
namespace {

void word_refusal(const Node& node, Finding& finding) {
  finding.message = "The NVIDIA driver refuses peer traffic between this GPU and this NIC (errno 524).";
  finding.fix.reboot = true;
  for (const auto& [name, value] : node.driver.parameters.value_or({})) {
    if (!contains(say("{}={}", name, value), "GrdmaPciTopoCheckOverride=2")) continue;
    finding.evidence.push_back({node.driver.parameters.source(), say("{}: {}", name, value)});
    finding.fix.steps = {
        "# The driver was told to refuse every pair. Remove that option from the file that this finds:",
        "grep -r GrdmaPciTopoCheckOverride /etc/modprobe.d /proc/cmdline"};
  }
}

void check_proof_registration(const Facts& facts, CheckResult& out) {
  const auto registered = [&](const PairState& pair) { return facts.trial(pair).gpu_memory_registered(); };
  if (std::ranges::none_of(facts.pairs, registered)) out.skipped = unproven(facts, "no GPU memory was registered");
  if (auto closed = closed_by(facts, Code::topology_refused, Blame::both)) {
    word_refusal(facts.node, closed->finding);
    closed->finding.fix.alternative = dmabuf_way_round(*closed);
    out.add(closed->finding);
  }
  if (auto closed = closed_by(facts, Code::registration_failed, Blame::both)) {
    Finding& finding = closed->finding;
    const Evidence& first = finding.evidence.at(0);
    finding.message =
        say("Host memory registers and GPU memory does not: {} gives {}. Likeliest first: the GPU driver could not map "
            "the pages (BAR1, IOMMU), protected memory, the NIC's firmware.",
            first.source, first.value);
    finding.fix.steps = usual_fix(finding.code);
    append(finding.fix.steps, dmabuf_way_round(*closed));
    out.add(finding);
  }
}

}  // namespace

const Check proof_registration{
    .id = "proof.registration",
    .area = "transfer",
    .title = "GPU memory registers",
    .needs = {"nic.support"},
    .codes = {Code::topology_refused, Code::registration_failed},
    .run = check_proof_registration,
};

}  // namespace gdr::checks
