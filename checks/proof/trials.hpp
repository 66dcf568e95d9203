#pragma once

#include <algorithm>
#include <map>

#include "checks/libraries/library_trials.hpp"
#include "checks/proof/call_result.hpp"
#include "checks/proof/trial_key.hpp"
#include "checks/routes/routes.hpp"
#include "gdr/recording.hpp"

// What the drivers answered during the live proof. The names in `fields` are part of the capture format.
namespace gdr {

struct Gpu;
struct Node;

enum class Outcome { untested, works, registers, fails };
constexpr auto names_of(Outcome /*unused*/) {
  return std::to_array<std::string_view>({"untested", "works", "registers", "fails"});
}

// One kind of memory, registered with one NIC and moved in both directions.
struct Attempt {
  Outcome outcome = Outcome::untested;
  bool registered = false;
  CallResult result;      // the call that failed, before or after registration
  std::string direction;  // of a failed transfer of GPU memory: to-gpu, from-gpu or both
  std::optional<int> wc_status;
  std::optional<int> vendor_error;
  bool stalled = false;  // no completion came
  std::int64_t wrong_bytes = 0;

  bool failed() const { return outcome == Outcome::fails; }
  std::string text() const;

  void fields(auto visit) {
    visit("outcome", outcome);
    visit("registered", registered);
    result.fields(visit);
    visit("direction", direction);
    visit("wc-status", wc_status);
    visit("vendor-error", vendor_error);
    visit("stalled", stalled);
    visit("wrong-bytes", wrong_bytes);
  }
};

// Rates in Mb/s.
struct Bandwidth {
  Route route = Route::dmabuf;
  std::int64_t to_gpu = 0;
  std::int64_t from_gpu = 0;
  std::int64_t host = 0;

  bool low() const { return std::min(to_gpu, from_gpu) < host / 2; }

  void fields(auto visit) {
    visit("route", route);
    visit("to-gpu", to_gpu);
    visit("from-gpu", from_gpu);
    visit("host", host);
  }
};

inline double gigabits(std::int64_t megabits) { return static_cast<double>(megabits) / 1000; }

// What libmlx5 says of a NIC's Data Direct function. The route is tried only where it serves this GPU.
struct SideDevice {
  std::string pci;
  bool serves_gpu = false;  // it is on this GPU's switch; the driver refuses one that is on another's
  CallResult result;        // why there is none

  void fields(auto visit) {
    visit("pci", pci);
    visit("serves-gpu", serves_gpu);
    result.fields(visit);
  }
};

struct PairTrial {
  std::optional<CallResult> import_probe;  // ibv_reg_dmabuf_mr with fd -1
  std::optional<SideDevice> side_device;   // asked only beside a coherent GPU, on a node that has such functions
  std::optional<CallResult> no_transport;  // why an EFA could register memory but not be asked to move it
  Attempt host;                            // the control, which includes opening the NIC
  PerRoute<Attempt> routes;
  PerRoute<Attempt> vmm;  // memory from cuMemCreate: registered, and moved, as far as plain memory was
  std::optional<Bandwidth> bandwidth;

  bool gpu_memory_registered() const { return std::ranges::any_of(routes.values, &Attempt::registered); }
};

// What the driver asks for before a GPU is used again, in NVML's numbers.
namespace recovery {
constexpr int none = 0;
constexpr int reset = 1;
constexpr int reboot = 2;
constexpr int drain_and_reset = 4;
}  // namespace recovery

// What NVML says of a GPU.
struct GpuState {
  std::optional<int> processes;             // only those in this PID namespace
  std::optional<std::int64_t> memory_used;  // in bytes, without the driver's own reserve
  std::optional<std::int64_t> bar1_free;
  std::string vbios;
  std::optional<int> recovery_action;  // one of `recovery`
  bool mig = false;
  bool vgpu = false;
  bool lost = false;

  void fields(auto visit) {
    visit("processes", processes);
    visit("memory-used", memory_used);
    visit("bar1-free", bar1_free);
    visit("vbios", vbios);
    visit("recovery-action", recovery_action);
    visit("mig", mig);
    visit("vgpu", vgpu);
    visit("lost", lost);
  }
};

// NVML shows a job on the GPU: by its processes, or by more used memory than an idle GPU has.
bool is_busy(const Node& node, const Gpu& gpu, const GpuState& state);

// How far CUDA got on a GPU.
struct CudaTrial {
  bool started = false;
  bool context = false;
  bool allocated = false;
  CallResult failure;
  std::optional<int> version;
  std::optional<int> rdma_supported;
  std::optional<int> dmabuf_supported;

  void fields(auto visit) {
    visit("started", started);
    visit("context", context);
    visit("allocated", allocated);
    failure.fields(visit);
    visit("version", version);
    visit("rdma-supported", rdma_supported);
    visit("dmabuf-supported", dmabuf_supported);
  }
};

struct GpuTrial {
  GpuState state;
  CudaTrial cuda;
  std::optional<CallResult> fatal_error;  // from any CUDA call, even one whose failure is otherwise harmless
  std::optional<CallResult> dmabuf_export;
  std::optional<CallResult> vmm_allocation;
  std::optional<CallResult> vmm_export;
  std::optional<Strings> default_nics;  // the plan that the run followed
};

// A worker that did not finish, or was not started.
struct Interruption {
  enum class Reason {
    timeout,
    crash,        // inside a library's call
    own_failure,  // no fork, an exception, a crash in our own code, a signal from outside
    in_progress,  // another run holds the GPU's lock
    stuck,        // an earlier run's worker has not left the driver
  };

  Reason reason = Reason::timeout;
  std::string gpu;
  std::string nic;
  std::string call;
  std::string detail;
  bool decides_verdict = true;  // false where the proof went on without it

  void fields(auto visit) {
    visit("reason", reason);
    visit("gpu", gpu);
    visit("nic", nic);
    visit("call", call);
    visit("detail", detail);
    visit("essential", decides_verdict);
  }
};
constexpr auto names_of(Interruption::Reason /*unused*/) {
  return std::to_array<std::string_view>({"timeout", "crash", "own-failure", "in-progress", "stuck"});
}

struct VerbsListing {
  CallResult result;
  std::string devices;  // separated by spaces

  void fields(auto visit) {
    result.fields(visit);
    visit("devices", devices);
  }
};

struct Trials {
  std::optional<VerbsListing> verbs;
  std::map<std::string, GpuTrial, std::less<>> gpus;
  std::map<std::pair<std::string, std::string>, PairTrial> pairs;  // by NIC and GPU; no GPU for a NIC on its own
  std::map<std::string, std::string> mig_parents;                  // instance UUID -> PCI address
  LibraryTrials libraries;
  std::vector<Interruption> interruptions;
  std::vector<CallResult> failed_calls;  // each call and result once, harmless ones included
  Strings oversized_files;

  const GpuTrial& gpu(std::string_view pci) const;
  const PairTrial& pair(const std::string& gpu, const std::string& nic) const;
  // Every trial of this NIC, with whichever GPU.
  std::vector<const PairTrial*> of_nic(const std::string& nic) const;
  // Host memory went through this NIC and compared equal, with some GPU or with none.
  bool control_passed(const std::string& nic) const;
};

Trials read_trials(const Recording& recording);

}  // namespace gdr
