#pragma once

#include <unistd.h>

#include <cerrno>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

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

}  // namespace gdr
