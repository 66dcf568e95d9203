#include "system/drivers/cuda.hpp"
#include "gdr/model/library_names.hpp"

#include <cstdlib>

namespace gdr {
namespace {

std::string name_result(Channel& channel, const SharedLibrary& library, int code) {
  channel.announce(cu::error_name.name);
  const char* name = nullptr;
  auto* look_up = library[cu::error_name];
  return look_up && look_up(code, &name) == 0 && name ? name : "";
}

DriverLibrary load_for(Channel& channel, const std::string& uuid) {
  // With one GPU in sight CUDA starts sooner, and a sick neighbour cannot stop it.
  uuid.empty() ? unsetenv("CUDA_VISIBLE_DEVICES") : setenv("CUDA_VISIBLE_DEVICES", uuid.c_str(), 1);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);  // halves the time that a context takes
  setenv("CUDA_MODULE_LOADING", "LAZY", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // or it writes to ~/.nv
  return {channel, soname::cuda, name_result};
}

}  // namespace

CudaDevice::CudaDevice(Channel& channel, const Gpu& gpu, const std::string& instance)
    : library_(load_for(channel, instance.empty() ? gpu.uuid : instance)) {
  library_.must(cu::init, 0U);
  if (instance.empty() && gpu.uuid.empty()) {
    library_.must(cu::device_by_address, &device_, gpu.pci.c_str());
  } else {
    library_.must(cu::device_get, &device_, 0);
  }
}

std::optional<int> CudaDevice::version() {
  int value = 0;
  return library_.attempt(cu::driver_version, &value).failed() ? std::nullopt : std::optional(value);
}

std::optional<int> CudaDevice::attribute(int which) {
  int value = 0;
  return library_.attempt(cu::device_attribute, &value, which, device_).failed() ? std::nullopt : std::optional(value);
}

Release CudaDevice::make_context() {
  cu::Context context = nullptr;
  library_.must(cu::retain_context, &context, device_);
  Release release = library_.later(cu::release_context, device_);
  library_.must(cu::set_context, context);
  return release;
}

GpuMemory::GpuMemory(CudaDevice& device, Allocator allocator) : device_(device), cuda_(device.library()) {
  allocator == Allocator::plain ? allocate_plain() : allocate_vmm();
  int fd = -1;
  export_result_ = cuda_.attempt(cu::export_range, &fd, address_, size_, cu::handle_type_dmabuf, 0ULL);
  if (!export_result_.failed()) dmabuf_ = Fd(fd);
}

void GpuMemory::allocate_plain() {
  cuda_.must(cu::allocate, &address_, size_);
  memory_ = cuda_.later(cu::free, address_);
  const unsigned on = 1;
  cuda_.attempt(cu::set_pointer_attribute, &on, cu::pointer_sync_memops, address_);
  needs_flush_ = device_.attribute(cu::attribute_writes_ordering).value_or(0) < cu::ordered_for_owner &&
                 (device_.attribute(cu::attribute_flush_options).value_or(0) & cu::flush_option_host) != 0;
}

// As PyTorch's expandable segments and NCCL's buffers are made.
void GpuMemory::allocate_vmm() {
  const cu::Location here{cu::location_device, device_.handle()};
  const cu::AllocationProperties properties{.type = cu::allocation_pinned, .location = here, .rdma_capable = 1};
  std::size_t granule = 0;
  cuda_.must(cu::granularity, &granule, &properties, cu::granularity_minimum);
  size_ = std::max(size_, granule);
  cu::Handle handle = 0;
  cuda_.must(cu::create, &handle, size_, &properties, 0ULL);
  memory_ = cuda_.later(cu::release, handle);
  cuda_.must(cu::reserve, &address_, size_, granule, 0ULL, 0ULL);
  reservation_ = cuda_.later(cu::unreserve, address_, size_);
  cuda_.must(cu::map, address_, size_, 0UL, handle, 0ULL);
  mapping_ = cuda_.later(cu::unmap, address_, size_);
  const cu::AccessDescription access{here, cu::access_read_write};
  cuda_.must(cu::set_access, address_, size_, &access, 1UL);
}

// A fill that is still under way could overwrite what the NIC delivers.
void GpuMemory::fill(std::span<const std::uint8_t> bytes) {
  cuda_.must(cu::copy_in, address_, bytes.data(), bytes.size());
  cuda_.must(cu::synchronize);
}

void GpuMemory::read(std::span<std::uint8_t> bytes) {
  if (needs_flush_) cuda_.attempt(cu::flush_writes, cu::flush_target_current_context, cu::ordered_for_owner);
  cuda_.must(cu::copy_out, bytes.data(), address_, bytes.size());
}

}  // namespace gdr
