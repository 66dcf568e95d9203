// The devices and registered memory behind the pointers that libibverbs hands out. The stand-in providers use this
// too, as the real ones use libibverbs' private interface.
#pragma once

#include <infiniband/verbs.h>

#include "dma.h"
#include "node.h"

#undef ibv_query_port
#undef ibv_reg_mr

namespace standin {

// The two ways in which verbs report a failure.
inline std::nullptr_t fail(int error) {
  errno = error;
  return nullptr;
}
inline int minus_one_if(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

struct Nic : ibv_device {
  std::string provider;

  std::string file(const std::string& name) const { return std::string(ibdev_path) + "/" + name; }
  std::string port(int number) const { return file("ports/" + std::to_string(number)); }
};
inline Nic& nic_of(ibv_context* context) { return *static_cast<Nic*>(context->device); }
inline Where on_nic(ibv_context* context) { return {.nic = context->device->name}; }

int query_port(ibv_context* context, uint8_t port, ibv_port_attr* out, size_t size = sizeof(ibv_port_attr));
int read_gid(ibv_context* context, uint32_t port, uint32_t index, ibv_gid_entry* out);  // 0, EINVAL or ENODATA

// The bits of efadv_device_attr::device_caps that say which RDMA operations an EFA has.
constexpr uint32_t efa_reads = 0x1;
constexpr uint32_t efa_writes = 0x8;
uint32_t efa_capabilities(const Nic& nic);

struct Domain : ibv_pd {
  int users = 0;
};

struct Region : ibv_mr {
  uint64_t iova = 0;
  uint64_t pinned = 0;
  unsigned access = 0;
  Where where;
  std::unique_ptr<Window> window;
};
// Hold the Lock for these four.
Region* find_local_region(uint32_t lkey);
Region* find_remote_region(uint32_t rkey);
int pin(uint64_t bytes);  // charges RLIMIT_MEMLOCK; gives 0 or an errno
void unpin(uint64_t bytes);

struct DmabufRequest {
  const char* call = "";
  const char* route = "";
  std::string importer;  // the sysfs folder of the PCI function that is to reach the memory
  bool needs_pcie_mapping = false;
  uint64_t offset = 0;
  size_t length = 0;
  uint64_t iova = 0;
  int fd = -1;
  unsigned access = 0;
};
bool kernel_imports_dmabuf();
ibv_mr* register_dmabuf(ibv_pd* pd, const DmabufRequest& request);

}  // namespace standin
