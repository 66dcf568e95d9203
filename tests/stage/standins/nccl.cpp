// libnccl.so.2: two ranks that exchange GPU memory through files, and log their choice in the words of NCCL 2.28.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "node.h"

using namespace standin;

namespace {

constexpr int system_error = 2;
constexpr int invalid_usage = 5;

struct UniqueId {
  char text[128];
};

struct Communicator {
  std::string id;
  int rank = 0;
  uint64_t send_from = 0;
  uint64_t receive_into = 0;
  size_t size = 0;
};
Communicator communicator;

std::string variable(const char* name) {
  const char* value = getenv(name);
  return value ? value : "";
}

template <class... Arguments>
int call_cuda(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

void log_line(const char* level, const std::string& text) {
  if (variable("NCCL_DEBUG") == "INFO")
    printf("node01:%d:%d [0] NCCL %s %s\n", getpid(), getpid(), level, text.c_str());
}

bool uses_sockets() { return variable("NCCL_IB_DISABLE") == "1" || list_directory("/sys/class/infiniband").empty(); }

// It takes only a list of one exact port, such as =mlx5_0:1.
std::string chosen_nic() {
  const std::string list = variable("NCCL_IB_HCA");
  return list.starts_with('=') ? list.substr(1, list.find(':') - 1) : list_directory("/sys/class/infiniband").at(0);
}

void log_channels() {
  const bool gdr = !uses_sockets() && variable("NCCL_NET_GDR_LEVEL") != "LOC" && setting("nccl-gdr", {}, 1);
  const bool sends_by_gdr = gdr && variable("NCCL_NET_GDR_READ") != "0";
  const std::string path = uses_sockets() ? "NET/Socket/0" : "NET/IB/0";
  log_line("INFO", "Channel 00/1 : 1[0] -> 0[0] [receive] via " + path + (gdr ? "/GDRDMA" : "") + "/Shared");
  log_line("INFO", "Channel 00/1 : 0[0] -> 1[0] [send] via " + path + (sends_by_gdr ? "/GDRDMA" : "") + "/Shared");
}

std::string mailbox(int rank) { return "/dev/shm/" + communicator.id + "-" + std::to_string(rank); }

void exchange() {
  std::string bytes(communicator.size, '\0');
  call_cuda("cuMemcpyDtoH_v2", bytes.data(), communicator.send_from, bytes.size());
  const std::string outbox = mailbox(1 - communicator.rank);
  std::ofstream(outbox + ".part", std::ios::binary) << bytes;
  rename((outbox + ".part").c_str(), outbox.c_str());

  const std::string inbox = mailbox(communicator.rank);
  while (!exists(inbox)) usleep(1000);
  std::ifstream(inbox, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  unlink(inbox.c_str());
  if (setting("nccl-corrupts", {}, 0)) bytes[0] ^= 1;
  call_cuda("cuMemcpyHtoD_v2", communicator.receive_into, bytes.data(), bytes.size());
}

}  // namespace

extern "C" {

int ncclGetVersion(int* out) {
  if (const int error = inject(__func__)) return error;
  std::istringstream text(library_version("libnccl"));
  *out = 0;
  for (std::string part; getline(text, part, '.');) *out = *out * 100 + std::stoi(part);
  return 0;
}

int ncclGetUniqueId(UniqueId* out) {
  *out = {};
  snprintf(out->text, sizeof out->text, "nccl-%d", getpid());
  return inject(__func__);
}

// Two ranks may share a GPU only if they take each other for two hosts.
int ncclCommInitRank(Communicator** out, int ranks, UniqueId id, int rank) {
  if (const int error = inject(__func__)) return error;
  if (ranks != 2 || variable("NCCL_HOSTID").empty()) return invalid_usage;
  log_line("INFO", uses_sockets() ? "Using network Socket" : "Using network IB");
  if (!uses_sockets()) log_line("INFO", "NET/IB : GPU Direct RDMA Enabled for HCA 0 '" + chosen_nic() + "'");
  log_line("INFO", "ncclCommInitRank comm 0x1 rank 0 nranks 2 - Init COMPLETE");
  communicator = {.id = id.text, .rank = rank};
  *out = &communicator;
  return 0;
}

int ncclGroupStart() { return inject(__func__); }

int ncclSend(const void* from, size_t size, int /*type*/, int /*peer*/, Communicator* own, void* /*stream*/) {
  own->send_from = reinterpret_cast<uint64_t>(from);
  own->size = size;
  return inject(__func__);
}

int ncclRecv(void* into, size_t /*size*/, int /*type*/, int /*peer*/, Communicator* own, void* /*stream*/) {
  own->receive_into = reinterpret_cast<uint64_t>(into);
  return inject(__func__);
}

int ncclGroupEnd() {
  log_channels();
  if (const int error = int(setting("nccl-refused", {}, 0))) {
    log_line("WARN", std::string("Call to ibv_reg_dmabuf_mr failed with error ") + strerror(error));
    return system_error;
  }
  if (const int error = inject(__func__)) return error;
  exchange();
  return 0;
}

int ncclCommGetAsyncError(Communicator* /*own*/, int* out) {
  *out = 0;
  return inject(__func__);
}
}
