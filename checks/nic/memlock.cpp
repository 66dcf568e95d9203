// The limit on locked memory, against which every registered buffer counts.
#include "base/phrases.hpp"
#include "base/sizes.hpp"
#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_memlock(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  if (!node.process.known()) out.skipped = "limits were not seen";
  const auto limit = node.memlock_limit();
  if (limit.value_or(GiB) >= GiB) return;
  const std::string size = size_text(*limit);
  Finding finding{.code = Code::memlock_low,
                  .status = Status::warn,
                  .scope = Scope::process,
                  .message = say("Locked memory (ulimit -l) is limited to {}, which will stop a real job.", size),
                  .evidence = {{"RLIMIT_MEMLOCK", node.account.known() ? size + ", inherited from the caller" : size}}};
  for (const auto& [key, trial] : facts.trials.pairs) {
    if (control_fault(facts, trial.host) != Code::memlock_low) continue;
    finding.status = Status::fail;
    finding.message = say(
        "Locked memory (ulimit -l) is limited to {}, so even host memory does not register. The GPU is not to blame.",
        size);
    add_once(finding.evidence, call_evidence(trial.host.result));
  }
  if (node.platform.container) {
    finding.fix.steps = {"# Start the container with --ulimit memlock=-1. In Kubernetes, set LimitMEMLOCK=infinity",
                         "# in containerd's unit; IPC_LOCK helps only a pod that runs as root."};
  }
  out.add(finding);
}

}  // namespace

extern const Check memlock{
    .id = "process.memlock",
    .area = "memlock",
    .title = "Enough memory may be locked",
    .needs = {"nic.driver"},
    .codes = {Code::memlock_low},
    .run = check_memlock,
};

}  // namespace gdr::checks
