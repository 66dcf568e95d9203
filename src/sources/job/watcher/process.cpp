#include "sources/job/watcher/process.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <climits>

namespace gdr::watcher {

Process process;

namespace {

std::array<char, 2 * channel_word_size + 1> channel;
Table* current_table = nullptr;

class Descriptor {
 public:
  explicit Descriptor(long result) : number_(static_cast<int>(result)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) system_call(SYS_close, number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

// The value in the environment that the process started with, or null.
char* first_value_of(std::string_view name) {
  for (char** entry = process.first_environment; entry && *entry; ++entry) {
    if (std::string_view(*entry).starts_with(name) && (*entry)[name.size()] == '=') return *entry + name.size() + 1;
  }
  return nullptr;
}

rlim_t limit_of(int resource) {
  rlimit limit{};
  system_call(SYS_prlimit64, 0, resource, 0, &limit);
  return limit.rlim_cur;
}

// Once gdr-doctor has ended, any user can take its socket's name.
bool leads_to_own_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (system_call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  return peer.uid == 0 || peer.uid == system_call(SYS_geteuid);
}

void hand_over(int file) {
  const Descriptor socket(system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  copy_text(std::span(address.sun_path).subspan(1), {channel.data(), channel_word_size});
  const std::size_t address_size = offsetof(sockaddr_un, sun_path) + 1 + channel_word_size;
  if (system_call(SYS_connect, socket.get(), &address, address_size) != 0 || !leads_to_own_user(socket.get())) return;

  iovec secret{&channel[channel_word_size], channel_word_size};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof file)> control{};
  msghdr message{.msg_iov = &secret, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof file);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  __builtin_memcpy(CMSG_DATA(rights), &file, sizeof file);
  system_call(SYS_sendmsg, socket.get(), &message, MSG_NOSIGNAL);
}

// The seals keep any other holder of the file from shortening it, which would end the job with SIGBUS.
Table* map_table(int file) {
  // A file above the limit would end the job with SIGXFSZ.
  if (limit_of(RLIMIT_FSIZE) < sizeof(Table) || system_call(SYS_ftruncate, file, sizeof(Table)) != 0) return nullptr;
  system_call(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  const long address = system_call(SYS_mmap, 0, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return address < 0 ? nullptr : as<Table>(address);
}

void copy_environment(Table& table) {
  constexpr std::size_t longest_entry = 16384;
  char** entry = process.environment ? *process.environment : nullptr;
  std::size_t size = 0;
  for (; entry && *entry; ++entry) {
    const std::string_view text(*entry);
    if (text.size() > longest_entry || size + text.size() >= table.environment.size()) continue;
    copy_text(std::span(table.environment).subspan(size), text);
    size += text.size() + 1;
  }
  table.header.environment_size = static_cast<std::uint32_t>(size);
}

// The kernel's auxiliary vector follows the environment.
Word auxiliary_value(Word type) {
  char** end = process.first_environment;
  while (*end) ++end;
  for (const auto* entry = reinterpret_cast<const Elf64_auxv_t*>(end + 1); entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == type) return entry->a_un.a_val;
  }
  return 0;
}

}  // namespace

bool find_channel() {
  const char* value = first_value_of(channel_variable);
  if (!value || std::string_view(value).size() != 2 * channel_word_size) return false;
  copy_text(channel, value);
  return true;
}

// Threads may race to make the table. One wins, and the others use its table.
Table* own_table() {
  const long pid = system_call(SYS_getpid);
  Table* known = atomic(current_table);
  if (known && known->header.pid == pid) return known;
  const Descriptor file(system_call(SYS_memfd_create, "gdr-doctor", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  Table* made = map_table(file.get());
  if (!made) return nullptr;
  made->header.pid = pid;
  made->header.flags = atomic(process.flags);
  describe_limits(made->header);
  if (!atomic(current_table).compare_exchange_strong(known, made)) {
    system_call(SYS_munmap, made, sizeof(Table));
    return known;
  }
  hand_over(file.get());
  return made;
}

void describe_limits(Header& header) {
  __user_cap_header_struct version{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> capabilities{};
  system_call(SYS_capget, &version, capabilities.data());
  header.may_lock_any = capabilities[0].effective & 1U << CAP_IPC_LOCK;
  header.memlock = limit_of(RLIMIT_MEMLOCK);
  header.uid = static_cast<std::uint32_t>(system_call(SYS_geteuid));
}

void describe_process() {
  Table* table = own_table();
  if (!table) return;
  atomic(table->header.flags) |= atomic(process.flags);
  if (atomic(table->header.being_described).exchange(1) != 0) return;
  describe_limits(table->header);
  copy_environment(*table);
  atomic(table->header.being_described) = 0;
}

void step_aside() {
  // Where the loader was started as a program, it has already taken its own arguments away.
  if (auxiliary_value(AT_BASE) == 0 || file_name(process.arguments[0]).starts_with("ld-")) return;
  static std::array<char, PATH_MAX> program;
  const long size = system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program.data(), program.size() - 1);
  char* libraries = first_value_of("LD_AUDIT");
  if (size <= 0 || !libraries) return;
  process.flags |= stepped_aside;
  own_table();
  // gdr-doctor puts its library last in the list.
  const std::size_t separator = std::string_view(libraries).rfind(':');
  libraries[separator == std::string_view::npos ? 0 : separator] = '\0';
  system_call(SYS_execve, program.data(), process.arguments, process.first_environment);
}

}  // namespace gdr::watcher
