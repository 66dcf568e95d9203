#pragma once

#include <map>

#include "base/environment.hpp"
#include "checks/host/access.hpp"
#include "checks/routes/routes.hpp"

// What was seen of one process of a job, by the watcher inside it or from outside.
namespace gdr {

// Calls of one process that agree in everything but their number.
struct JobCall {
  enum class Purpose { set_up, connect, register_memory };
  enum class Memory { none, host, gpu, gpu_not_for_rdma, unknown };

  std::string name;     // such as ibv_reg_mr
  std::string library;  // the file that made the call; empty for the program itself
  Purpose purpose = Purpose::set_up;
  Memory memory = Memory::none;
  Route route = Route::peermem;  // of a registration; host memory takes the calls of peer memory
  std::string gpu;               // PCI address of the memory's GPU, or of the connecting thread's
  std::string nic;
  int port = 0;
  std::optional<int> gid_index;
  int error = 0;            // an errno
  std::uint64_t count = 0;  // without a library's own trials

  bool is_by_nccl() const { return library.starts_with("libnccl") || library.starts_with("librccl"); }
  bool failed() const { return error != 0; }
  bool registers_gpu_memory() const { return memory == Memory::gpu || memory == Memory::gpu_not_for_rdma; }
};
constexpr auto names_of(JobCall::Memory /*unused*/) {
  return std::to_array<std::string_view>({"none", "host", "gpu", "gpu-not-for-rdma", "unknown"});
}

// A NIC that a process has open, as the kernel shows it.
struct OpenNic {
  std::string name;
  std::optional<int> connections;  // queue pairs that are connected to a peer
  std::optional<int> regions;
  std::int64_t registered_bytes = 0;
  std::optional<double> gigabits;  // sent and received by the whole NIC, while the node was being read
};

struct ObservedProcess {
  int pid = 0;
  Environment environment;  // may hold secrets, so only declared variables may reach a report
  Process limits;
  bool has_cuda = false;
  bool has_rocm = false;
  Strings libraries;  // those of nccl and ucx that it has loaded, in that order

  // Why its calls, or some of them, were not seen. A clause, such as "it is linked statically".
  std::string why_unwatched;
  std::vector<JobCall> calls;

  // Seen only from outside.
  Strings gpu_nodes;  // such as /dev/nvidia0
  std::vector<OpenNic> open_nics;
  std::map<std::string, std::string> library_files;  // "libnccl" -> the file that it has loaded

  bool has_gpu() const { return has_cuda || has_rocm || !gpu_nodes.empty(); }
};

struct ObservedJob {
  enum class Vantage { watched_to_the_end, watched_so_far, from_outside };

  Vantage vantage = Vantage::watched_to_the_end;
  std::vector<ObservedProcess> processes;  // those with a GPU or RDMA library or device
  std::string why_unwatched;               // of the command itself
};

}  // namespace gdr
