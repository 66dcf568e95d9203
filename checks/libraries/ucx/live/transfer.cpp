// The real UCX, with the job's settings, writes GPU memory as NIXL has it do.
#include <cstdlib>
#include <thread>

#include "checks/libraries/live/gpu_attempt.hpp"
#include "checks/libraries/ucx/live/api.hpp"
#include "checks/libraries/ucx/run.hpp"
#include "sources/live/libraries/log_catcher.hpp"
#include "sources/live/proof/transfer.hpp"

namespace gdr {
namespace {

// These win over ucx.conf. UCX reads some of them when it is loaded.
constexpr auto ucx_environment = std::to_array<std::pair<const char*, const char*>>({
    {"UCX_PROTO_INFO", "y"},
    {"UCX_LOG_LEVEL", "warn"},
    {"UCX_LOG_FILE", ""},
    {"UCX_HANDLE_ERRORS", "none"},
    {"UCX_WARN_UNUSED_ENV_VARS", "n"},
    {"UCX_VFS_ENABLE", "n"},
    {"UCX_PROFILE_MODE", ""},
    // Two hosts have none of the ways that lead through one host.
    {"UCX_SHM_DEVICES", ""},
    {"UCX_SELF_DEVICES", ""},
    {"UCX_CUDA_IPC_ENABLE_MNNVL", "n"},
});

// Two NICs of one host need not reach each other, so it gets the best port that the job's list admits. TCP stays on
// the loopback interface.
std::string ucx_devices(const LibraryTask& task, const ucx::Settings& settings) {
  const Nics admitted = filter(task.nics, [&](const Nic* nic) { return settings.port_of(*nic).has_value(); });
  if (admitted.empty()) return "lo";
  const auto drawbacks = [&](const Nic* nic) {
    const auto apart = distance(task.node.function(task.gpu.pci), task.node.function(nic->pci));
    return std::pair(apart.value_or(Distance::sys), -nic->gigabits());
  };
  const Nic* best = std::ranges::min(admitted, {}, drawbacks);
  return say("{}:{},lo", best->name, settings.port_of(*best).value_or(1));
}

// Whatever calls a library here throws CallFailed.
class UcxTransfer {
 public:
  UcxTransfer(Channel& channel, const LibraryTask& task)
      : channel_(channel),
        task_(task),
        ucx_(channel, task.node.library(ucx::soname)->c_str(), Domain::other, {.gpu = task.gpu.pci}) {
    const ucx::Settings settings(task.node, LibraryVersion(ucx::ask_version(channel, task.node)));
    setenv("UCX_NET_DEVICES", ucx_devices(task, settings).c_str(), 1);
    const ucp::ContextParameters parameters;
    must(ucp::init, ucp::api_major, ucp::api_minor, &parameters, nullptr, &context_);
  }

  void run(GpuMemory& memory, GpuAttempt& attempt) {
    if (map_memory(memory)) write_and_compare(connect(), memory, attempt);
  }

 private:
  // UCX's errors are negative, and -1 would read as a missing call.
  template <class Signature, class... Arguments>
  void must(Symbol<Signature> symbol, Arguments... arguments) const {
    DriverLibrary::require(ucx_.invoke(symbol, [&](Signature* function) { return -function(arguments...); }));
  }

  // Returns false if UCX takes it for host memory, since a transfer would then crash.
  bool map_memory(GpuMemory& memory) {
    const Buffer whole{.memory = memory, .offset = 0, .size = GpuMemory::size};
    const ucp::RegionParameters parameters{.address = whole.pointer(), .length = whole.size};
    must(ucp::map, context_, &parameters, &region_);
    ucp::RegionAttributes attributes;
    must(ucp::query, region_, &attributes);
    const bool is_recognised = attributes.memory_type != ucp::RegionAttributes::host_memory;
    channel_.record_text(library_key(ucx::memory_step, task_.gpu.pci), is_recognised ? "gpu" : "host");
    return is_recognised;
  }

  ucp::Endpoint connect() {
    for (ucp::Worker& worker : workers_) must(ucp::create_worker, context_, &defaults_, &worker);
    void* address = nullptr;
    std::size_t length = 0;
    must(ucp::get_address, workers_[1], &address, &length);
    const ucp::EndpointParameters parameters{.address = address};
    ucp::Endpoint endpoint = nullptr;
    must(ucp::create_endpoint, workers_[0], &parameters, &endpoint);
    return endpoint;
  }

  void write_and_compare(ucp::Endpoint endpoint, GpuMemory& memory, GpuAttempt& attempt) {
    constexpr std::size_t size = GpuMemory::size / 2;
    const Buffer from{.memory = memory, .offset = 0, .size = size};
    const Buffer to{.memory = memory, .offset = size, .size = size};
    const Pattern pattern(fresh_seed(), size);
    pattern.write_to(from);
    pattern.write_complement_to(to);

    void* packed = nullptr;
    std::size_t length = 0;
    ucp::RemoteKey key = nullptr;
    must(ucp::pack_key, context_, region_, &packed, &length);
    must(ucp::unpack_key, endpoint, packed, &key);
    if (!completes(ucp::put, endpoint, from.pointer(), size, to.address(), key, &defaults_)) return;
    if (completes(ucp::flush, endpoint, &defaults_)) attempt.note_comparison(pattern.count_wrong_bytes_in(to));
  }

  // Starts the operation, and drives both workers until it ends or the time is up.
  template <class Signature, class... Arguments>
  bool completes(Symbol<Signature> symbol, Arguments... arguments) {
    ucp::Request request = nullptr;
    DriverLibrary::require(ucx_.invoke(symbol, [&](Signature* function) {
      request = function(arguments...);
      const auto status = reinterpret_cast<std::intptr_t>(request);
      return status < 0 && status >= ucp::last_status ? static_cast<int>(-status) : 0;
    }));
    const auto start = Clock::now();
    while (request && is_pending(request)) {
      if (Clock::now() - start > task_.longest_wait) return false;
      if (!make_progress()) std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return true;
  }

  bool is_pending(ucp::Request request) const {
    ucp::Status status = 0;
    DriverLibrary::require(ucx_.invoke(ucp::check_request, [&](auto* function) {
      status = function(request);
      return status == ucp::in_progress ? 0 : -status;
    }));
    return status == ucp::in_progress;
  }

  bool make_progress() const {
    unsigned events = 0;
    DriverLibrary::require(ucx_.invoke(ucp::progress, [&](auto* function) {
      for (ucp::Worker worker : workers_) events += function(worker);
      return 0;
    }));
    return events > 0;
  }

  Channel& channel_;
  const LibraryTask& task_;
  DriverLibrary ucx_;
  ucp::NoParameters defaults_;
  ucp::Context context_ = nullptr;
  ucp::Region region_ = nullptr;
  std::array<ucp::Worker, 2> workers_{};
};

}  // namespace

// It leaves the clean-up to the kernel, because after a failure UCX's own may not return.
void ucx::run_transfer(Channel& channel, const LibraryTask& task) {
  LogCatcher<LogReader> log(channel, library_key(log_step, task.gpu.pci));
  GpuAttempt attempt(channel, task, attempt_step);
  attempt.run([&](GpuMemory& memory) {
    for (const auto& [name, value] : ucx_environment) setenv(name, value, 1);
    UcxTransfer(channel, task).run(memory, attempt);
  });
  channel.announce("the exit of UCX's worker");
  channel.finish();
  _exit(0);
}

}  // namespace gdr
