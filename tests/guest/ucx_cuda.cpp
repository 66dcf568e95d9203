// What UCX's CUDA module needs of libcuda and NVML, beside page_cuda.cpp, with which it is linked. The one allocation
// is device memory to UCX. It cannot be exported, so UCX registers its address, as it does with peer memory.
#include <cstddef>
#include <cstdint>
#include <cstring>

extern char* handed_out;
extern std::size_t handed_out_size;

namespace {

constexpr int invalid_value = 1;
constexpr int not_supported = 801;
int the_context = 0;

bool is_on_gpu(const char* address) { return address >= handed_out && address < handed_out + handed_out_size; }

template <class Value>
int put(void* out, Value value) {
  *static_cast<Value*>(out) = value;
  return 0;
}

}  // namespace

#define SUCCEEDS(call) \
  int call() { return 0; }
#define UNSUPPORTED(call) \
  int call() { return not_supported; }

extern "C" {

int cuPointerGetAttribute(void* out, int attribute, const char* address) {
  enum { context = 1, memory_type = 2, buffer_id = 7 };
  constexpr int device_memory = 2;
  if (attribute == context) return put(out, is_on_gpu(address) ? &the_context : nullptr);
  if (attribute == memory_type) return put(out, is_on_gpu(address) ? device_memory : 0);
  if (attribute == buffer_id) return put(out, std::uint64_t{1});
  return put(out, 0);
}
int cuPointerGetAttributes(unsigned count, const int* attributes, void** outs, const char* address) {
  for (unsigned i = 0; i < count; ++i) cuPointerGetAttribute(outs[i], attributes[i], address);
  return 0;
}
int cuMemGetAddressRange_v2(char** start, std::size_t* size, const char* address) {
  if (!is_on_gpu(address)) return invalid_value;
  *start = handed_out;
  *size = handed_out_size;
  return 0;
}
int cuMemcpyAsync(void* to, const void* from, std::size_t size) {
  std::memcpy(to, from, size);
  return 0;
}
int cuCtxGetCurrent(void* out) { return put(out, &the_context); }
int cuCtxGetDevice(void* out) { return put(out, 0); }
int cuCtxGetId(void* /*context*/, void* out) { return put(out, std::uint64_t{1}); }
int cuDeviceGet(void* out) { return put(out, 0); }
int cuDeviceGetCount(void* out) { return put(out, 1); }
int cuDeviceGetName(void* out) { return put(out, '\0'); }
int cuDeviceTotalMem_v2(void* out) { return put(out, std::size_t{1} << 36); }
int cuDevicePrimaryCtxGetState(int /*device*/, void* /*flags*/, void* active) { return put(active, 1); }
int cuGetErrorString(int /*error*/, void* out) { return put(out, +"not in the stand-in"); }
int cuStreamCreate(void* out) { return put(out, &the_context); }
const char* nvmlErrorString() { return "not in the stand-in"; }

// clang-format off
SUCCEEDS(cuCtxPopCurrent_v2) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuDeviceGetUuid_v2) SUCCEEDS(cuEventCreate)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventRecord)
SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuMemHostUnregister) SUCCEEDS(cuPointerSetAttribute)
SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuStreamSynchronize)
UNSUPPORTED(cuGetProcAddress_v2) UNSUPPORTED(cuIpcCloseMemHandle) UNSUPPORTED(cuIpcGetMemHandle)
UNSUPPORTED(cuIpcOpenMemHandle_v2) UNSUPPORTED(cuMemAddressFree) UNSUPPORTED(cuMemAddressReserve)
UNSUPPORTED(cuMemAllocManaged) UNSUPPORTED(cuMemCreate) UNSUPPORTED(cuMemExportToShareableHandle)
UNSUPPORTED(cuMemGetAllocationGranularity) UNSUPPORTED(cuMemGetAllocationPropertiesFromHandle)
UNSUPPORTED(cuMemImportFromShareableHandle) UNSUPPORTED(cuMemMap) UNSUPPORTED(cuMemPoolDestroy)
UNSUPPORTED(cuMemPoolExportPointer) UNSUPPORTED(cuMemPoolExportToShareableHandle)
UNSUPPORTED(cuMemPoolImportFromShareableHandle) UNSUPPORTED(cuMemPoolImportPointer) UNSUPPORTED(cuMemPoolSetAccess)
UNSUPPORTED(cuMemRangeGetAttribute) UNSUPPORTED(cuMemRelease) UNSUPPORTED(cuMemRetainAllocationHandle)
UNSUPPORTED(cuMemSetAccess) UNSUPPORTED(cuMemUnmap) UNSUPPORTED(cuMemcpyDtoDAsync_v2) UNSUPPORTED(cuStreamAddCallback)
// clang-format on

}  // extern "C"
