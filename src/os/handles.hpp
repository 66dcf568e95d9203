#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/numbers.hpp"

namespace gdr {

// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Runs an action when it is destroyed, and so owns whatever that action releases.
class Release {
 public:
  Release() = default;
  explicit Release(std::function<void()> action) : action_(std::move(action)) {}
  Release(Release&& other) noexcept : action_(std::exchange(other.action_, nullptr)) {}
  Release& operator=(Release&& other) noexcept {
    std::swap(action_, other.action_);
    return *this;
  }
  ~Release() {
    if (action_) action_();
  }

 private:
  std::function<void()> action_;
};

// Returns false with errno set.
inline bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

// Hands each piece to `take` until that returns false. Returns 0 or an errno.
inline int read_all(int fd, std::size_t piece_size, const std::function<bool(std::string_view)>& take) {
  std::string piece(piece_size, '\0');
  while (true) {
    const ssize_t count = read(fd, piece.data(), piece.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count == 0 || (count > 0 && !take({piece.data(), static_cast<std::size_t>(count)}))) return 0;
  }
}

// Reads to the end, or until it has at least `enough` bytes. Nothing, with errno set, where that fails.
inline std::optional<std::string> read_up_to(const Fd& file, std::size_t enough) {
  constexpr std::size_t largest_piece = 16384;
  std::string text;
  const auto lacks_bytes = [&](std::string_view piece) { return text.append(piece).size() < enough; };
  if (!file || read_all(file.get(), std::min(enough, largest_piece), lacks_bytes) != 0) return std::nullopt;
  return text;
}
inline std::optional<std::string> read_up_to(const std::string& path, std::size_t enough) {
  return read_up_to(Fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)), enough);
}

inline std::optional<std::int64_t> number_in_file(const std::string& path) {
  return parse_integer(read_up_to(path, 64).value_or(""));
}

// Both are empty, with errno set, where none can be made.
inline std::pair<Fd, Fd> connected_sockets() {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Fd(ends[0]), Fd(ends[1])};
}

inline sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

}  // namespace gdr
