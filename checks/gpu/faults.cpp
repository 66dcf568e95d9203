// What the failure of one half means, before the two meet.
#include <cerrno>

#include "checks/assess.hpp"
#include "gdr/base/sizes.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr {

std::optional<Code> gpu_refusal(const Facts& facts, const Gpu& gpu) {
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  const bool refuses = trial.cuda.rdma_supported ? *trial.cuda.rdma_supported == 0 : is_consumer_gpu(gpu);
  if (!refuses) return std::nullopt;
  for (const auto& [key, pair] : facts.trials.pairs) {
    if (key.second == gpu.pci && pair.gpu_memory_registered()) return std::nullopt;
  }
  if (trial.state.mig || facts.plan.instances.contains(gpu.pci)) return Code::not_observed;
  return is_vgpu(gpu) || trial.state.vgpu ? Code::vgpu_rdma_off : Code::gpu_unsupported;
}

std::optional<Code> cuda_fault(const Facts& facts, const Gpu& gpu) {
  using namespace cuda_result;
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  const CudaTrial& cuda = trial.cuda;
  if (!cuda.allocated && (gpu.off_the_bus || trial.state.lost)) return Code::gpu_error;
  if (!cuda.failure.failed()) {
    const bool left_alone = trial.state.processes > 0 && !cuda.context && !facts.policy.allow_busy;
    return left_alone ? std::optional(Code::gpu_busy) : std::nullopt;
  }
  switch (cuda.failure.code) {
    case CallResult::missing: return Code::cuda_library_missing;
    case stub_library: return Code::cuda_library_stub;
    case driver_mismatch:
    case compat_not_supported: return Code::cuda_driver_mismatch;
    case system_not_ready: return Code::fabric_manager_not_ready;
    case out_of_memory:
    case device_unavailable: return Code::gpu_busy;
    case ecc_uncorrectable:
    case nvlink_uncorrectable: return Code::gpu_error;
    default: break;
  }
  if (trial.state.mig || facts.plan.instances.contains(gpu.pci)) return Code::not_observed;
  if (cuda.failure.code == no_device || (cuda.failure.code == invalid_device && !cuda.started)) return Code::gpu_hidden;
  // In exclusive mode, older drivers refuse a second context as an invalid device.
  if (cuda.failure.code == invalid_device && !cuda.context) return Code::gpu_busy;
  return cuda.context ? Code::gpu_error : Code::cuda_init_failed;
}

std::optional<Code> control_fault(const Facts& facts, const Attempt& host) {
  if (!host.failed()) return std::nullopt;
  if (host.wrong_bytes > 0) return Code::data_corrupt;
  const int error = host.result.code;
  if (host.result.call == "ibv_open_device") {
    if (error == EACCES || error == EPERM) return Code::uverbs_node_denied;
    if (error == ENOENT || error == ENXIO) return Code::uverbs_node_missing;
  }
  const bool pins = is_one_of(host.result.call, {"ibv_reg_mr", "ibv_create_cq", "ibv_create_qp"});
  const bool limited = facts.node.memlock_limit().value_or(GiB) < GiB;
  return pins && limited && (error == ENOMEM || error == EPERM) ? Code::memlock_low : Code::host_loopback_failed;
}

}  // namespace gdr
