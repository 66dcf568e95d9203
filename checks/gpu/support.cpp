#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"

namespace gdr::checks {
namespace {

void check_gpu_support(const Facts& facts, CheckResult& out) {
  std::size_t refusing = 0;
  for (const Gpu* gpu : facts.plan.gpus) {
    const auto refusal = gpu_refusal(facts, *gpu);
    if (!refusal) continue;
    ++refusing;
    const bool asked = facts.trials.gpu(gpu->pci).cuda.rdma_supported.has_value();
    Finding finding{.code = *refusal,
                    .status = Status::fail,
                    .confidence = asked ? Confidence::proven : Confidence::suspected,
                    .subjects = {gpu->pci},
                    .evidence = {{"model", gpu->name}}};
    if (asked) finding.evidence.push_back({"CUDA attribute GPU_DIRECT_RDMA_SUPPORTED", "0"});
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      const Attempt& attempt = facts.trial(pair).routes[Route::peermem];
      if (attempt.failed()) add_once(finding.evidence, call_evidence(attempt.result));
    }
    if (refusal == Code::vgpu_rdma_off) {
      finding.message = say("{} is a vGPU, and its host has not enabled GPUDirect RDMA for it.", gpu->name);
    } else if (refusal == Code::gpu_unsupported) {
      finding.message = say("{} does not allow GPUDirect RDMA, whichever modules are loaded.", gpu->name);
    } else {
      finding.status = Status::unknown;
      finding.message = "This MIG instance does not offer its memory to a NIC, so the GPU could not be probed.";
      finding.fix.steps = {"# Update the driver, or check the GPU when it is out of MIG mode."};
    }
    out.add(finding);
  }
  out.nothing_left = refusing == facts.plan.gpus.size();
}

}  // namespace

const Check gpu_support{
    .id = "gpu.support",
    .area = "gpus",
    .title = "The GPUs allow GPUDirect RDMA",
    .needs = {"driver.loaded", "gpu.scope"},
    .codes = {Code::gpu_unsupported, Code::vgpu_rdma_off, Code::not_observed},
    .run = check_gpu_support,
};

}  // namespace gdr::checks
