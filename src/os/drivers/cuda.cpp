#include "os/drivers/cuda.hpp"

#include <cstdlib>

#include "checks/libraries/library_names.hpp"

namespace gdr {
namespace {

DriverLibrary load_cuda(Channel& channel, const Gpu& gpu, const std::string& instance) {
  confine_cuda(gpu, instance);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);  // halves the time that a context takes
  setenv("CUDA_MODULE_LOADING", "LAZY", 1);
  return {channel, soname::cuda, Domain::cuda, {.gpu = gpu.pci}};
}

}  // namespace

void confine_cuda(const Gpu& gpu, const std::string& instance) {
  // With one GPU visible CUDA starts sooner, and a fault of another GPU cannot stop it.
  const std::string& uuid = instance.empty() ? gpu.uuid : instance;
  if (uuid.empty()) {
    unsetenv("CUDA_VISIBLE_DEVICES");
  } else {
    setenv("CUDA_VISIBLE_DEVICES", uuid.c_str(), 1);
  }
  // A client of another user makes an MPS daemon retire its running server. A client that finds no daemon runs without
  // MPS, and nobody can make a folder in /proc.
  setenv("CUDA_MPS_PIPE_DIRECTORY", "/proc/no-mps", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // or it writes to ~/.nv
}

CudaDevice::CudaDevice(Channel& channel, const Gpu& gpu, const std::string& instance)
    : library_(load_cuda(channel, gpu, instance)) {
  library_.must(cu::init, 0U);
  if (instance.empty() && gpu.uuid.empty()) {
    library_.must(cu::device_by_address, &device_, gpu.pci.c_str());
  } else {
    library_.must(cu::device_get, &device_, 0);
  }
}

std::optional<int> CudaDevice::version() const {
  int value = 0;
  return library_.attempt(cu::driver_version, &value).failed() ? std::nullopt : std::optional(value);
}

std::optional<int> CudaDevice::attribute(int which) const {
  int value = 0;
  return library_.attempt(cu::device_attribute, &value, which, device_).failed() ? std::nullopt : std::optional(value);
}

Release CudaDevice::make_context() {
  library_.must(cu::retain_context, &context_, device_);
  Release release = library_.later(cu::release_context, device_);
  enter_context();
  return release;
}

void CudaDevice::enter_context() const { library_.must(cu::set_context, context_); }

GpuMemory::GpuMemory(const CudaDevice& device, Allocator allocator) : device_(device), cuda_(device.library()) {
  if (allocator == Allocator::plain) {
    allocate_plain();
  } else {
    allocate_vmm();
  }
  const bool ordered = device_.attribute(cu::attribute_writes_ordering) >= cu::ordered_for_owner;
  needs_flush_ = !ordered && (device_.attribute(cu::attribute_flush_options).value_or(0) & cu::flush_option_host) != 0;
}

void GpuMemory::allocate_plain() {
  cuda_.must(cu::allocate, &address_, size);
  memory_ = cuda_.later(cu::free, address_);
  const unsigned on = 1;
  cuda_.attempt(cu::set_pointer_attribute, &on, cu::pointer_sync_memops, address_);
}

// As PyTorch's expandable segments and NCCL's buffers are made.
void GpuMemory::allocate_vmm() {
  constexpr cu::Flags no_flags = 0;
  const cu::Location here{.type = cu::location_device, .id = device_.handle()};
  const cu::AllocationProperties properties{.type = cu::allocation_pinned, .location = here, .rdma_capable = 1};
  std::size_t granule = 0;
  cuda_.must(cu::granularity, &granule, &properties, cu::granularity_minimum);
  const std::size_t length = std::max(size, granule);
  cu::Handle handle = 0;
  cuda_.must(cu::create, &handle, length, &properties, no_flags);
  memory_ = cuda_.later(cu::release, handle);
  cuda_.must(cu::reserve, &address_, length, granule, cu::Address{0}, no_flags);
  reservation_ = cuda_.later(cu::unreserve, address_, length);
  cuda_.must(cu::map, address_, length, std::size_t{0}, handle, no_flags);
  mapping_ = cuda_.later(cu::unmap, address_, length);
  const cu::AccessDescription access{.location = here, .flags = cu::access_read_write};
  cuda_.must(cu::set_access, address_, length, &access, std::size_t{1});
}

// A fill that is still under way could overwrite what the NIC delivers.
void GpuMemory::fill(std::size_t offset, std::span<const std::uint8_t> bytes) {
  device_.enter_context();
  cuda_.must(cu::copy_in, address_ + offset, bytes.data(), bytes.size());
  cuda_.must(cu::synchronize);
}

void GpuMemory::read(std::size_t offset, std::span<std::uint8_t> bytes) {
  device_.enter_context();
  if (needs_flush_) cuda_.attempt(cu::flush_writes, cu::flush_target_current_context, cu::ordered_for_owner);
  cuda_.must(cu::copy_out, bytes.data(), address_ + offset, bytes.size());
}

Fd GpuMemory::export_dmabuf(std::size_t offset, std::size_t length, Mapping mapping) {
  device_.enter_context();
  const cu::Flags flags = mapping == Mapping::pcie ? cu::export_with_pcie_mapping : 0;
  int fd = -1;
  cuda_.must(cu::export_range, &fd, address_ + offset, length, cu::handle_type_dmabuf, flags);
  return Fd(fd);
}

CallResult GpuMemory::probe_export() {
  try {
    export_dmabuf(0, size, Mapping::standard);
    return {.call = cu::export_range.name, .domain = Domain::cuda};
  } catch (const CallFailed& failure) {
    return failure.result;
  }
}

}  // namespace gdr
