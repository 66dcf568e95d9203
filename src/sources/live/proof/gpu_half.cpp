#include "sources/live/proof/gpu_half.hpp"

namespace gdr {

GpuHalf::GpuHalf(Channel& channel, const Gpu& gpu, const std::string& instance)
    : channel_(channel), pci_(gpu.pci), is_instance_(!instance.empty()) {
  run_step([&] {
    device_.emplace(channel, gpu, instance);
    trial_ = {.started = true,
              .version = device_->version(),
              .rdma_supported = device_->attribute(cu::attribute_rdma_supported),
              .dmabuf_supported = device_->attribute(cu::attribute_dmabuf_supported)};
  });
}

void GpuHalf::allocate() {
  if (trial_.context) return;
  run_step([&] {
    context_ = device_->make_context();
    trial_.context = true;
  });
  run_step([&] {
    memory_.emplace(*device_, GpuMemory::Allocator::plain);
    trial_.allocated = true;
  });
  if (memory_) channel_.record(key(Step::dmabuf_export), memory_->probe_export());
}

// A failure here is recorded, and the proof of plain memory goes on.
void GpuHalf::allocate_vmm() {
  if (!memory_ || has_failed() || vmm_tried_) return;
  vmm_tried_ = true;
  try {
    vmm_memory_.emplace(*device_, GpuMemory::Allocator::vmm);
    channel_.record(key(Step::vmm_allocation), CallResult{.call = cu::create.name, .domain = Domain::cuda});
    channel_.record(key(Step::vmm_export), vmm_memory_->probe_export());
  } catch (const CallFailed& failure) {
    channel_.record(key(Step::vmm_allocation), failure.result);
  }
}

void GpuHalf::with_memory(const std::function<void(Memory&)>& use) {
  if (memory_) run_step([&] { use(*memory_); });
}

void GpuHalf::with_vmm_memory(const std::function<void(Memory&)>& use) {
  if (!vmm_memory_ || has_failed()) return;
  try {
    use(*vmm_memory_);
  } catch (const CallFailed& failure) {
    channel_.record(key(Step::vmm_allocation), failure.result);
  }
}

bool GpuHalf::may_export_with_pcie_mapping() const {
  return !is_instance_ && trial_.version >= cu::first_version_with_pcie_mapping;
}

void GpuHalf::run_step(const Task& step) {
  if (has_failed()) return;
  CallResult result;
  try {
    step();
  } catch (const CallFailed& failure) {
    result = failure.result;
  }
  const std::scoped_lock lock(failing_);
  if (!trial_.failure.failed()) trial_.failure = result;
  channel_.record(key(Step::cuda), trial_);
}

bool GpuHalf::has_failed() {
  const std::scoped_lock lock(failing_);
  return trial_.failure.failed();
}

}  // namespace gdr
