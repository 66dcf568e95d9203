#pragma once

#include "base/sizes.hpp"
#include "checks/gpu/gpu.hpp"
#include "os/drivers/cuda_api.hpp"
#include "os/drivers/driver_library.hpp"
#include "os/drivers/memory.hpp"

// Whatever makes a CUDA call here throws CallFailed, unless it returns an optional or a CallResult.
namespace gdr {

// Sets this worker's environment so that CUDA, whoever starts it, sees only this GPU or MIG instance and contacts no
// MPS daemon. A GPU whose UUID is unknown cannot be singled out, and is seen among the others.
void confine_cuda(const Gpu& gpu, const std::string& instance);

// CUDA, started for one GPU. No context is made yet, so a job on that GPU is not disturbed.
class CudaDevice {
 public:
  CudaDevice(Channel& channel, const Gpu& gpu, const std::string& instance);

  const DriverLibrary& library() const { return library_; }
  cu::Device handle() const { return device_; }
  std::optional<int> version() const;
  // Empty where the driver is too old to know it.
  std::optional<int> attribute(int which) const;
  // The context is current in this thread, and lasts as long as the result.
  Release make_context();
  // Makes the context current in another thread.
  void enter_context() const;

 private:
  DriverLibrary library_;
  cu::Device device_ = 0;
  cu::Context context_ = nullptr;
};

// It must be made and destroyed in the thread that made the context.
class GpuMemory final : public Memory {
 public:
  enum class Allocator { plain, vmm };
  static constexpr std::size_t size = 2 * MiB;  // aligned for every page size, the GPU's and the host's

  GpuMemory(const CudaDevice& device, Allocator allocator);

  std::uint64_t address() const override { return address_; }
  void fill(std::size_t offset, std::span<const std::uint8_t> bytes) override;
  void read(std::size_t offset, std::span<std::uint8_t> bytes) override;
  Fd export_dmabuf(std::size_t offset, std::size_t length, Mapping mapping) override;
  // Whether it can be exported at all, which needs no NIC.
  CallResult probe_export();

 private:
  void allocate_plain();
  void allocate_vmm();

  const CudaDevice& device_;
  const DriverLibrary& cuda_;
  cu::Address address_ = 0;
  bool needs_flush_ = false;
  Release memory_;
  Release reservation_;
  Release mapping_;
};

}  // namespace gdr
