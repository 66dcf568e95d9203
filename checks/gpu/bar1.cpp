#include "checks/closed_route.hpp"
#include "checks/gpu/order.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/sizes.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr::checks {
namespace {

void check_gpu_bar1(const Facts& facts, CheckResult& out) {
  Strings exhausted;
  if (auto closed = closed_by(facts, Code::bar1_exhausted, Blame::gpus)) {
    Finding& finding = closed->finding;
    exhausted = finding.subjects;
    finding.message = "The GPU's BAR1 window is full, so nothing registers. Neither memlock nor a module is the cause.";
    for (const std::string& gpu : exhausted) {
      const auto free = facts.trials.gpu(gpu).state.bar1_free;
      if (free) add_once(finding.evidence, Evidence{"NVML, free BAR1", size_text(*free)});
      if (!free) finding.confidence = Confidence::suspected;
    }
    out.add(finding);
  }
  for (const Gpu* gpu : facts.plan.gpus) {
    if (gpu->bar1_bytes.value_or(GiB) >= GiB || is_coherent(facts.node, *gpu) || has(exhausted, gpu->pci)) continue;
    out.add(
        {.code = Code::bar1_small,
         .status = Status::warn,
         .subjects = {gpu->pci},
         .message = say("BAR1 is {}, so small buffers register and large ones will not.", size_text(*gpu->bar1_bytes)),
         .evidence = {{say("/sys/bus/pci/devices/{}/resource", gpu->pci), size_text(*gpu->bar1_bytes)}},
         .fix = {.reboot = true}});
  }
}

}  // namespace

const Check gpu_bar1{
    .id = "gpu.bar1",
    .area = "gpus",
    .title = "BAR1 has room for registered buffers",
    .needs = {"gpu.support"},
    .codes = {Code::bar1_small, Code::bar1_exhausted},
    .run = check_gpu_bar1,
};

}  // namespace gdr::checks
