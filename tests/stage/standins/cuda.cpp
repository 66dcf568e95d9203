// libcuda.so.1: the driver calls that allocate, fill, export and read GPU memory. It runs no kernels.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <sstream>
#include <utility>

#include "memory.h"

using namespace standin;

namespace {

enum {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  DEVICE_UNAVAILABLE = 46,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  OPERATING_SYSTEM = 304,
  CONTEXT_IS_DESTROYED = 709,
  NOT_SUPPORTED = 801,
  SYSTEM_DRIVER_MISMATCH = 803,
  MPS_CONNECTION_FAILED = 805
};
constexpr struct {
  int number;
  const char* name;
} results[] = {{2, "CUDA_ERROR_OUT_OF_MEMORY"},
               {34, "CUDA_ERROR_STUB_LIBRARY"},
               {100, "CUDA_ERROR_NO_DEVICE"},
               {214, "CUDA_ERROR_ECC_UNCORRECTABLE"},
               {801, "CUDA_ERROR_NOT_SUPPORTED"},
               {802, "CUDA_ERROR_SYSTEM_NOT_READY"},
               {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
               {805, "CUDA_ERROR_MPS_CONNECTION_FAILED"},
               {999, "CUDA_ERROR_UNKNOWN"}};

constexpr int handle_type_dmabuf = 1;
constexpr uint64_t pcie_mapping = 1;

struct Context {
  Gpu* gpu;
  int references;
};
struct Properties {
  int type;
  int handle_types;
  int location_type;
  int device;
  void* win32;
  uint8_t compression;
  uint8_t rdma_capable;
};

pid_t initialized_in = 0;  // CUDA does not survive fork
auto& devices = *new std::vector<Gpu*>;
auto& primary = *new std::map<Gpu*, Context>;
auto& physical = *new std::map<uint64_t, Allocation>;                    // from cuMemCreate, by handle
auto& queued = *new std::map<Gpu*, std::vector<std::function<void()>>>;  // returned from, but not yet carried out
thread_local std::vector<Context*> stack;

Context* current() { return stack.empty() ? nullptr : stack.back(); }
int ordinal(Gpu* gpu) { return std::find(devices.begin(), devices.end(), gpu) - devices.begin(); }
template <class T, class V>
int give(T* out, V value) {
  if (!out) return INVALID_VALUE;
  *out = value;
  return SUCCESS;
}
int drain(Gpu* gpu) {
  for (const auto& work : std::exchange(queued[gpu], {})) work();
  return SUCCESS;
}

// A write to device memory may still be under way when its call returns, unless SYNC_MEMOPS is set.
int enqueue(uint64_t address, size_t size, std::function<void()> work) {
  if (size == 0) return SUCCESS;
  const Allocation* target = find_allocation(address, size);
  if (!target || !target->accessible) return INVALID_VALUE;
  queued[target->gpu].push_back(std::move(work));
  return target->sync_memops ? drain(target->gpu) : SUCCESS;
}

int copy_in(uint64_t to, const void* from, size_t size) {
  const std::string staged(static_cast<const char*>(from), size);
  return enqueue(to, size, [to, staged] { staged.copy(bytes_at(to), staged.size()); });
}

int copy_out(void* to, uint64_t from, size_t size) {
  const Allocation* source = find_allocation(from, size);
  if (!source || !source->accessible) return size ? INVALID_VALUE : SUCCESS;
  drain(source->gpu);
  memcpy(to, bytes_at(from), size);
  return SUCCESS;
}

int forget(uint64_t address, bool vmm) {
  const Allocation* found = find_allocation(address);
  if (!found || found->address != address || found->vmm != vmm) return INVALID_VALUE;
  drain(found->gpu);
  found->gpu->memory_used -= found->size;
  madvise(bytes_at(address), found->size, MADV_DONTNEED);
  memory().allocations.erase(address);
  return SUCCESS;
}

// An entry of CUDA_VISIBLE_DEVICES is an index, the start of a UUID, or a MIG instance.
Gpu* named_by(const std::string& entry, const std::vector<Gpu*>& all) {
  for (size_t index = 0; index < all.size(); ++index) {
    Gpu& gpu = *all[index];
    const bool by_uuid = entry.size() > 4 && gpu.uuid.starts_with(entry);
    if (entry == std::to_string(index) || by_uuid || is_instance_of(entry, gpu)) return &gpu;
  }
  return nullptr;
}

// The list ends at its first entry that names no GPU, and is void if it names one twice.
std::vector<Gpu*> visible_devices() {
  std::vector<Gpu*> all;
  for (Gpu& gpu : gpus()) {
    if (gpu.visible) all.push_back(&gpu);
  }
  const char* variable = getenv("CUDA_VISIBLE_DEVICES");
  if (!variable) return all;
  std::vector<Gpu*> chosen;
  std::istringstream list(variable);
  for (std::string entry; getline(list, entry, ',');) {
    Gpu* gpu = named_by(entry, all);
    if (!gpu) break;
    if (std::ranges::count(chosen, gpu)) return {};
    chosen.push_back(gpu);
  }
  return chosen;
}

int describe(int result, const char** out) {
  for (const auto& known : results)
    if (known.number == result) return give(out, known.name);
  give(out, nullptr);
  return INVALID_VALUE;
}

// No daemon is staged, so a client that finds one's file fails to connect.
bool finds_mps_daemon() {
  const char* folder = getenv("CUDA_MPS_PIPE_DIRECTORY");
  return folder && exists(std::string(folder) + "/control");
}

int last_attribute() {
  if (cuda_version() < 11070) return 119;
  return cuda_version() < 13000 ? 143 : 147;
}

// The lock lasts until the process ends.
bool take_exclusively(const Gpu& gpu) {
  return flock(open(("/dev/shm/" + gpu.pci).c_str(), O_CREAT | O_RDONLY, 0444), LOCK_EX | LOCK_NB) == 0;
}

const char* memory_kind(uint64_t address) {
  const Lock lock;
  const Allocation* found = find_allocation(address);
  return found && found->vmm ? "vmm" : "plain";
}

int context_problem() {
  if (!current()) return INVALID_CONTEXT;
  return current()->references ? SUCCESS : CONTEXT_IS_DESTROYED;
}

// The PCIe mapping came with CUDA 12.8, and is only for a GPU that is also joined to its CPU by a coherent link.
int export_refusal(const Allocation& allocation, uint64_t flags) {
  const uint64_t known_flags = cuda_version() >= 12080 ? pcie_mapping : 0;
  if (flags & ~known_flags) return INVALID_VALUE;
  if (!allocation.gpu->exports || (flags & pcie_mapping && !allocation.gpu->coherent)) return NOT_SUPPORTED;
  return allocation.rdma_capable ? SUCCESS : INVALID_VALUE;
}

}  // namespace

// Each call starts with one of these. They check what it requires, apply its faults, define `gpu`, and lock.
#define ENTER_AT(problem, which, by_route, kind)                                                       \
  if (initialized_in != getpid()) return NOT_INITIALIZED;                                              \
  if (int error = (problem)) return error;                                                             \
  Gpu* const gpu = (which);                                                                            \
  if (int error = inject(__func__, {.gpu = gpu, .route = (by_route), .memory = (kind)})) return error; \
  const Lock lock
#define ENTER(problem, which) ENTER_AT(problem, which, "", "")
#define INITIALIZED() ENTER(SUCCESS, nullptr)
#define ON_DEVICE(n) ENTER(size_t(n) < devices.size() ? SUCCESS : INVALID_DEVICE, devices[n])
#define IN_CONTEXT() ENTER(context_problem(), current()->gpu)

extern "C" {

int cuInit(unsigned flags) {
  if (int error = inject(__func__)) return error;
  const Lock lock;
  if (flags) return INVALID_VALUE;
  if (finds_mps_daemon()) return MPS_CONNECTION_FAILED;
  if (initialized_in) return initialized_in == getpid() ? SUCCESS : NOT_INITIALIZED;
  if (!loaded("nvidia") || !can_open("/dev/nvidiactl")) return NO_DEVICE;
  if (library_version("libcuda") != driver_version()) return SYSTEM_DRIVER_MISMATCH;
  devices = visible_devices();
  if (devices.empty()) return NO_DEVICE;
  initialized_in = getpid();
  return SUCCESS;
}

int cuDriverGetVersion(int* out) {
  INITIALIZED();
  return give(out, cuda_version());
}
int cuGetErrorName(int result, const char** out) {
  const int error = inject(__func__);
  return error ? error : describe(result, out);
}

// Devices

int cuDeviceGet(int* out, int device) {
  ON_DEVICE(device);
  return give(out, device);
}

int cuDeviceGetByPCIBusId(int* out, const char* id) {
  INITIALIZED();
  const size_t device = ordinal(find_gpu(id));
  return device < devices.size() ? give(out, device) : INVALID_DEVICE;
}

int cuDeviceGetAttribute(int* out, int attribute, int device) {
  ON_DEVICE(device);
  if (attribute < 1 || attribute > last_attribute()) return INVALID_VALUE;
  int domain = 0;
  int bus = 0;
  int slot = 0;
  sscanf(gpu->pci.c_str(), "%x:%x:%x", &domain, &bus, &slot);
  std::map<int, int> values = {{16 /* MULTIPROCESSOR_COUNT */, 108},
                               {18 /* INTEGRATED */, gpu->integrated},
                               {19 /* CAN_MAP_HOST_MEMORY */, 1},
                               {33 /* PCI_BUS_ID */, bus},
                               {34 /* PCI_DEVICE_ID */, slot},
                               {41 /* UNIFIED_ADDRESSING */, 1},
                               {50 /* PCI_DOMAIN_ID */, domain},
                               {75 /* COMPUTE_CAPABILITY_MAJOR */, gpu->generation},
                               {88 /* PAGEABLE_MEMORY_ACCESS */, gpu->coherent},
                               {100 /* PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES */, gpu->coherent},
                               {102 /* VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED */, 1},
                               {103 /* HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED */, 1},
                               {110 /* GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED */, gpu->allows_rdma},
                               {116 /* GPU_DIRECT_RDMA_SUPPORTED */, gpu->allows_rdma},
                               {117 /* GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS */, 1},
                               {118 /* GPU_DIRECT_RDMA_WRITES_ORDERING */, 100},
                               {124 /* DMA_BUF_SUPPORTED */, gpu->exports}};
  return give(out, setting("attribute" + std::to_string(attribute), {gpu}, values[attribute]));
}

// Contexts

int cuDevicePrimaryCtxRetain(Context** out, int device) {
  ON_DEVICE(device);
  if (setting("exclusive", {gpu}, 0) && !take_exclusively(*gpu)) return DEVICE_UNAVAILABLE;
  primary[gpu] = {gpu, primary[gpu].references + 1};
  return give(out, &primary[gpu]);
}
int cuDevicePrimaryCtxRelease_v2(int device) {
  ON_DEVICE(device);
  if (!primary[gpu].references) return INVALID_CONTEXT;
  --primary[gpu].references;
  return SUCCESS;
}
int cuCtxSetCurrent(Context* context) {
  INITIALIZED();
  if (!stack.empty()) stack.pop_back();
  if (context) stack.push_back(context);
  return SUCCESS;
}
int cuCtxGetDevice(int* out) {
  IN_CONTEXT();
  return give(out, ordinal(gpu));
}
int cuCtxSynchronize() {
  IN_CONTEXT();
  return drain(gpu);
}
int cuStreamQuery(void* /*stream*/) {
  IN_CONTEXT();
  return drain(gpu);
}

// Memory

int cuMemAlloc_v2(uint64_t* out, size_t size) {
  IN_CONTEXT();
  if (!out || !size) return INVALID_VALUE;
  *out = size <= gpu->memory - gpu->memory_used ? reserve_addresses(size, 0) : 0;
  if (!*out) return OUT_OF_MEMORY;
  gpu->memory_used += size;
  memory().allocations[*out] = {.gpu = gpu, .address = *out, .size = size};
  return SUCCESS;
}
int cuMemFree_v2(uint64_t address) {
  IN_CONTEXT();
  return address ? forget(address, false) : SUCCESS;
}
int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t size) {
  IN_CONTEXT();
  return copy_in(to, from, size);
}
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t size) {
  IN_CONTEXT();
  return copy_out(to, from, size);
}
int cuPointerGetAttribute(int* out, int attribute, uint64_t address) {
  INITIALIZED();
  const Allocation* found = find_allocation(address);
  if (!found) return INVALID_VALUE;
  if (attribute == 2 /* MEMORY_TYPE */) return give(out, 2 /* DEVICE */);
  if (attribute == 9 /* DEVICE_ORDINAL */) return give(out, ordinal(found->gpu));
  return attribute == 15 /* IS_GPU_DIRECT_RDMA_CAPABLE */ ? give(out, found->rdma_capable) : INVALID_VALUE;
}
int cuPointerSetAttribute(const unsigned* value, int attribute, uint64_t address) {
  INITIALIZED();
  Allocation* found = find_allocation(address);
  if (!found || attribute != 6 /* SYNC_MEMOPS */) return INVALID_VALUE;
  return found->vmm ? NOT_SUPPORTED : give(&found->sync_memops, *value != 0);
}

int cuFlushGPUDirectRDMAWrites(int target, int scope) {
  IN_CONTEXT();
  return target == 0 && (scope == 100 || scope == 200) ? SUCCESS : INVALID_VALUE;
}

int cuMemGetHandleForAddressRange(int* fd, uint64_t address, size_t size, int type, uint64_t flags) {
  const char* route = flags & pcie_mapping ? "data-direct" : "dmabuf";
  ENTER_AT(context_problem(), current()->gpu, route, memory_kind(address));
  const Allocation* found = find_allocation(address, size);
  if (!fd || type != handle_type_dmabuf || !size || (address | size) % getpagesize() || !found) return INVALID_VALUE;
  if (const int error = export_refusal(*found, flags)) return error;
  struct stat status = {};
  *fd = memfd_create("dmabuf", MFD_CLOEXEC);
  if (*fd < 0 || ftruncate(*fd, size) || fstat(*fd, &status)) return OPERATING_SYSTEM;
  memory().exports[status.st_ino] = {
      .allocation = *found, .address = address, .size = size, .pcie_mapping = flags == pcie_mapping};
  return SUCCESS;
}

// Virtual memory management

int cuMemGetAllocationGranularity(size_t* out, const Properties* wanted, int) {
  ON_DEVICE(wanted->device);
  return give(out, 2 * MiB);
}
int cuMemCreate(uint64_t* handle, size_t size, const Properties* wanted, uint64_t flags) {
  ON_DEVICE(wanted->device);
  if (flags || !size || size % (2 * MiB) || wanted->type != 1 || wanted->location_type != 1) return INVALID_VALUE;
  if (wanted->rdma_capable && !gpu->allows_rdma) return INVALID_DEVICE;
  if (size > gpu->memory - gpu->memory_used) return OUT_OF_MEMORY;
  static uint64_t last = 0;
  physical[++last] = {
      .gpu = gpu, .size = size, .vmm = true, .rdma_capable = wanted->rdma_capable != 0, .accessible = false};
  return give(handle, last);
}
int cuMemRelease(uint64_t handle) {
  INITIALIZED();
  return physical.erase(handle) ? SUCCESS : INVALID_VALUE;
}
int cuMemAddressReserve(uint64_t* out, size_t size, size_t alignment, uint64_t, uint64_t flags) {
  INITIALIZED();
  if (flags || !size || size % (2 * MiB) || alignment & (alignment - 1)) return INVALID_VALUE;
  *out = reserve_addresses(size, alignment);
  return *out ? SUCCESS : OUT_OF_MEMORY;
}
int cuMemAddressFree(uint64_t address, size_t) {
  INITIALIZED();
  return find_allocation(address) ? INVALID_VALUE : SUCCESS;
}
int cuMemMap(uint64_t address, size_t size, size_t offset, uint64_t handle, uint64_t flags) {
  INITIALIZED();
  if (flags || offset || !physical.contains(handle) || size != physical[handle].size) return INVALID_VALUE;
  if (!address || address % (2 * MiB) || find_allocation(address)) return INVALID_VALUE;
  Allocation mapped = physical[handle];
  mapped.address = address;
  memory().allocations[address] = mapped;
  physical[handle].gpu->memory_used += size;
  return SUCCESS;
}
int cuMemSetAccess(uint64_t address, size_t size, const void*, size_t count) {
  INITIALIZED();
  if (!count || !find_allocation(address, size)) return INVALID_VALUE;
  for (auto& [start, allocation] : memory().allocations) allocation.accessible |= start - address < size;
  return SUCCESS;
}
int cuMemUnmap(uint64_t address, size_t size) {
  INITIALIZED();
  for (uint64_t at = address + 2 * MiB; at < address + size; at += 2 * MiB) forget(at, true);
  return forget(address, true);
}

}  // extern "C"
