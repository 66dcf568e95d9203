#include "checks/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> fabric_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {peer_unreachable, "peer-unreachable", "fail", "the NIC of another host does not answer",
       "A NIC gets no answer from the NIC of another host. That host's process may have died. Otherwise the usual "
       "reasons are a cable or switch port that leads elsewhere, a missing route or ARP answer, GIDs of different "
       "families or RoCE versions, different InfiniBand partitions, and on EFA the security group.",
       "gdr-doctor passes on each host alone. gdr-doctor fabric, started on the hosts together, names the faulty end "
       "and the likeliest reason.",
       "# First look for an earlier error on the other host.\n"
       "# Then test the rails between the job's hosts. Under Slurm, inside the job's allocation:\n"
       "#   srun gdr-doctor fabric\n"
       "# Elsewhere, start this on each of them:\n"
       "#   gdr-doctor fabric --hosts HOST1,HOST2,HOST3"},
  });
  return entries;
}

}  // namespace gdr
