#include "checks/advice.hpp"
#include "checks/proof/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_proof_bandwidth(const Facts& facts, CheckResult& out) {
  std::size_t timed = 0;
  for (const PairState& pair : facts.pairs) {
    const auto& rates = facts.trial(pair).bandwidth;
    if (!rates) continue;
    ++timed;
    if (!rates->low()) continue;
    out.add({.code = Code::bandwidth_low,
             .status = Status::warn,
             .subjects = {pair.gpu->pci, pair.nic->name},
             .message = "GPU memory moves at under half the rate of host memory on the same NIC.",
             .evidence = {{say("{} x {}", pair.gpu->pci, pair.nic->name),
                           say("{:.4g} Gb/s to the GPU, {:.4g} from it, {:.4g} host", gigabits(rates->to_gpu),
                               gigabits(rates->from_gpu), gigabits(rates->host))}}});
  }
  if (timed > 0) out.summary = counted(timed, "pair") + " timed";
  if (timed == 0) out.skipped = facts.policy.bandwidth ? "no pair could be timed" : "not asked for (--bandwidth)";
}

}  // namespace

const Check proof_bandwidth{
    .id = "proof.bandwidth",
    .area = "transfer",
    .title = "GPU memory moves about as fast as host memory",
    .needs = {"nic.support"},
    .codes = {Code::bandwidth_low},
    .run = check_proof_bandwidth,
};

}  // namespace gdr::checks
