// Prints the nanoseconds of one call into a libibverbs that does nothing, which -DLIBRARY makes of this same file.
//   watched-calls host|gpu|unwatched
#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <chrono>
#include <cstdio>
#include <string_view>

#undef ibv_reg_mr

#ifdef LIBRARY

ibv_mr* ibv_reg_mr(ibv_pd* /*domain*/, void* /*address*/, size_t /*length*/, int /*access*/) {
  static ibv_mr region;
  return &region;
}
int ibv_fork_init() { return 0; }

#else

namespace {

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...);
}

void* gpu_memory() {
  void* context = nullptr;
  void* memory = nullptr;
  cuda("cuInit", 0);
  cuda("cuDevicePrimaryCtxRetain", &context, 0);
  cuda("cuCtxSetCurrent", context);
  cuda("cuMemAlloc_v2", &memory, size_t{4096});
  return memory;
}

void print_nanoseconds(int calls, auto call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  std::printf("%f\n",
              std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls);
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string_view kind = words[1];
  ibv_device device{.node_type = IBV_NODE_CA, .name = "mlx5_0"};
  ibv_context context{.device = &device};
  ibv_pd domain{.context = &context};
  void* memory = kind == "gpu" ? gpu_memory() : &device;
  if (kind == "unwatched") {
    print_nanoseconds(10'000'000, ibv_fork_init);
  } else {
    print_nanoseconds(50'000, [&] { ibv_reg_mr(&domain, memory, 8, 0); });
  }
}

#endif
