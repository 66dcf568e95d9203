// libgdrapi.so.2: pins pretend GPU memory, and lets the CPU copy to and from it.
#include <cerrno>
#include <cstring>

#include "memory.h"

using namespace standin;

namespace {

constexpr uint64_t gpu_page = 64 * KiB;

struct Session {};
struct Pin {
  unsigned long address;
};

int copy(const char* call, void* to, const void* from, size_t size) {
  if (const int error = inject(call)) return error;
  memcpy(to, from, size);
  if (setting("gdrcopy-corrupts", {}, 0)) *static_cast<char*>(to) ^= 1;
  return 0;
}

}  // namespace

extern "C" {

Session* gdr_open() {
  errno = can_open("/dev/gdrdrv") ? inject(__func__) : ENOENT;
  return errno ? nullptr : new Session;
}

int gdr_close(Session* session) {
  delete session;
  return inject(__func__);
}

int gdr_pin_buffer(Session* /*session*/, unsigned long address, size_t size, uint64_t /*token*/, uint32_t /*space*/,
                   Pin* out) {
  if (const int error = inject(__func__)) return error;
  const Lock lock;
  const Allocation* found = find_allocation(address, size);
  if (!found || !found->gpu->allows_rdma || address % gpu_page != 0) return EINVAL;
  out->address = address;
  return 0;
}

int gdr_unpin_buffer(Session* /*session*/, Pin /*pin*/) { return inject(__func__); }

int gdr_map(Session* /*session*/, Pin pin, void** out, size_t /*size*/) {
  if (const int error = inject(__func__)) return error;
  const Lock lock;
  *out = bytes_at(pin.address);
  return 0;
}

int gdr_unmap(Session* /*session*/, Pin /*pin*/, void* /*mapping*/, size_t /*size*/) { return inject(__func__); }

int gdr_copy_to_mapping(Pin /*pin*/, void* mapping, const void* from, size_t size) {
  return copy(__func__, mapping, from, size);
}

int gdr_copy_from_mapping(Pin /*pin*/, void* to, const void* mapping, size_t size) {
  return copy(__func__, to, mapping, size);
}
}
