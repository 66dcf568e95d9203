#include <cerrno>
#include <map>

#include "gdr/base/errno_names.hpp"
#include "gdr/base/text.hpp"

namespace gdr {

// Those that RDMA calls give. strerrorname_np is newer than the oldest glibc that we run on.
std::string errno_name(int number) {
  static const std::map<int, const char*> names{{EPERM, "EPERM"},
                                                {ENOENT, "ENOENT"},
                                                {EIO, "EIO"},
                                                {ENXIO, "ENXIO"},
                                                {EBADF, "EBADF"},
                                                {EAGAIN, "EAGAIN"},
                                                {ENOMEM, "ENOMEM"},
                                                {EACCES, "EACCES"},
                                                {EFAULT, "EFAULT"},
                                                {EBUSY, "EBUSY"},
                                                {ENODEV, "ENODEV"},
                                                {EINVAL, "EINVAL"},
                                                {ENOTTY, "ENOTTY"},
                                                {ENOSYS, "ENOSYS"},
                                                {ENODATA, "ENODATA"},
                                                {EPROTONOSUPPORT, "EPROTONOSUPPORT"},
                                                {EOPNOTSUPP, "EOPNOTSUPP"},
                                                {ENETUNREACH, "ENETUNREACH"},
                                                {ETIMEDOUT, "ETIMEDOUT"},
                                                {524, "ENOTSUPP"}};
  const auto found = names.find(number);
  return found == names.end() ? "" : found->second;
}

std::string errno_text(int number) {
  const std::string name = errno_name(number);
  return name.empty() ? say("errno {}", number) : say("errno {} ({})", number, name);
}

}  // namespace gdr
