// A job for gdr-doctor to watch. Each argument is one step, and the names of the steps are in `steps` below.
// A call that fails prints its errno and does not end the program. With -DBY_DLVSYM it finds libibverbs as NCCL does.
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#ifdef BY_DLVSYM
#define VERB(name, version) \
  reinterpret_cast<decltype(&(name))>(dlvsym(dlopen("libibverbs.so.1", RTLD_NOW), #name, version))
#else
#define VERB(name, version) (name)
#endif

namespace {

constexpr size_t size = 2 << 20;
constexpr int rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

void* gpu_buffer = nullptr;
ibv_pd* domain = nullptr;
ibv_mr* newest = nullptr;

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...);
}

void use_gpu(const std::string& index) {
  void* context = nullptr;
  cuda("cuInit", 0);
  cuda("cuDevicePrimaryCtxRetain", &context, index.empty() ? 0 : std::stoi(index));
  cuda("cuCtxSetCurrent", context);
  cuda("cuMemAlloc_v2", &gpu_buffer, size);
}

// Memory from cuMemCreate, without the flag that allows RDMA.
void use_unfit_memory() {
  const struct {
    int type = 1, handle_types = 0, location_type = 1, device = 0;
    uint64_t rest[2] = {};
  } wanted;
  uint64_t handle = 0;
  cuda("cuMemCreate", &handle, size, &wanted, 0L);
  cuda("cuMemAddressReserve", &gpu_buffer, size, 0L, 0L, 0L);
  cuda("cuMemMap", gpu_buffer, size, 0L, handle, 0L);
}

void open_nic(const std::string& name) {
  ibv_device** device = VERB(ibv_get_device_list, "IBVERBS_1.1")(nullptr);
  while ((*device)->name != (name.empty() ? "mlx5_0" : name)) ++device;
  domain = VERB(ibv_alloc_pd, "IBVERBS_1.1")(VERB(ibv_open_device, "IBVERBS_1.1")(*device));
}

void keep(ibv_mr* region) {
  if (!region) std::printf("errno %d\n", errno);
  newest = region;
}

ibv_mr* register_pointer(void* address) { return VERB(ibv_reg_mr, "IBVERBS_1.1")(domain, address, size, rights); }
ibv_mr* register_host_memory() { return register_pointer(std::calloc(1, size)); }

ibv_mr* import_dmabuf(int fd, void* address) {
  return VERB(ibv_reg_dmabuf_mr, "IBVERBS_1.12")(domain, 0, size, reinterpret_cast<uint64_t>(address), fd, rights);
}

int export_dmabuf() {
  int fd = -1;
  cuda("cuMemGetHandleForAddressRange", &fd, gpu_buffer, size, 1, 0L);
  return fd;
}

void connect_to_itself(const std::string& gid) {
  const auto modify = VERB(ibv_modify_qp, "IBVERBS_1.1");
  ibv_cq* queue = VERB(ibv_create_cq, "IBVERBS_1.1")(domain->context, 8, nullptr, nullptr, 0);
  ibv_qp_init_attr shape{.send_cq = queue, .recv_cq = queue, .cap = {4, 4, 1, 1}, .qp_type = IBV_QPT_RC};
  ibv_qp* pair = VERB(ibv_create_qp, "IBVERBS_1.1")(domain, &shape);
  ibv_qp_attr to{.qp_state = IBV_QPS_INIT, .qp_access_flags = rights, .port_num = 1};
  modify(pair, &to, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
  to = {.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_1024, .dest_qp_num = pair->qp_num};
  to.ah_attr = {.dlid = 1, .is_global = !gid.empty(), .port_num = 1};
  if (!gid.empty()) {
    to.ah_attr.grh = {.sgid_index = static_cast<uint8_t>(std::stoi(gid)), .hop_limit = 64};
    VERB(ibv_query_gid, "IBVERBS_1.1")(domain->context, 1, std::stoi(gid), &to.ah_attr.grh.dgid);
  }
  const int error = modify(pair, &to,
                           IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  if (error != 0) std::printf("errno %d\n", error);
}

// Each of so many threads registers GPU memory ten times.
void register_in_threads(const std::string& count) {
  std::vector<std::jthread> threads(std::stoi(count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 10; ++i) register_pointer(gpu_buffer);
    });
  }
}

// The child takes the remaining steps.
void go_on_in_child() {
  int status = 0;
  if (const pid_t child = fork(); child != 0 && waitpid(child, &status, 0) == child) std::exit(status != 0);
}

using Value = const std::string&;
const std::map<std::string, std::function<void(Value)>> steps{
    {"gpu", use_gpu},
    {"unfit", [](Value) { use_unfit_memory(); }},
    {"nic", open_nic},
    {"host", [](Value) { keep(register_host_memory()); }},
    {"peermem", [](Value) { keep(register_pointer(gpu_buffer)); }},
    {"dmabuf", [](Value) { keep(import_dmabuf(export_dmabuf(), gpu_buffer)); }},
    {"dmabuf-at-zero", [](Value) { keep(import_dmabuf(export_dmabuf(), nullptr)); }},
    {"probe", [](Value) { import_dmabuf(-1, nullptr); }},
    {"free", [](Value) { VERB(ibv_dereg_mr, "IBVERBS_1.1")(newest); }},
    {"connect", connect_to_itself},
    {"threads", register_in_threads},
    {"fork", [](Value) { go_on_in_child(); }},
    {"load", [](Value name) { dlopen(name.c_str(), RTLD_NOW); }},
    {"set", [](Value entry) { putenv((new std::string(entry))->data()); }},
    {"say", [](Value text) { std::puts(text.c_str()); }},
    {"wait", [](Value) { (void)std::getchar(); }},
};

}  // namespace

int main(int count, char** words) {
  (void)std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (const std::string& word : std::vector<std::string>(words + 1, words + count)) {
    const size_t equals = word.find('=');
    steps.at(word.substr(0, equals))(equals == word.npos ? "" : word.substr(equals + 1));
  }
}
