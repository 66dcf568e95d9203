// One rank of the real NCCL, with the job's environment and plugins.
#include <cstdlib>
#include <thread>

#include "base/numbers.hpp"
#include "checks/libraries/live/gpu_attempt.hpp"
#include "checks/libraries/nccl/live.hpp"
#include "checks/libraries/nccl/live/api.hpp"
#include "checks/libraries/nccl/log.hpp"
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

nccl::Communicator join_other_rank(Channel& channel, const DriverLibrary& library, std::size_t rank) {
  nccl::UniqueId id{};
  if (rank == 0) {
    library.must(nccl::get_unique_id, &id);
    channel.tell(id_as_text(id));
  } else {
    id = id_from_text(channel.await());
  }
  nccl::Communicator communicator = nullptr;
  library.must(nccl::init_rank, &communicator, static_cast<int>(nccl::rank_count), id, static_cast<int>(rank));
  return communicator;
}

bool stream_is_busy(const DriverLibrary& cuda) {
  constexpr Symbol<int(void*)> query_stream{"cuStreamQuery"};
  constexpr int not_ready = 600;
  int answer = 0;
  DriverLibrary::require(cuda.invoke(query_stream, [&](auto* function) {
    answer = function(nullptr);
    return answer == not_ready ? 0 : answer;
  }));
  return answer == not_ready;
}

// After an error on the network NCCL's kernel waits for ever, so CUDA is polled and not waited for.
bool completes_within(Seconds limit, const DriverLibrary& cuda, const DriverLibrary& library,
                      nccl::Communicator communicator) {
  const auto start = Clock::now();
  while (stream_is_busy(cuda)) {
    DriverLibrary::require(library.invoke(nccl::get_async_error, [&](auto* function) {
      nccl::Result error = 0;
      const nccl::Result result = function(communicator, &error);
      return result != 0 ? result : error;
    }));
    if (Clock::now() - start > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

void exchange_with_other_rank(Channel& channel, const LibraryTask& task, GpuMemory& memory, GpuAttempt& attempt) {
  for (const auto& [name, value] : rank_environment) setenv(name, value, 1);
  setenv("NCCL_HOSTID", say("gdr-doctor-{}", task.rank).c_str(), 1);
  unsetenv("NCCL_COMM_ID");
  const DriverLibrary library(channel, task.node.library(soname::nccl)->c_str(), Domain::nccl, {.gpu = task.gpu.pci});
  confine_to_one_port(task, NcclSettings(task.node, nccl::ask_version(channel, library)));
  nccl::Communicator communicator = join_other_rank(channel, library, task.rank);

  constexpr std::size_t size = GpuMemory::size / 2;
  const int peer = task.rank == 0 ? 1 : 0;
  const Buffer outgoing{.memory = memory, .offset = 0, .size = size};
  const Buffer incoming{.memory = memory, .offset = size, .size = size};
  const Pattern expected(peer + 1, size);
  Pattern(task.rank + 1, size).write_to(outgoing);
  expected.write_complement_to(incoming);

  nccl::Stream default_stream = nullptr;
  library.must(nccl::group_start);
  library.must(nccl::send, outgoing.pointer(), size, nccl::type_uint8, peer, communicator, default_stream);
  library.must(nccl::receive, incoming.pointer(), size, nccl::type_uint8, peer, communicator, default_stream);
  library.must(nccl::group_end);
  if (completes_within(task.longest_wait, attempt.cuda(), library, communicator))
    attempt.note_comparison(expected.count_wrong_bytes_in(incoming));
}

}  // namespace

// A rank that left early would make the other log errors. And it leaves the clean-up to the kernel, because NCCL's own
// is slow, and after a failure it may not return.
void nccl::run_rank(Channel& channel, const LibraryTask& task) {
  LogCatcher<NcclLogReader> log(channel, library_key(log_step(task.rank), task.gpu.pci));
  GpuAttempt attempt(channel, task, attempt_step(task.rank));
  const bool compared =
      attempt.run([&](GpuMemory& memory) { exchange_with_other_rank(channel, task, memory, attempt); });
  channel.tell(std::string(compared ? rank_news::compared : rank_news::failed));
  channel.await();
  channel.announce("the exit of an NCCL rank");
  channel.finish();
  _exit(0);
}

}  // namespace gdr
