#include "commands/fabric/network/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>

#include "base/errors.hpp"
#include "base/sizes.hpp"

namespace gdr::fabric {
namespace {

void set_option(const Fd& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

Fd new_socket(const SocketAddress& address) {
  return Fd(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

}  // namespace

// An entry that is an address of this machine is listened on alone. A name can stand for other addresses here than on
// the other hosts, so then all are.
Fd listen_as(const HostAddress& own) {
  int error = 0;
  for (const std::string& text : Strings{own.name, "::", "0.0.0.0"}) {
    const std::optional<SocketAddress> address = numeric_address(text, own.port);
    if (!address) continue;
    Fd listener = new_socket(*address);
    if (!listener) {
      error = errno;
      continue;
    }
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(listener.get(), address->get(), address->size) == 0 && listen(listener.get(), SOMAXCONN) == 0)
      return listener;
    error = errno;
    if (error == EADDRINUSE) break;
  }
  throw Refusal(Exit::unknown, say("cannot listen on TCP port {}: {}; start fabric once on each host, or name another "
                                   "port as HOST:PORT in --hosts",
                                   own.port, std::strerror(error)));
}

class TcpStream final : public Stream {
 public:
  TcpStream(Fd socket, std::set<const TcpStream*>& all) : socket_(std::move(socket)), all_(all) {
    set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
    all_.insert(this);
  }
  ~TcpStream() override { all_.erase(this); }
  TcpStream(const TcpStream&) = delete;
  TcpStream& operator=(const TcpStream&) = delete;

  // Few retries, so that a host which was not up yet, or whose first address is dead, is soon dialled afresh.
  void connect_to(const SocketAddress& address) {
    set_option(socket_, IPPROTO_TCP, TCP_SYNCNT, 1);
    if (connect(socket_.get(), address.get(), address.size) != 0 && errno != EINPROGRESS) end(std::strerror(errno));
  }

  void end(const std::string& why) {
    ending_ = why;
    socket_ = Fd();
  }

  std::string read() override {
    flush();
    std::array<char, 64 * KiB> piece;  // NOLINT(*-member-init): recv fills it
    const ssize_t count = socket_ ? recv(socket_.get(), piece.data(), piece.size(), 0) : 0;
    if (count > 0) return {piece.data(), static_cast<std::size_t>(count)};
    if (socket_ && (count == 0 || errno != EAGAIN)) end(why_it_ended(count == 0 ? ECONNRESET : errno));
    return "";
  }

  void write(std::string_view bytes) override {
    unsent_ += bytes;
    flush();
  }

  bool was_connected() const override { return connected_; }
  std::optional<std::string> ending() const override { return ending_; }

  pollfd source() const {
    return {.fd = socket_.get(), .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
  }

 private:
  // An error is left for `read` to find, which first takes what has arrived.
  void flush() {
    if (!socket_ || unsent_.empty()) return;
    const ssize_t count = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      connected_ = true;
      unsent_.erase(0, static_cast<std::size_t>(count));
    } else if (errno != EAGAIN) {
      send_error_ = errno;
      unsent_.clear();
    }
  }

  std::string why_it_ended(int error) const {
    if (connected_ && error == ECONNRESET) return "it closed the connection";
    return std::strerror(send_error_ != 0 ? send_error_ : error);
  }

  Fd socket_;
  std::set<const TcpStream*>& all_;
  std::string unsent_;
  bool connected_ = false;
  int send_error_ = 0;
  std::optional<std::string> ending_;
};

TcpNetwork::TcpNetwork(Fd listener, std::vector<HostAddress> hosts, Resolver& resolver)
    : hosts_(std::move(hosts)), resolver_(resolver), listener_(std::move(listener)) {}

// Each attempt takes the host's next address.
std::unique_ptr<Stream> TcpNetwork::dial(Rank rank) {
  const HostAddress& host = hosts_.at(rank);
  std::optional<SocketAddress> address = numeric_address(host.name, host.port);
  const Strings resolved = address ? Strings{} : resolver_.addresses_of(host.name);
  if (!resolved.empty()) address = numeric_address(resolved[attempts_[rank]++ % resolved.size()], host.port);
  auto stream = std::make_unique<TcpStream>(address ? new_socket(*address) : Fd(), streams_);
  if (address) {
    stream->connect_to(*address);
  } else {
    stream->end("its name does not resolve");
  }
  return stream;
}

std::unique_ptr<Stream> TcpNetwork::accept() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) return nullptr;
  return std::make_unique<TcpStream>(std::move(socket), streams_);
}

std::vector<pollfd> TcpNetwork::sources() const {
  std::vector<pollfd> all = collect(streams_, [](const TcpStream* stream) { return stream->source(); });
  all.push_back({.fd = listener_.get(), .events = POLLIN});
  return all;
}

}  // namespace gdr::fabric
