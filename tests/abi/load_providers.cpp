// Loads the real libibverbs, libmlx5 and libefa as gdr-doctor does, and prints which of the two paths they have the
// calls for. It needs no NIC.
#include <cstdio>

#include "os/drivers/provider_api.hpp"

int main() {
  using namespace gdr;
  const SharedLibrary verbs("libibverbs.so.1");
  const SharedLibrary mlx5_library(mlx5::soname);
  const SharedLibrary efa_library(efa::soname);
  for (const SharedLibrary& library : {verbs, mlx5_library, efa_library}) {
    if (library) continue;
    (void)std::fprintf(stderr, "%s\n", library.error().c_str());
    return 1;
  }
  if (efa_library[efa::query_device] && efa_library[efa::create_queue_pair] && verbs[efa::sender_of]) std::puts("efa");
  if (mlx5_library[mlx5::side_device_path] && mlx5_library[mlx5::register_dmabuf]) std::puts("data-direct");
}
