#pragma once

#include <algorithm>
#include <map>

#include "gdr/base/text.hpp"
#include "gdr/model/recording.hpp"
#include "gdr/model/routes.hpp"

namespace gdr {

constexpr int errno_refused_by_driver = 524;  // the kernel's ENOTSUPP, for which libc has no name

namespace cuda_result {
constexpr int out_of_memory = 2, stub_library = 34, device_unavailable = 46, no_device = 100, invalid_device = 101,
              ecc_uncorrectable = 214, nvlink_uncorrectable = 220, system_not_ready = 802, driver_mismatch = 803,
              compat_not_supported = 804;
}

struct CallResult {
  static constexpr int missing = -1;  // the library, or the call in it, does not exist

  std::string call;
  int code = 0;      // an errno, or CUDA's or NVML's own result
  std::string name;  // the driver's name for its own result, or the loader's message

  bool failed() const { return code != 0; }
  bool is_errno() const { return code > 0 && call.starts_with("ibv_"); }
  std::string text() const;
  void fields(auto visit) { visit("call", call), visit("code", code), visit("name", name); }
};

enum class Outcome { untested, works, registers, fails };
constexpr auto names_of(Outcome /*unused*/) {
  return std::to_array<std::string_view>({"untested", "works", "registers", "fails"});
}

// One kind of memory, registered with one NIC and moved in both directions.
struct Attempt {
  Outcome outcome = Outcome::untested;
  bool registered = false;
  CallResult result;
  std::string direction;  // of a failed transfer: to-gpu, from-gpu or both
  std::optional<int> wc_status, vendor_error;
  bool stalled = false;
  std::int64_t wrong_bytes = 0;

  bool failed() const { return outcome == Outcome::fails; }
  std::string text() const;
  void fields(auto visit) {
    visit("outcome", outcome), visit("registered", registered), result.fields(visit), visit("direction", direction);
    visit("wc-status", wc_status), visit("vendor-error", vendor_error), visit("stalled", stalled);
    visit("wrong-bytes", wrong_bytes);
  }
};

struct Bandwidth {
  Route route = Route::dmabuf;
  std::int64_t to_gpu = 0, from_gpu = 0, host = 0;  // Mb/s

  bool low() const { return std::min(to_gpu, from_gpu) < host / 2; }
  void fields(auto visit) {
    visit("route", route), visit("to-gpu", to_gpu), visit("from-gpu", from_gpu), visit("host", host);
  }
};

inline double gigabits(std::int64_t megabits) { return static_cast<double>(megabits) / 1000; }

struct PairTrial {
  std::optional<CallResult> import_probe;  // ibv_reg_dmabuf_mr with fd -1
  Attempt host;                            // the control, which includes opening the NIC
  PerRoute<Attempt> routes, vmm;
  std::optional<Bandwidth> bandwidth;

  bool gpu_memory_registered() const { return routes[Route::dmabuf].registered || routes[Route::peermem].registered; }
};

// What NVML says of a GPU.
struct GpuState {
  std::optional<int> processes;
  std::optional<std::int64_t> bar1_free;
  bool mig = false, vgpu = false, lost = false;

  void fields(auto visit) {
    visit("processes", processes), visit("bar1-free", bar1_free);
    visit("mig", mig), visit("vgpu", vgpu), visit("lost", lost);
  }
};

// How far CUDA got on a GPU.
struct CudaTrial {
  bool started = false, context = false, allocated = false;
  CallResult failure;
  std::optional<int> version, rdma_supported, dmabuf_supported;

  void fields(auto visit) {
    visit("started", started), visit("context", context), visit("allocated", allocated), failure.fields(visit);
    visit("version", version), visit("rdma-supported", rdma_supported), visit("dmabuf-supported", dmabuf_supported);
  }
};

struct GpuTrial {
  GpuState state;
  CudaTrial cuda;
  std::optional<CallResult> dmabuf_export, vmm_allocation, vmm_export;
  std::optional<Strings> default_nics;  // the plan that the run followed
};

struct Interruption {
  enum class Reason { timeout, crash, in_progress, stuck };

  Reason reason = Reason::timeout;
  std::string gpu, nic, call, detail;
  bool essential = true;  // false where the proof went on without it

  void fields(auto visit) {
    visit("reason", reason), visit("gpu", gpu), visit("nic", nic), visit("call", call), visit("detail", detail);
    visit("essential", essential);
  }
};
constexpr auto names_of(Interruption::Reason /*unused*/) {
  return std::to_array<std::string_view>({"timeout", "crash", "in-progress", "stuck"});
}

struct VerbsListing {
  CallResult result;
  std::string devices;  // separated by spaces

  void fields(auto visit) { result.fields(visit), visit("devices", devices); }
};

// What the drivers answered.
struct Trials {
  std::optional<VerbsListing> verbs;
  std::map<std::string, GpuTrial, std::less<>> gpus;
  std::map<std::pair<std::string, std::string>, PairTrial> pairs;  // by NIC and GPU; no GPU for a NIC on its own
  std::map<std::string, std::string> mig_parents;                  // instance UUID -> PCI address
  std::string nccl_version;
  std::vector<Interruption> interruptions;
  std::vector<CallResult> failed_calls;  // each call and result once, harmless ones included
  Strings oversized_files;

  const GpuTrial& gpu(std::string_view pci) const;
  const PairTrial& pair(const std::string& gpu, const std::string& nic) const;
  // Every trial of this NIC, with whichever GPU.
  std::vector<const PairTrial*> of_nic(const std::string& nic) const;
};

Trials read_trials(const Recording& recording);

// The keys under which workers record, and read_trials looks.
namespace trial_key {
inline std::string gpu(std::string_view pci, std::string_view step) { return say("gpu {} {}", pci, step); }
inline std::string pair(std::string_view pci, std::string_view nic, std::string_view step) {
  return say("pair {} {} {}", pci.empty() ? "-" : pci, nic, step);
}
inline std::string mig(std::string_view uuid) { return say("mig {}", uuid); }
inline std::string interruption(std::size_t number) { return say("interruption {:04}", number); }
inline std::string failed_call(const CallResult& result) { return say("failed {} {}", result.call, result.code); }
constexpr const char *verbs = "verbs", *nccl = "nccl";
}  // namespace trial_key

}  // namespace gdr
