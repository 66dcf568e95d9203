// libibverbs.so.1: packets between processes. A queue pair's number starts with the number of its process, which
// listens on an abstract Unix socket of that name.
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <thread>

#include "wire.h"

using namespace standin;

namespace {

constexpr uint32_t numbers_per_process = 1 << 12;
constexpr uint32_t most_processes = 1 << 12;

class Socket {
 public:
  explicit Socket(int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) : fd_(fd) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(fd_); }

  bool listen_as(uint32_t process) const { return with_name(bind, process) && listen(fd_, SOMAXCONN) == 0; }
  int accept_next() const { return accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC); }

  // A peer that is stopped counts as gone after some seconds.
  bool connect_to(uint32_t process) const {
    const timeval patience = {.tv_sec = 10};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(fd_, SOL_SOCKET, option, &patience, sizeof patience);
    return with_name(connect, process);
  }

  bool put(const Packet& packet, std::string_view payload) const {
    const size_t size = payload.size();
    return put_bytes(&packet, sizeof packet) && put_bytes(&size, sizeof size) && put_bytes(payload.data(), size);
  }

  bool get(Packet& packet, std::string& payload) const {
    size_t size = 0;
    if (!get_bytes(&packet, sizeof packet) || !get_bytes(&size, sizeof size)) return false;
    payload.resize(size);
    return get_bytes(payload.data(), size);
  }

 private:
  bool with_name(int (*call)(int, const sockaddr*, socklen_t), uint32_t process) const {
    sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "gdr-doctor-standin-%u", process);
    return call(fd_, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0;
  }
  bool put_bytes(const void* bytes, size_t size) const {
    return size == 0 || send(fd_, bytes, size, MSG_NOSIGNAL) == ssize_t(size);
  }
  bool get_bytes(void* bytes, size_t size) const {
    return size == 0 || recv(fd_, bytes, size, MSG_WAITALL) == ssize_t(size);
  }

  int fd_;
};

// Each connection carries one packet and its answer. The program's signals are left to its own threads.
[[noreturn]] void serve(const Socket* listener) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::string payload;
  while (true) {
    const Socket peer(listener->accept_next());
    Packet packet;
    if (!peer.get(packet, payload)) continue;
    {
      const Lock lock;
      respond(packet, payload);
    }
    peer.put(packet, is_read(packet.opcode) ? std::string_view(payload) : "");
  }
}

// 0 for a process that is not on the network.
uint32_t join_network() {
  if (!setting("network", {}, 0)) return 0;
  static const Socket* const listener = new Socket;
  for (uint32_t process = 1; process < most_processes; ++process) {
    if (!listener->listen_as(process)) continue;
    std::thread(serve, listener).detach();
    return process;
  }
  abort();
}

uint32_t own_process() {
  static const uint32_t process = join_network();
  return process;
}

}  // namespace

uint32_t standin::new_queue_pair_number() {
  static uint32_t last = 0x100;
  while (true) {
    last = (last + 1) % numbers_per_process;
    const uint32_t number = own_process() * numbers_per_process + last;
    if (!find_queue_pair(number)) return number;
  }
}

void standin::deliver(Packet& packet, std::string& payload) {
  const uint32_t process = packet.destination_number / numbers_per_process;
  if (process == own_process() || own_process() == 0) {
    respond(packet, payload);
    return;
  }
  const Unlock unlock;
  const Socket peer;
  const bool brings_bytes = !is_read(packet.opcode) && !packet.repeat;
  const bool answered = peer.connect_to(process) && peer.put(packet, brings_bytes ? std::string_view(payload) : "") &&
                        peer.get(packet, payload);
  if (!answered) packet.effects.result = Result::no_peer;
}
