// What the answers of CUDA and NVML mean for one GPU, before it meets a NIC.
#include "checks/gpu/faults.hpp"

#include "gdr/base/algorithms.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr {
namespace {

bool in_mig_mode(const Facts& facts, const Gpu& gpu) {
  return facts.trials.gpu(gpu.pci).state.mig || facts.plan.instances.contains(gpu.pci);
}

bool registered_with_any_nic(const Facts& facts, const Gpu& gpu) {
  return std::ranges::any_of(facts.plan.pairs_of(gpu),
                             [&](const Pair& pair) { return facts.trial(pair).gpu_memory_registered(); });
}

bool is_fatal(const CallResult& result) {
  return !result.is_errno() &&
         (result.code == cuda_result::ecc_uncorrectable || result.code == cuda_result::nvlink_uncorrectable);
}

// The results that mean the same in whichever call they show.
std::optional<Code> fault_by_result(const CallResult& failure) {
  using namespace cuda_result;
  if (checks::is_mps_result(failure)) return Code::gpu_busy;
  switch (failure.code) {
    case CallResult::missing: return Code::cuda_library_missing;
    case stub_library: return Code::cuda_library_stub;
    case driver_mismatch:
    case compat_not_supported: return Code::cuda_driver_mismatch;
    case system_not_ready: return Code::fabric_manager_not_ready;
    case out_of_memory:
    case device_unavailable: return Code::gpu_busy;
    default: return std::nullopt;
  }
}

// The others mean what they do by how far CUDA had come.
Code fault_by_progress(const CudaTrial& cuda) {
  const bool invalid_device = cuda.failure.code == cuda_result::invalid_device;
  if (cuda.failure.code == cuda_result::no_device || (invalid_device && !cuda.started)) return Code::gpu_hidden;
  // In exclusive mode, older drivers refuse a second context as an invalid device.
  if (invalid_device && !cuda.context) return Code::gpu_busy;
  return cuda.context ? Code::gpu_error : Code::cuda_init_failed;
}

Code fault_of_failed_call(const Facts& facts, const Gpu& gpu, const CudaTrial& cuda) {
  if (const auto fault = fault_by_result(cuda.failure)) return *fault;
  return in_mig_mode(facts, gpu) ? Code::not_observed : fault_by_progress(cuda);
}

}  // namespace

std::optional<CallResult> checks::fatal_result(const Facts& facts, const Gpu& gpu) {
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  if (is_fatal(trial.cuda.failure)) return trial.cuda.failure;
  for (const auto* call : {&trial.dmabuf_export, &trial.vmm_allocation, &trial.vmm_export}) {
    if (*call && is_fatal(**call)) return *call;
  }
  return std::nullopt;
}

bool checks::is_mps_result(const CallResult& result) {
  constexpr int first_mps_result = 805;
  constexpr int last_mps_result = 810;
  return result.code >= first_mps_result && result.code <= last_mps_result;
}

bool checks::shows_a_job(const Facts& facts, const Gpu& gpu) { return facts.trials.gpu(gpu.pci).state.processes > 0; }

std::optional<Code> gpu_refusal(const Facts& facts, const Gpu& gpu) {
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  const bool refuses = trial.cuda.rdma_supported ? *trial.cuda.rdma_supported == 0 : is_consumer_gpu(gpu);
  if (!refuses || registered_with_any_nic(facts, gpu)) return std::nullopt;
  if (in_mig_mode(facts, gpu)) return Code::not_observed;
  return is_vgpu(gpu) || trial.state.vgpu ? Code::vgpu_rdma_off : Code::gpu_unsupported;
}

std::optional<Code> cuda_fault(const Facts& facts, const Gpu& gpu) {
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  const CudaTrial& cuda = trial.cuda;
  const bool gone = trial.state.lost || (gpu.off_the_bus && !cuda.allocated);
  if (gone || checks::fatal_result(facts, gpu)) return Code::gpu_error;
  if (cuda.failure.failed()) return fault_of_failed_call(facts, gpu, cuda);
  const bool left_alone = checks::shows_a_job(facts, gpu) && !cuda.context && !facts.policy.allow_busy;
  return left_alone ? std::optional(Code::gpu_busy) : std::nullopt;
}

}  // namespace gdr
