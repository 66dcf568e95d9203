// libnvidia-ml.so.1: inventory calls. A handle is the GPU itself. CUDA_VISIBLE_DEVICES has no effect here.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "node.h"

using namespace standin;

namespace {

enum {
  SUCCESS = 0,
  UNINITIALIZED = 1,
  INVALID_ARGUMENT = 2,
  NOT_SUPPORTED = 3,
  NO_PERMISSION = 4,
  NOT_FOUND = 6,
  INSUFFICIENT_SIZE = 7,
  DRIVER_NOT_LOADED = 9,
  VERSION_MISMATCH = 18,
  STRUCTURE_MISMATCH = 25
};
struct Sizes {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};
struct SizesV2 {
  unsigned version;
  uint64_t total;
  uint64_t reserved;
  uint64_t free;
  uint64_t used;
};
struct Process {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};
struct PciInfo {
  char short_id[16];
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  char id[32];
};

// What the driver keeps for itself.
constexpr uint64_t reserved_memory = 480 * MiB;

std::atomic<int> users = 0;

template <class T, class V>
int give(T* out, V value) {
  if (!out) return INVALID_ARGUMENT;
  *out = value;
  return SUCCESS;
}
template <class Test>
int give_first(Gpu** out, Test matches, int otherwise) {
  for (Gpu& gpu : gpus())
    if (gpu.visible && matches(gpu)) return give(out, &gpu);
  return otherwise;
}

}  // namespace

#define ENTER(gpu)                  \
  if (!users) return UNINITIALIZED; \
  if (int error = inject(__func__, {gpu})) return error
#define ON_DEVICE(gpu)                 \
  if (!(gpu)) return INVALID_ARGUMENT; \
  ENTER(gpu)

extern "C" {

int nvmlInit_v2() {
  if (int error = inject(__func__)) return error;
  if (!loaded("nvidia") || !exists("/dev/nvidiactl")) return DRIVER_NOT_LOADED;
  if (!can_open("/dev/nvidiactl")) return NO_PERMISSION;
  if (library_version("libcuda") != driver_version()) return VERSION_MISMATCH;
  ++users;
  return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* id, Gpu** out) {
  ENTER();
  return give_first(out, [&](Gpu& gpu) { return &gpu == find_gpu(id); }, NOT_FOUND);
}
int nvmlDeviceGetHandleByUUID(const char* uuid, Gpu** out) {
  ENTER();
  return give_first(out, [&](Gpu& gpu) { return gpu.uuid == uuid || is_instance_of(uuid, gpu); }, NOT_FOUND);
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Gpu* gpu, Gpu** out) {
  ON_DEVICE(gpu);
  return give(out, gpu);
}

int nvmlDeviceGetVbiosVersion(Gpu* gpu, char* out, unsigned size) {
  ON_DEVICE(gpu);
  if (gpu->vbios.size() >= size) return INSUFFICIENT_SIZE;
  std::ranges::transform(gpu->vbios, out, toupper);  // /proc has it in lower case
  out[gpu->vbios.size()] = 0;
  return SUCCESS;
}
// The first version counts the driver's reserve as used.
int nvmlDeviceGetMemoryInfo(Gpu* gpu, Sizes* out) {
  ON_DEVICE(gpu);
  return give(out,
              Sizes{gpu->memory + reserved_memory, gpu->memory - gpu->memory_used, gpu->memory_used + reserved_memory});
}
int nvmlDeviceGetMemoryInfo_v2(Gpu* gpu, SizesV2* out) {
  ON_DEVICE(gpu);
  constexpr unsigned version = sizeof(SizesV2) | 2 << 24;
  if (out && out->version != version) return STRUCTURE_MISMATCH;
  return give(out, SizesV2{.version = version,
                           .total = gpu->memory + reserved_memory,
                           .reserved = reserved_memory,
                           .free = gpu->memory - gpu->memory_used,
                           .used = gpu->memory_used});
}
int nvmlDeviceGetBAR1MemoryInfo(Gpu* gpu, Sizes* out) {
  ON_DEVICE(gpu);
  return give(out, Sizes{gpu->bar1, gpu->bar1 - gpu->bar1_used, gpu->bar1_used});
}
// Only the recovery action is asked for. The last two words of a field are its type with its result, and its value.
int nvmlDeviceGetFieldValues(Gpu* gpu, int /*count*/, unsigned long long* field) {
  ON_DEVICE(gpu);
  field[3] = 0;
  return give(&field[4], static_cast<unsigned long long>(setting("recovery-action", {gpu}, 0)));
}
int nvmlDeviceGetVirtualizationMode(Gpu* gpu, int* out) {  // none, pass-through or vGPU
  ON_DEVICE(gpu);
  return give(out, gpu->vgpu ? 2 : contains(read_file("/proc/cpuinfo"), " hypervisor"));
}
int nvmlDeviceGetMigMode(Gpu* gpu, unsigned* now, unsigned* pending) {
  ON_DEVICE(gpu);
  if (gpu->vgpu || gpu->generation < 8 || contains(gpu->name, "GeForce")) return NOT_SUPPORTED;
  return give(now, setting("mig", {gpu}, 0)) | give(pending, setting("mig", {gpu}, 0));
}
int nvmlDeviceGetComputeRunningProcesses_v3(Gpu* gpu, unsigned* count, Process* out) {
  ON_DEVICE(gpu);
  const unsigned room = *count;
  *count = setting("processes", {gpu}, 0);
  if (*count > room) return INSUFFICIENT_SIZE;
  for (unsigned i = 0; i < *count; ++i) out[i] = {4242 + i, 1024 * MiB, ~0u, ~0u};
  return SUCCESS;
}
int nvmlDeviceGetPciInfo_v3(Gpu* gpu, PciInfo* out) {
  ON_DEVICE(gpu);
  const std::string path = "/sys/bus/pci/devices/" + gpu->pci;
  sscanf(gpu->pci.c_str(), "%x:%x:%x", &out->domain, &out->bus, &out->device);
  snprintf(out->short_id, sizeof out->short_id, "%04X:%02X:%02X.0", out->domain, out->bus, out->device);
  snprintf(out->id, sizeof out->id, "%08X:%02X:%02X.0", out->domain, out->bus, out->device);
  out->device_id = read_number(path + "/device") << 16 | read_number(path + "/vendor");
  out->subsystem_id = read_number(path + "/subsystem_device") << 16 | read_number(path + "/subsystem_vendor");
  return SUCCESS;
}

}  // extern "C"
