#include "base/phrases.hpp"
#include "base/sizes.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding bar1_exhausted(const Facts& facts, Finding finding) {
  finding.message =
      "BAR1, the window through which NICs reach GPU memory, is full, so nothing registers. Neither the "
      "memlock limit nor a module is the cause.";
  for (const std::string& gpu : finding.subjects.texts()) {
    if (const auto free = facts.trials.gpu(gpu).state.bar1_free) {
      add_once(finding.evidence, Evidence{"NVML, free BAR1", size_text(*free)});
    } else {
      finding.confidence = Confidence::suspected;
    }
  }
  return finding;
}

Finding bar1_small(const Gpu& gpu) {
  const std::string size = size_text(*gpu.bar1_bytes);
  return {
      .code = Code::bar1_small,
      .status = Status::warn,
      .subjects = {gpu.pci},
      .message = say("BAR1, the window through which NICs reach GPU memory, is only {}. Small buffers register, and "
                     "large ones will not.",
                     size),
      .evidence = {{say("/sys/bus/pci/devices/{}/resource", gpu.pci), size}},
      .fix = {.reboot = true},
      .headline = say("BAR1 is only {}", size)};
}

void check_gpu_bar1(const Facts& facts, CheckResult& out) {
  const auto closed = closed_by(facts, Code::bar1_exhausted, Blame::gpus);
  if (closed) out.add(bar1_exhausted(facts, closed->finding));
  for (const Gpu* gpu : facts.plan.gpus) {
    const bool small = gpu->bar1_bytes.value_or(GiB) < GiB;
    const bool exhausted = closed && has(closed->finding.subjects, Subject(gpu->pci));
    if (small && !exhausted && !is_coherent(facts.node, *gpu)) out.add(bar1_small(*gpu));
  }
}

}  // namespace

bool bar1_is_full(const Facts& facts, const Pair& pair) {
  if (const auto free = facts.trials.gpu(pair.gpu->pci).state.bar1_free) return *free < 2 * MiB;
  return std::ranges::all_of(all_routes, [&](Route route) {
    const RouteJudge& judge = judge_of(route);
    if (!judge.is_offered(facts, pair)) return true;
    const bool set_up = judge.examine(facts, pair).obstacles.empty();
    return set_up && facts.trial(pair).routes[route].result.code == judge.errno_of_full_bar1;
  });
}

extern const Check gpu_bar1{
    .id = "gpu.bar1",
    .area = "gpus",
    .title = "BAR1 has room for registered buffers",
    .needs = {"gpu.support"},
    .codes = {Code::bar1_small, Code::bar1_exhausted},
    .run = check_gpu_bar1,
};

}  // namespace gdr::checks
