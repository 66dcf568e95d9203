#include "sources/live/files/lookups.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/sizes.hpp"
#include "checks/kernel_log/read.hpp"

namespace gdr {
namespace {

// Twice the largest log that a kernel can be built with, so only a flood of new lines reaches it.
constexpr std::int64_t largest_kernel_log = 64 * MiB;

// Some containers put the console or /dev/null there, and opening another device could act on it.
bool is_kernel_log_device(const std::string& path) {
  constexpr unsigned memory_devices = 1;
  constexpr unsigned kmsg = 11;
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) &&
         status.st_rdev == makedev(memory_devices, kmsg);
}

// Each read gives one record. Returns why the log could not be read, if it could not.
std::optional<Gap> read_kernel_log_device(const std::string& path, KernelLogExcerpt& excerpt) {
  constexpr std::size_t longest_record = 8 * KiB;
  const Fd device(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW));
  if (!device) return errno == EPERM || errno == EACCES ? Gap::denied : Gap::malformed;
  std::int64_t size = 0;
  const auto take = [&](std::string_view record) {
    excerpt.add(record);
    size += std::ssize(record);
    return size < largest_kernel_log;
  };
  // EPIPE says that the kernel overwrote records before we came to them; the next read goes on after them.
  int error = EPIPE;
  while (error == EPIPE) error = read_all(device.get(), longest_record, take);
  return error == EAGAIN || error == 0 ? std::nullopt : std::optional(Gap::malformed);
}

}  // namespace

Answer look_up_kernel_log(FileTree& tree, const std::string& key) {
  const std::string path(kernel_log_path);
  KernelLogExcerpt excerpt(key);
  // In a sysroot the device would give this machine's log, so only a plain file of records counts there.
  const bool is_this_machine = tree.outside(path) == path;
  const std::optional<Gap> gap =
      is_this_machine && is_kernel_log_device(path)
          ? read_kernel_log_device(path, excerpt)
          : tree.scan(path, largest_kernel_log, [&](std::string_view records) { excerpt.add(records); });
  return gap ? Answer(*gap) : Answer(excerpt.text());
}

}  // namespace gdr
