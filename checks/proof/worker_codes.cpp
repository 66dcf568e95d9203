#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> worker_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {probe_timeout, "probe-timeout", "unknown", "a driver call or file read did not return",
       "A driver call or a file read did not return in time. The report names it, and keeps what was proven before.",
       "nvidia-smi or ibv_devinfo hangs too; the kernel log may show a blocked task.",
       "# If the driver is only slow to start, turn on persistence mode or allow more time:\n"
       "gdr-doctor --timeout 60\n"
       "# If that hangs too, so will jobs: drain the node and reboot it."},
      {probe_crashed, "probe-crashed", "unknown", "a probe crashed",
       "One of this tool's test processes crashed inside a library's call. The report names the call.",
       "The kernel log has a segfault line with the library's name.",
       "# Reinstall the library, its providers and its kernel module from one release."},
      {probe_in_progress, "probe-in-progress", "unknown", "another run is probing the GPU",
       "Another run held the GPU's lock for as long as this one could wait, or its killed worker has not left the "
       "driver yet.",
       "pgrep -a gdr-doctor.",
       "pgrep -a gdr-doctor\n"
       "# Run again when it has ended."},
      {not_observed, "not-observed", "unknown", "something could not be seen",
       "Something that the verdict depends on is missing from the tree, is unreadable or too large, or is a MIG "
       "instance that cannot be probed; or gdr-doctor itself could not finish. The message says which.",
       "The evidence gives the path.",
       "# Run on the node itself, or take a capture there:\n"
       "sudo gdr-doctor capture -o node.json"},
      {probe_stuck, "probe-stuck", "fail", "an earlier probe is stuck in the driver",
       "A worker that an earlier run killed is still inside the driver after 60 seconds. A job would hang there too.",
       "ps shows a gdr-doctor process in state D.",
       "ps -o pid,stat,wchan:30,etime -C gdr-doctor\n"
       "# Only a reboot frees it. Drain the node first."},
  });
  return entries;
}

}  // namespace gdr
