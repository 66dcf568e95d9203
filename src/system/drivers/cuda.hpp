#pragma once

#include "gdr/base/sizes.hpp"
#include "gdr/model/node.hpp"
#include "system/drivers/cuda_api.hpp"
#include "system/drivers/driver_library.hpp"
#include "system/drivers/memory.hpp"

// All constructors throw CallFailed.
namespace gdr {

// CUDA, started for one GPU. No context is made yet, so a job on that GPU is not disturbed.
class CudaDevice {
 public:
  CudaDevice(Channel& channel, const Gpu& gpu, const std::string& instance);

  DriverLibrary& library() { return library_; }
  cu::Device handle() const { return device_; }
  std::optional<int> version();
  // Empty where the driver is too old to know it.
  std::optional<int> attribute(int which);
  Release make_context();

 private:
  DriverLibrary library_;
  cu::Device device_ = 0;
};

class GpuMemory final : public Memory {
 public:
  enum class Allocator { plain, vmm };

  GpuMemory(CudaDevice& device, Allocator allocator);

  std::uint64_t address() const override { return address_; }
  void fill(std::span<const std::uint8_t> bytes) override;
  void read(std::span<std::uint8_t> bytes) override;

  const CallResult& export_result() const { return export_result_; }
  int dmabuf() const { return dmabuf_.get(); }

 private:
  void allocate_plain();
  void allocate_vmm();

  CudaDevice& device_;
  DriverLibrary& cuda_;
  std::size_t size_ = 2 * MiB;  // aligned for every page size, the GPU's and the host's
  cu::Address address_ = 0;
  bool needs_flush_ = false;
  Release memory_, reservation_, mapping_;
  CallResult export_result_;
  Fd dmabuf_;
};

}  // namespace gdr
