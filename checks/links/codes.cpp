#include "gdr/codes.hpp"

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
      {fabric_split, "fabric-split", "fail", "hosts fall into groups that reach only each other",
       "RDMA works inside each of several groups of hosts, and not between them. The hosts' own cables and ports are "
       "sound, so the fault lies between the switches, or in how the groups are addressed.",
       "gdr-doctor fabric names the hosts of each group and the rails.",
       "# Check the uplinks of the switch that the smaller group hangs on.\n"
       "# Check that the groups share a subnet manager and a partition, or on Ethernet a VLAN or a route.\n"
       "# Until then, keep each job inside one group."},
      {job_settings_differ, "job-settings-differ", "warn", "the hosts of one job are set up differently",
       "Hosts differ in a library's version, its network plugin, the link layer, the kind of GID, the settings that "
       "keep RoCE lossless, or a variable that must agree. Such a job may fail to connect, hang or run slowly, "
       "although "
       "each host works.",
       "gdr-doctor fabric, started as the job is, names the odd hosts and the values.",
       "# Give the hosts named the value that the others have.\n"
       "# Look in the job's environment, in /etc/nccl.conf and ~/.nccl.conf, and at the image or modules in use."},
  });
  return entries;
}

}  // namespace gdr
