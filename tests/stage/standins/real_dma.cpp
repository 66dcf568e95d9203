// The stand-in NIC's way to a real GPU's memory: the real driver vouches for each pointer, the kernel for each
// dma-buf, and the GPU's copy engine moves the bytes in the NIC's place.
#include <dlfcn.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dma.h"

namespace standin {
namespace {

constexpr int pointer_memory_type = 2;
constexpr int pointer_device_ordinal = 9;
constexpr int pointer_rdma_capable = 15;
constexpr unsigned memory_type_device = 2;
constexpr unsigned stream_non_blocking = 1;

// Whether the call succeeded. The driver is used only if the program has loaded it itself.
template <class... Arguments>
bool call_cuda(const char* name, Arguments... arguments) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* function = library ? dlsym(library, name) : nullptr;
  return function && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

// 0 for an address that the driver does not know.
unsigned pointer_attribute(int attribute, uint64_t address) {
  unsigned value = 0;
  return call_cuda("cuPointerGetAttribute", &value, attribute, address) ? value : 0;
}

int device_of(uint64_t address) {
  int device = 0;
  call_cuda("cuDeviceGet", &device, pointer_attribute(pointer_device_ordinal, address));
  return device;
}

// Only memory from cuMemCreate has a handle.
bool is_vmm(uint64_t address) {
  uint64_t handle = 0;
  return call_cuda("cuMemRetainAllocationHandle", &handle, address) && call_cuda("cuMemRelease", handle);
}

bool is_nvidia_dmabuf(int fd) {
  struct statfs filesystem = {};
  return fstatfs(fd, &filesystem) == 0 && filesystem.f_type == DMA_BUF_MAGIC &&
         contains(read_file("/proc/self/fdinfo/" + std::to_string(fd)), "exp_name:\tnv_dmabuf");
}

// It copies on a stream of its own, which does not wait for the program's streams.
class RealWindow : public Window {
 public:
  explicit RealWindow(uint64_t address) : address_(address), device_(device_of(address)) {
    call_cuda("cuDevicePrimaryCtxRetain", &context_, device_);
    in_context([&] { return call_cuda("cuStreamCreate", &stream_, stream_non_blocking); });
  }
  RealWindow(const RealWindow&) = delete;
  RealWindow& operator=(const RealWindow&) = delete;
  ~RealWindow() override {
    in_context([&] { return call_cuda("cuStreamDestroy_v2", stream_); });
    call_cuda("cuDevicePrimaryCtxRelease_v2", device_);
  }

  bool read(uint64_t offset, std::span<char> bytes) override {
    return copy("cuMemcpyDtoHAsync_v2", bytes.data(), address_ + offset, bytes.size());
  }
  bool write(uint64_t offset, std::span<const char> bytes) override {
    return copy("cuMemcpyHtoDAsync_v2", address_ + offset, bytes.data(), bytes.size());
  }

 private:
  template <class Work>
  bool in_context(Work work) {
    if (!call_cuda("cuCtxPushCurrent_v2", context_)) return false;
    const bool done = work();
    void* popped = nullptr;
    return call_cuda("cuCtxPopCurrent_v2", &popped) && done;
  }

  template <class To, class From>
  bool copy(const char* call, To to, From from, size_t size) {
    return stream_ && in_context([&] {
             return call_cuda(call, to, from, size, stream_) && call_cuda("cuStreamSynchronize", stream_);
           });
  }

  uint64_t address_;
  int device_;
  void* context_ = nullptr;
  void* stream_ = nullptr;
};

}  // namespace

std::optional<GpuRange> find_gpu_pointer(uint64_t address, uint64_t size) {
  for (const uint64_t end : {address, address + size - 1}) {
    if (pointer_attribute(pointer_memory_type, end) != memory_type_device) return std::nullopt;
  }
  char pci[32] = "";
  call_cuda("cuDeviceGetPCIBusId", pci, int{sizeof pci}, device_of(address));
  Gpu* gpu = find_gpu(pci);
  if (!gpu) return std::nullopt;
  return GpuRange{.gpu = gpu,
                  .address = address,
                  .size = size,
                  .vmm = is_vmm(address),
                  .pinnable = pointer_attribute(pointer_rdma_capable, address) != 0};
}

// Only the kernel can tell which pages a dma-buf holds. So this takes the caller's word for the address, and checks
// that GPU memory of the dma-buf's size lies there.
std::optional<GpuRange> find_gpu_export(int fd, uint64_t claimed_address) {
  if (!is_nvidia_dmabuf(fd)) return std::nullopt;
  return find_gpu_pointer(claimed_address, lseek(fd, 0, SEEK_END));
}

std::unique_ptr<Window> open_gpu_window(uint64_t address) { return std::make_unique<RealWindow>(address); }

}  // namespace standin
