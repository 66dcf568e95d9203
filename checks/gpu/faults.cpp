// What the answers of CUDA and NVML mean for one GPU, whichever NIC it uses.
#include "base/algorithms.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/logs/meanings.hpp"
#include "gdr/facts.hpp"

namespace gdr {
namespace {

bool in_mig_mode(const Facts& facts, const Gpu& gpu) {
  return facts.trials.gpu(gpu.pci).state.mig || facts.plan.instances.contains(gpu.pci);
}

bool registered_with_any_nic(const Facts& facts, const Gpu& gpu) {
  return std::ranges::any_of(facts.plan.pairs_of(gpu),
                             [&](const Pair& pair) { return facts.trial(pair).gpu_memory_registered(); });
}

// The results that mean the same in whichever call they show.
std::optional<Code> fault_by_result(const CallResult& failure) {
  if (failure.code == CallResult::missing) return Code::cuda_library_missing;
  if (failure.is_mps_error() || failure.code == cuda_result::out_of_memory) return Code::gpu_busy;
  constexpr std::array certain{Code::cuda_library_stub, Code::cuda_driver_mismatch, Code::fabric_manager_not_ready,
                               Code::gpu_busy};
  const auto cause = likeliest_cause(Operation::start_cuda, failure.code);
  return cause && has(certain, *cause) ? cause : std::nullopt;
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
  if (gone || trial.fatal_error) return Code::gpu_error;
  if (cuda.failure.failed()) return fault_of_failed_call(facts, gpu, cuda);
  const bool left_alone = is_busy(facts.node, gpu, trial.state) && !cuda.context && !facts.policy.allow_busy;
  return left_alone ? std::optional(Code::gpu_busy) : std::nullopt;
}

}  // namespace gdr
