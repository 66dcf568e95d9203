// One rank of the real NCCL, with the job's environment and plugins.
#include <cstdlib>
#include <thread>

#include "base/numbers.hpp"
#include "checks/libraries/library_trials.hpp"
#include "checks/libraries/nccl/live.hpp"
#include "checks/libraries/nccl/live/api.hpp"
#include "checks/libraries/nccl/log.hpp"
#include "os/drivers/cuda.hpp"
#include "sources/live/libraries/libraries.hpp"
#include "sources/live/libraries/log_catcher.hpp"
#include "sources/live/proof/transfer.hpp"

namespace gdr {
namespace {

// These win over nccl.conf, which is why a harmless value is set where none is wanted.
constexpr std::array<std::pair<const char*, const char*>, 13> rank_environment{{
    {"NCCL_DEBUG", "INFO"},
    {"NCCL_DEBUG_SUBSYS", "INIT,NET"},
    {"NCCL_DEBUG_FILE", ""},
    // The ranks meet on this host, and neither listen for nor call anyone else.
    {"NCCL_SOCKET_IFNAME", "lo"},
    {"NCCL_SOCKET_FAMILY", "AF_INET"},
    {"NCCL_RAS_ENABLE", "0"},
    {"NCCL_COLLNET_ENABLE", "0"},
    // Two hosts of one NVLink domain would not use the network.
    {"NCCL_MNNVL_ENABLE", "0"},
    {"NCCL_COMM_BLOCKING", "1"},
    // A site's graph is made for all of a node's GPUs, and the dumps would overwrite the job's.
    {"NCCL_GRAPH_FILE", "/dev/null"},
    {"NCCL_GRAPH_DUMP_FILE", "/dev/null"},
    {"NCCL_TOPO_DUMP_FILE", "/dev/null"},
    {"NCCL_PROFILER_PLUGIN", "none"},
}};

// Two NICs of one host need not reach each other, so both ranks get the one port that NCCL would prefer. Only NCCL
// knows which NIC a side device belongs to, and it gives both ranks the same.
void confine_to_one_port(const LibraryTask& task, const NcclSettings& settings) {
  const auto best = fastest_paths(nccl_paths(task.node, settings, task.gpu, task.nics));
  if (best.empty() || best[0].data_direct) return;
  setenv("NCCL_IB_HCA", say("={}:{}", best[0].nic->name, best[0].port->number).c_str(), 1);
}

std::string id_as_text(const nccl::UniqueId& id) {
  return join(collect(id.bytes, [](unsigned char byte) { return std::to_string(byte); }), " ");
}

nccl::UniqueId id_from_text(std::string_view text) {
  const Version numbers = numbers_in(text);
  nccl::UniqueId id{};
  for (std::size_t i = 0; i < id.bytes.size(); ++i) id.bytes.at(i) = static_cast<unsigned char>(numbers.at(i));
  return id;
}

class Rank {
 public:
  Rank(Channel& channel, const LibraryTask& task)
      : channel_(channel),
        task_(task),
        rank_(task.rank),
        log_(channel, library_key(nccl::log_step(task.rank), task.gpu.pci)) {}

  // Returns true if the bytes were compared.
  bool run() {
    try {
      start_cuda();
      join_the_other();
      exchange();
    } catch (const CallFailed& failure) {
      attempt_.failure = failure.result;
    }
    record();
    return attempt_.compared;
  }

 private:
  void record() { channel_.record(library_key(nccl::attempt_step(rank_), task_.gpu.pci), attempt_); }

  void start_cuda() {
    device_.emplace(channel_, task_.gpu, task_.instance);
    context_ = device_->make_context();
    memory_.emplace(*device_, GpuMemory::Allocator::plain);
    attempt_.has_context = true;
    record();
  }

  void join_the_other() {
    for (const auto& [name, value] : rank_environment) setenv(name, value, 1);
    setenv("NCCL_HOSTID", say("gdr-doctor-{}", rank_).c_str(), 1);
    unsetenv("NCCL_COMM_ID");
    nccl_.emplace(channel_, task_.node.library(soname::nccl)->c_str(), Domain::nccl, CallSubject{.gpu = task_.gpu.pci});
    confine_to_one_port(task_, NcclSettings(task_.node, nccl::ask_version(channel_, *nccl_)));
    nccl::UniqueId id{};
    if (rank_ == 0) {
      nccl_->must(nccl::get_unique_id, &id);
      channel_.tell(id_as_text(id));
    } else {
      id = id_from_text(channel_.await());
    }
    nccl_->must(nccl::init_rank, &communicator_, 2, id, static_cast<int>(rank_));
  }

  void exchange() {
    constexpr std::size_t size = GpuMemory::size / 2;
    const std::size_t peer = 1 - rank_;
    const Buffer outgoing{.memory = *memory_, .offset = 0, .size = size};
    const Buffer incoming{.memory = *memory_, .offset = size, .size = size};
    const Pattern expected(peer + 1, size);
    Pattern(rank_ + 1, size).write_to(outgoing);
    expected.write_complement_to(incoming);

    nccl::Stream default_stream = nullptr;
    nccl_->must(nccl::group_start);
    nccl_->must(nccl::send, outgoing.pointer(), size, nccl::type_uint8, static_cast<int>(peer), communicator_,
                default_stream);
    nccl_->must(nccl::receive, incoming.pointer(), size, nccl::type_uint8, static_cast<int>(peer), communicator_,
                default_stream);
    nccl_->must(nccl::group_end);
    if (!completes_within(task_.longest_wait)) return;
    attempt_.wrong_bytes = expected.count_wrong_bytes_in(incoming);
    attempt_.compared = true;
  }

  // After an error on the network NCCL's kernel waits for ever, so CUDA is polled and not waited for.
  bool completes_within(Seconds limit) {
    const auto start = Clock::now();
    while (stream_is_busy()) {
      DriverLibrary::require(nccl_->invoke(nccl::get_async_error, [&](auto* function) {
        nccl::Result error = 0;
        const nccl::Result result = function(communicator_, &error);
        return result != 0 ? result : error;
      }));
      if (Clock::now() - start > limit) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
  }

  bool stream_is_busy() {
    constexpr Symbol<int(void*)> query_stream{"cuStreamQuery"};
    constexpr int not_ready = 600;
    int answer = 0;
    DriverLibrary::require(device_->library().invoke(query_stream, [&](auto* function) {
      answer = function(nullptr);
      return answer == not_ready ? 0 : answer;
    }));
    return answer == not_ready;
  }

  Channel& channel_;
  const LibraryTask& task_;
  std::size_t rank_;
  LogCatcher<NcclLogReader> log_;
  LibraryAttempt attempt_;
  std::optional<CudaDevice> device_;
  Release context_;
  std::optional<GpuMemory> memory_;
  std::optional<DriverLibrary> nccl_;
  nccl::Communicator communicator_ = nullptr;
};

}  // namespace

// A rank that left early would make the other log errors. And it leaves the clean-up to the kernel, because NCCL's own
// is slow, and after a failure it may not return.
void nccl::run_rank(Channel& channel, const LibraryTask& task) {
  Rank work(channel, task);
  channel.tell(std::string(work.run() ? rank_news::compared : rank_news::failed));
  channel.await();
  channel.announce("the exit of an NCCL rank");
  channel.finish();
  _exit(0);
}

}  // namespace gdr
