#include "base/catalogue/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> log_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {kernel_log_errors, "kernel-log-errors", "warn", "the kernel logged a fault of a device",
       "Since boot, the kernel has reported a fault of a device in scope that no other finding carries.",
       "The report quotes the lines.", "# If the lines return after a reboot, have the device replaced."},
      {shm_too_small, "shm-too-small", "explain only", "shared memory is too small",
       "/dev/shm is too small for the job. That is no fault of GPUDirect RDMA.", "df -h /dev/shm, where the job runs.",
       "# Give the container more shared memory: docker run --shm-size=1g."},
  });
  return entries;
}

}  // namespace gdr
