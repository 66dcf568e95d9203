#include "sources/job/inbox.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstring>
#include <memory>

#include "base/algorithms.hpp"
#include "sources/job/watcher/table.hpp"

namespace gdr {
namespace {

// Empty where the kernel gives no random bytes.
std::string random_channel() {
  std::array<unsigned char, watcher::channel_word_size> bytes{};
  if (getrandom(bytes.data(), bytes.size(), GRND_NONBLOCK) != std::ssize(bytes)) return "";
  return join(collect(bytes, [](unsigned char byte) { return say("{:02x}", unsigned{byte}); }), "");
}

watcher::Header header_of(const Fd& file) {
  watcher::Header header{};
  return pread(file.get(), &header, sizeof header, 0) == sizeof header ? header : watcher::Header{};
}

std::uint64_t revision_of(const Fd& file) {
  const watcher::Header header = header_of(file);
  return std::uint64_t{1} + header.entries_used + header.flags;
}

// The job can write anything into its table, so no value is trusted to be in range.
std::string text_of(const watcher::Name& name) { return {name.data(), strnlen(name.data(), name.size())}; }

JobCall::Memory memory_of(watcher::Memory memory) {
  switch (memory) {
    case watcher::Memory::none: return JobCall::Memory::none;
    case watcher::Memory::host: return JobCall::Memory::host;
    case watcher::Memory::gpu: return JobCall::Memory::gpu;
    case watcher::Memory::gpu_not_for_rdma: return JobCall::Memory::gpu_not_for_rdma;
    default: return JobCall::Memory::unknown;
  }
}

JobCall call_of(const watcher::Entry& entry) {
  using watcher::Act;
  const watcher::Event& event = entry.event;
  JobCall call{.name = watcher::call_names.at(static_cast<std::size_t>(event.call) % watcher::call_names.size()),
               .library = text_of(entry.library),
               .purpose = JobCall::Purpose::register_memory,
               .memory = memory_of(event.memory),
               .nic = text_of(entry.nic),
               .port = event.port,
               .error = event.error,
               .count = entry.calls - std::min(entry.trials, entry.calls)};
  if (event.act == Act::set_up) call.purpose = JobCall::Purpose::set_up;
  if (event.act == Act::connect) call.purpose = JobCall::Purpose::connect;
  if (event.act == Act::register_dmabuf) call.route = Route::dmabuf;
  if (event.act == Act::register_data_direct) call.route = Route::data_direct;
  if (event.gid_index >= 0) call.gid_index = event.gid_index;
  if (entry.gpu.domain >= 0)
    call.gpu = say("{:04x}:{:02x}:{:02x}.0", entry.gpu.domain, entry.gpu.bus, entry.gpu.device);
  return call;
}

auto identity_of(const JobCall& call) {
  return std::tie(call.nic, call.gpu, call.purpose, call.memory, call.route, call.error, call.library, call.name,
                  call.port, call.gid_index);
}

// Entries that differ only in the place of the call within its library become one.
std::vector<JobCall> calls_in(const watcher::Table& table) {
  std::vector<JobCall> calls;
  for (const watcher::Entry& entry : table.entries) {
    if (entry.complete == 0 || entry.calls <= entry.trials) continue;
    const JobCall call = call_of(entry);
    const auto same = std::ranges::find(calls, identity_of(call), identity_of);
    if (same == calls.end()) {
      calls.push_back(call);
    } else {
      same->count += call.count;
    }
  }
  std::ranges::sort(calls, {}, identity_of);
  return calls;
}

ObservedProcess process_of(int pid, const Fd& file) {
  const auto table = std::make_unique<watcher::Table>();
  if (pread(file.get(), table.get(), sizeof *table, 0) != sizeof *table)
    return {.pid = pid, .why_unwatched = "its table of calls could not be read"};
  const watcher::Header& header = table->header;
  const std::string_view environment(table->environment.data(), table->environment.size());
  ObservedProcess process{.pid = pid,
                          .environment = {split(environment.substr(0, header.environment_size), {"\0", 1})},
                          .limits = {.uid = header.uid, .may_lock_any = header.may_lock_any != 0},
                          .has_cuda = (header.flags & watcher::loaded_cuda) != 0,
                          .has_rocm = (header.flags & watcher::loaded_rocm) != 0,
                          .calls = calls_in(*table)};
  if (header.memlock <= INT64_MAX) process.limits.memlock = static_cast<std::int64_t>(header.memlock);
  if ((header.flags & watcher::lost_calls) != 0) process.why_unwatched = "it made too many kinds of call";
  if ((header.flags & watcher::loaded_nccl) != 0) process.libraries.emplace_back("nccl");
  if ((header.flags & watcher::loaded_ucx) != 0) process.libraries.emplace_back("ucx");
  return process;
}

}  // namespace

Inbox::Inbox() : listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  if (!listener_) return;
  const std::string channel = random_channel();
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t name_size = channel.copy(&address.sun_path[1], watcher::channel_word_size);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name_size);
  if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return;
  if (listen(listener_.get(), SOMAXCONN) == 0) channel_ = channel;
}

std::vector<int> Inbox::descriptors() const {
  std::vector<int> all = collect(connections_, [](const Fd& connection) { return connection.get(); });
  if (!channel_.empty()) all.push_back(listener_.get());
  return all;
}

// Returns false while the message has not come.
bool Inbox::take_table(const Fd& connection) {
  std::string secret(watcher::channel_word_size, '\0');
  iovec part{secret.data(), secret.size()};
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (recvmsg(connection.get(), &message, MSG_CMSG_CLOEXEC) < 0) return errno != EAGAIN;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message);
  if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != control.size()) return true;
  int number = -1;
  std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  Fd file(number);
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  // Only a memory file has seals, and reading one cannot block.
  const bool is_memory_file = fcntl(file.get(), F_GET_SEALS) >= 0;
  if (!is_memory_file || !channel_.ends_with(secret)) return true;
  if ((header_of(file).flags & watcher::stepped_aside) != 0) {
    left_by_watcher_.insert(peer.pid);
  } else {
    tables_.push_back({peer.pid, std::move(file)});
    heard_of_.insert(peer.pid);
  }
  return true;
}

void Inbox::receive() {
  constexpr std::size_t most_waiting = 256;
  while (Fd connection{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    if (!take_table(connection)) connections_.push_back(std::move(connection));
    if (connections_.size() > most_waiting) connections_.pop_front();
  }
  connections_.remove_if([&](const Fd& connection) { return take_table(connection); });
}

std::uint64_t Inbox::revision() const {
  std::uint64_t sum = ended_revision_;
  for (const OpenTable& table : tables_) sum += revision_of(table.file);
  return sum;
}

std::vector<ObservedProcess> Inbox::processes() const {
  std::vector<ObservedProcess> all = ended_;
  for (const OpenTable& table : tables_) all.push_back(process_of(table.pid, table.file));
  std::ranges::stable_sort(all, {}, &ObservedProcess::pid);
  return all;
}

void Inbox::retire_ended_processes() {
  // A long job may start any number of helpers that load CUDA and make no call.
  constexpr std::size_t most_kept_without_calls = 256;
  tables_.remove_if([&](const OpenTable& table) {
    if (table.pid == 0 || kill(table.pid, 0) == 0 || errno != ESRCH) return false;
    ObservedProcess process = process_of(table.pid, table.file);
    ended_revision_ += revision_of(table.file);
    if (!process.calls.empty() || ended_.size() < most_kept_without_calls) ended_.push_back(std::move(process));
    return true;
  });
}

}  // namespace gdr
