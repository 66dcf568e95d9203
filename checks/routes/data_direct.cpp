// The Data Direct route: a ConnectX-8 reaches a coherent GPU through a second PCI function on the GPU's own PCIe
// switch. The memory is a dma-buf with a PCIe mapping, registered through libmlx5.
#include <cerrno>

#include "checks/path/suspicions.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// The route counts only where it was tried and NCCL would find it. A failure that plain dma-buf shares is dma-buf's.
bool offers_data_direct(const Facts& facts, const Pair& pair) {
  const PairTrial& trial = facts.trial(pair);
  const Attempt& attempt = trial.routes[Route::data_direct];
  if (!attempt.failed() || attempt.registered) return attempt.outcome != Outcome::untested;
  const CallResult& refusal = attempt.result;
  const bool unknown_to_stack = refusal.code == CallResult::missing ||
                                (refusal.is_errno() && (refusal.code == EPROTONOSUPPORT || refusal.code == EOPNOTSUPP));
  // The driver gives no PCIe mapping in MIG mode.
  const bool in_mig_mode = facts.trials.gpu(pair.gpu->pci).state.mig;
  return !unknown_to_stack && !in_mig_mode && trial.routes[Route::dmabuf].registered;
}

Code cause_of_data_direct_refusal(const CallResult& /*refusal*/) { return Code::data_direct_blocked; }

// It needs what dma-buf needs, so it never counts as the route that is left after a boot.
BootOutlook data_direct_after_boot(const Facts& /*facts*/, const PairState& /*pair*/) {
  return {.chance = BootOutlook::Chance::closed};
}

void check_data_direct_route(const Facts& facts, CheckResult& out) {
  const auto offered = [](const PairState& pair) { return pair.routes[Route::data_direct].offered(); };
  if (std::ranges::none_of(facts.pairs, offered)) {
    out.skipped = unproven(facts, "no NIC offers Data Direct");
    return;
  }
  summarise_route(facts, Route::data_direct, out);
  if (!out.summary.empty()) out.summary = "Data Direct " + out.summary;
  auto closed = closed_by(facts, Code::data_direct_blocked, Blame::both);
  if (!closed) return;
  Finding& finding = closed->finding;
  finding.message =
      "GPU memory registers by plain dma-buf, and not through the NIC's Data Direct function, which NCCL prefers.";
  if (data_direct_refused(facts.node, closed->first_gpu())) {
    finding.message += " The GPU driver refuses, because the GPU and that function are in different IOMMU groups.";
  }
  finding.headline = "GPU memory does not register by Data Direct";
  finding.fix.reboot = true;
  out.add(finding);
}

}  // namespace

const RouteJudge data_direct_judge{
    .label = "Data Direct",
    .errno_of_full_bar1 = ENOMEM,
    .counts_against_memlock = false,
    .is_offered = offers_data_direct,
    .cause_of_refusal = cause_of_data_direct_refusal,
    .after_boot = data_direct_after_boot,
};

extern const Check data_direct_route{
    .id = "data-direct.route",
    .area = "dma-buf",
    .title = "GPU memory registers by Data Direct, where NICs have it",
    .needs = {"nic.support"},
    .codes = {Code::data_direct_blocked},
    .run = check_data_direct_route,
};

}  // namespace gdr::checks
