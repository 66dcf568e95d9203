// libcuda.so.1 for the guest. Its "GPU memory" is ordinary pages, which a real kernel RDMA stack can pin; with
// UNPINNABLE set, the addresses that it hands out cannot be touched, as real GPU pointers cannot. With
// CALLS_DRIVER set, cuInit enters the stand-in module, which can hold it there.
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

// The last allocation.
char* handed_out = nullptr;
std::size_t handed_out_size = 0;

namespace {

char* contents = nullptr;

char* map(std::size_t size, int rights) {
  return static_cast<char*>(mmap(nullptr, size, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
int give(int* out, int value) {
  *out = value;
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) {
  if (std::getenv("CALLS_DRIVER")) std::ifstream("/proc/driver/nvidia/call").get();
  return 0;
}
int cuDriverGetVersion(int* out) { return give(out, 12080); }
int cuDeviceGetByPCIBusId(int* out, const char* /*address*/) { return give(out, 0); }
int cuDeviceGetAttribute(int* out, int attribute, int /*device*/) { return give(out, attribute == 118 ? 100 : 1); }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuCtxSynchronize() { return 0; }
int cuMemGetHandleForAddressRange(int* fd) { return give(fd, memfd_create("dmabuf", 0)); }

int cuMemAlloc_v2(char** out, std::size_t size) {
  contents = map(size, PROT_READ | PROT_WRITE);
  handed_out = std::getenv("UNPINNABLE") ? map(size, PROT_NONE) : contents;
  handed_out_size = size;
  *out = handed_out;
  return 0;
}
int cuMemcpyHtoD_v2(const char* to, const void* from, std::size_t size) {
  std::memcpy(contents + (to - handed_out), from, size);
  return 0;
}
int cuMemcpyDtoH_v2(void* to, const char* from, std::size_t size) {
  std::memcpy(to, contents + (from - handed_out), size);
  return 0;
}

}  // extern "C"
