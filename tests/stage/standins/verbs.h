// The objects behind the pointers that libibverbs hands out.
#pragma once

#include <infiniband/verbs.h>

#include "node.h"

#undef ibv_query_port
#undef ibv_reg_mr

namespace standin {

struct Nic : ibv_device {
  std::string provider;
  std::string port(int number) const { return std::string(ibdev_path) + "/ports/" + std::to_string(number); }
};
inline Nic& nic_of(ibv_context* context) { return *static_cast<Nic*>(context->device); }
inline int inject_on(const char* call, ibv_context* context) { return inject(call, {nullptr, context->device->name}); }
inline std::nullptr_t fail(int error) { return errno = error, nullptr; }

struct Domain : ibv_pd {
  int users;
};

struct Region : ibv_mr {
  uint64_t iova, pinned;
  char* bytes;
  unsigned access;
  Where where;
};
Region* find_region(uint32_t key, bool remote);

int pin(uint64_t bytes);  // charges RLIMIT_MEMLOCK; gives 0 or an errno
void unpin(uint64_t bytes);
int query_port(ibv_context* context, uint8_t port, ibv_port_attr* out, size_t size = sizeof(ibv_port_attr));
int read_gid(ibv_context* context, uint32_t port, uint32_t index, ibv_gid_entry* out);  // 0, EINVAL or ENODATA

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** bad);
int poll_cq(ibv_cq* cq, int count, ibv_wc* out);

}  // namespace standin
