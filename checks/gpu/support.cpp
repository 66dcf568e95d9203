#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

std::vector<Evidence> evidence_of_refusal(const Facts& facts, const Gpu& gpu) {
  std::vector<Evidence> evidence{{"model", gpu.name}};
  if (facts.trials.gpu(gpu.pci).cuda.rdma_supported)
    evidence.push_back({"CUDA attribute GPU_DIRECT_RDMA_SUPPORTED", "0"});
  for (const PairState& pair : facts.pairs_of(gpu)) {
    for (const Route route : all_routes) {
      const CallResult& result = facts.trial(pair).routes[route].result;
      if (result.is_errno()) add_once(evidence, call_evidence(result));
    }
  }
  return evidence;
}

Finding gpu_refuses(const Facts& facts, const Gpu& gpu, Code refusal) {
  const bool driver_said_so = facts.trials.gpu(gpu.pci).cuda.rdma_supported.has_value();
  Finding finding{.code = refusal,
                  .status = Status::fail,
                  .confidence = driver_said_so ? Confidence::proven : Confidence::suspected,
                  .subjects = {gpu.pci},
                  .evidence = evidence_of_refusal(facts, gpu)};
  if (refusal == Code::vgpu_rdma_off) {
    finding.message = say("{} is a vGPU, and its host has not enabled GPUDirect RDMA for it.", gpu.name);
  } else if (refusal == Code::gpu_unsupported) {
    finding.message = say("{} does not allow GPUDirect RDMA, whichever modules are loaded.", gpu.name);
    if (facts.node.platform.confidential) {
      finding.fix.steps = {
          "# In a confidential VM, NICs may not reach the GPU's protected memory. Jobs must copy through "
          "host memory, as NCCL does by itself."};
    }
  } else {
    finding.status = Status::unknown;
    finding.message = "This MIG instance does not offer its memory to a NIC, so the GPU could not be probed.";
    finding.fix.steps = {"# Update the driver, or check the GPU when it is out of MIG mode."};
    finding.headline = "a MIG instance could not be probed";
  }
  return finding;
}

void check_gpu_support(const Facts& facts, CheckResult& out) {
  std::size_t refusing = 0;
  for (const Gpu* gpu : facts.plan.gpus) {
    const auto refusal = gpu_refusal(facts, *gpu);
    if (!refusal) continue;
    ++refusing;
    out.add(gpu_refuses(facts, *gpu, *refusal));
  }
  out.nothing_left = refusing == facts.plan.gpus.size();
}

}  // namespace

extern const Check gpu_support{
    .id = "gpu.support",
    .area = "gpus",
    .title = "The GPUs allow GPUDirect RDMA",
    .needs = {"driver.loaded", "gpu.scope"},
    .codes = {Code::gpu_unsupported, Code::vgpu_rdma_off, Code::not_observed},
    .run = check_gpu_support,
};

}  // namespace gdr::checks
