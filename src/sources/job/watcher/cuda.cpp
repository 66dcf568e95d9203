#include "sources/job/watcher/cuda.hpp"

namespace gdr::watcher {
namespace {

enum PointerAttribute { memory_type = 2, device_ordinal = 9, is_rdma_capable = 15 };
enum DeviceAttribute { pci_bus = 33, pci_device = 34, pci_domain = 50 };
constexpr int device_memory = 2;

struct Cuda {
  const link_map* library;
  long loading_thread;  // 0 once the library is known to be ready for calls
  int (*pointer_attribute)(int* value, int attribute, Word address);
  int (*device_attribute)(int* value, int attribute, int device);
  int (*context_device)(int* device);
} cuda;

template <class Function>
void find_function(const link_map& library, const char* name, Function*& function) {
  function = as<Function>(address_of(library, name));
}

bool is_loaded() { return atomic(cuda.library).load() != nullptr; }

// -1 where CUDA does not know the address.
int pointer_attribute(PointerAttribute attribute, Word address) {
  int value = 0;
  return is_loaded() && cuda.pointer_attribute && cuda.pointer_attribute(&value, attribute, address) == 0 ? value : -1;
}

}  // namespace

void note_cuda_loaded(const link_map& library) {
  if (is_loaded()) return;
  cuda.loading_thread = system_call(SYS_gettid);
  find_function(library, "cuPointerGetAttribute", cuda.pointer_attribute);
  find_function(library, "cuDeviceGetAttribute", cuda.device_attribute);
  find_function(library, "cuCtxGetDevice", cuda.context_device);
  atomic(cuda.library) = &library;
}

void note_loading_finished() { atomic(cuda.loading_thread) = 0; }

void note_cuda_unloaded(const link_map& library) {
  if (cuda.library == &library) atomic(cuda.library) = nullptr;
}

void identify_memory(Word address, Event& event) {
  if (cpu_can_read(address)) {
    event.memory = Memory::host;
  } else if (pointer_attribute(memory_type, address) != device_memory) {
    event.memory = Memory::other;
  } else {
    const bool is_unfit = event.error != 0 && pointer_attribute(is_rdma_capable, address) == 0;
    event.memory = is_unfit ? Memory::gpu_not_for_rdma : Memory::gpu;
    event.cuda_device = static_cast<std::int16_t>(pointer_attribute(device_ordinal, address));
  }
}

std::int16_t current_cuda_device() {
  if (!is_loaded() || !cuda.context_device) return -1;
  const long loading_thread = atomic(cuda.loading_thread);
  if (loading_thread != 0 && loading_thread != system_call(SYS_gettid)) return -1;
  int device = -1;
  return static_cast<std::int16_t>(cuda.context_device(&device) == 0 ? device : -1);
}

PciAddress pci_address_of(int cuda_device) {
  PciAddress address;
  if (cuda_device < 0 || !is_loaded() || !cuda.device_attribute) return address;
  const bool known = cuda.device_attribute(&address.bus, pci_bus, cuda_device) == 0 &&
                     cuda.device_attribute(&address.device, pci_device, cuda_device) == 0 &&
                     cuda.device_attribute(&address.domain, pci_domain, cuda_device) == 0;
  return known ? address : PciAddress{};
}

}  // namespace gdr::watcher
