// A fix here is for another host or for a switch, so it is all prose: pasted on the host that prints it, it does
// nothing.
#include "checks/links/causes.hpp"

namespace gdr::fabric {
namespace {

Finding worded(Code code, Status status, const char* message, const char* fix) {
  return {.code = code, .status = status, .message = message, .fix = {.steps = split(fix, "\n")}};
}

Finding proven_fault(Code code, const char* message, const char* fix) {
  return worded(code, Status::fail, message, fix);
}

// The link fails for certain, but the reason is only the likeliest.
Finding likely_fault(Code code, const char* message, const char* fix) {
  Finding finding = proven_fault(code, message, fix);
  finding.confidence = Confidence::suspected;
  return finding;
}

}  // namespace

Finding finding_for(Cause cause) {
  using enum Code;
  switch (cause) {
    case Cause::wrong_bytes:
      return proven_fault(
          data_corrupt, "Every call succeeded, and the bytes that arrived differ from those sent.",
          "# Keep jobs off the hosts named: their results cannot be trusted.\n"
          "# Run gdr-doctor --all-pairs on each. If that passes, suspect the NIC or a switch on the way.");
    case Cause::no_ip_address:
      return proven_fault(roce_gid_missing,
                          "The NIC's interface has no IP address, so it has only a link-local GID, which cannot talk "
                          "to the addresses of the other hosts.",
                          "# On the hosts named, give the NIC's interface its address on this rail, in the site's "
                          "network configuration.\n# These show the interface and its addresses:\n"
                          "#   rdma link\n#   ip -brief address");
    case Cause::gid_unusable:
      return proven_fault(
          roce_gid_missing, "The GID that jobs would use is empty, or its interface is gone.",
          "# Unset NCCL_IB_GID_INDEX: the right index differs from host to host, and NCCL 2.21 and "
          "later find it.\n# If it is not set, check that the NIC's interface is up and has its address.");
    case Cause::other_medium:
      return proven_fault(peer_unreachable,
                          "The two ends of the rail are of different kinds, such as InfiniBand and Ethernet.",
                          "# Check that the hosts have their NICs in the same slots and modes, or name the NICs that "
                          "belong together with --nic.");
    case Cause::other_family:
      return proven_fault(peer_unreachable,
                          "The two ends use GIDs of different address families, and IPv4 cannot talk to IPv6.",
                          "# Give the NIC's interface an address of the family that the other hosts use.\n"
                          "# Check that NCCL_IB_ADDR_FAMILY, NCCL_IB_ADDR_RANGE and NCCL_IB_GID_INDEX are the same on "
                          "all hosts.");
    case Cause::other_roce_version:
      return proven_fault(peer_unreachable, "One end uses a RoCE v1 GID and the other a RoCE v2 GID.",
                          "# Unset NCCL_IB_GID_INDEX, since one index can mean different GIDs on different hosts.\n"
                          "# Check that NCCL_IB_ROCE_VERSION_NUM is the same on all hosts.");
    case Cause::other_partition:
      return proven_fault(peer_unreachable, "The two ends are in different InfiniBand partitions.",
                          "# Have the subnet manager put the port into the job's partition, at the same index as on "
                          "the other hosts.\n# NCCL_IB_PKEY chooses that index, and is 0 unless set.");
    case Cause::limited_members:
      return proven_fault(peer_unreachable,
                          "Both ends are limited members of their InfiniBand partition, and those cannot talk to "
                          "each other.",
                          "# Set NCCL_IB_PKEY to the index of a partition in which the ports are full members, or "
                          "have the subnet manager make them full members of this one.");
    case Cause::other_fabric:
      return likely_fault(peer_unreachable,
                          "The two ends have different subnet managers, so they are on separate "
                          "InfiniBand fabrics.",
                          "# Check that the port's cable leads to this rail's switch, and not to another network.");
    case Cause::large_messages_lost:
      return likely_fault(roce_mtu_mismatch,
                          "Small messages pass and large ones do not, so a switch port on the way has a smaller MTU "
                          "than the NICs.",
                          "# Raise the MTU of the switch port that the NIC is cabled to, up to that of the hosts.\n"
                          "# RoCE at its full packet size needs at least 4200 on every port on the way.\n"
                          "# If many hosts are named, check the links between the switches.");
    case Cause::gpu_memory_fails:
      return proven_fault(transfer_failed,
                          "Host memory crosses the link and GPU memory does not, so the fault lies between a GPU and "
                          "its NIC.",
                          "# Run gdr-doctor -v on the hosts named, and fix what it says of ACS and the IOMMU.");
    case Cause::fails_under_load:
      return likely_fault(transfer_failed, "Single messages pass, and a stream of them fails: packets are being lost.",
                          "# On RoCE, check that NCCL_IB_TC names the traffic class that the switches keep lossless.\n"
                          "# Run gdr-doctor on the hosts named, which reports a port whose error counters are high.");
    case Cause::security_group:
      return likely_fault(peer_unreachable,
                          "The EFA of the other host does not answer. The security group is the likeliest reason.",
                          "# The instances' security group must allow all traffic from itself and to itself.\n"
                          "# The instances must also be in one availability zone.");
    case Cause::no_route:
      return proven_fault(peer_unreachable, "There is no route from the NIC to the address of the other end.",
                          "# Give the NIC's interface an address in this rail's subnet, or a route to that subnet.");
    case Cause::no_gateway:
      return likely_fault(peer_unreachable,
                          "The two ends are in different subnets, and no gateway answers ARP for the way between them.",
                          "# Check the NIC's address and prefix length against the other hosts.\n"
                          "# On a routed fabric, check that its interface has a route to the other hosts' subnets.");
    case Cause::no_arp_answer:
      return likely_fault(peer_unreachable, "The link is up, but there is no ARP answer from the other end.",
                          "# Check that the NIC's cable leads to this rail's switch, and that the switch port is "
                          "enabled and in the rail's VLAN.");
    case Cause::version_1_routed:
      return likely_fault(peer_unreachable,
                          "The two ends are in different subnets and use RoCE v1, which cannot cross a router.",
                          "# Unset NCCL_IB_GID_INDEX and NCCL_IB_ROCE_VERSION_NUM, so that NCCL chooses RoCE v2.");
    case Cause::arp_flux:
      return likely_fault(peer_unreachable,
                          "The other end does not answer. A host has several interfaces in this subnet and each "
                          "answers ARP for all, so packets may go to the wrong one.",
                          "# Give each rail a subnet of its own.\n# Or, on all hosts, set the sysctls arp_ignore=1 "
                          "and arp_announce=2 for these interfaces, with a source routing rule for each address.");
    case Cause::no_answer:
      return likely_fault(peer_unreachable, "The NIC at the other end does not answer, though both ports are active.",
                          "# Check that the NIC's cable leads to this rail's switch, and that the switches pass RDMA "
                          "traffic between these ports.\n# On Ethernet, that traffic goes to UDP port 4791.");
    case Cause::transfer_error:
      return proven_fault(transfer_failed, "A transfer of host memory between the hosts ended with an error.",
                          "# Run gdr-doctor -v on the hosts named, and give the completion status below to "
                          "gdr-doctor explain.");
    case Cause::rails_not_joined:
      return likely_fault(
          peer_unreachable, "One rail does not reach another. Many healthy fabrics are built that way.",
          "# If the rails are meant to be separate, set NCCL_CROSS_NIC=0 for jobs, and leave out "
          "--cross-rail.\n# Otherwise check the routes between the rails, on the hosts and the switches.");
    case Cause::driver_hung:
      return worded(probe_timeout, Status::unknown, "A call into a driver did not return, so links were not tested.",
                    "# Run gdr-doctor on the hosts named.");
    case Cause::driver_crashed:
      return worded(probe_crashed, Status::unknown, "A call into a driver crashed, so links were not tested.",
                    "# Run gdr-doctor on the hosts named.");
    case Cause::end_not_set_up:
      return worded(not_observed, Status::unknown, "A call failed on one end, so its links were not tested.",
                    "# Run gdr-doctor on the hosts named, as the same user.");
    case Cause::same_host: break;
  }
  return worded(not_observed, Status::info,
                "Both ends are NICs of one host. By default Linux does not let those reach each other over IPv4, so "
                "this is no fault.",
                "# Start gdr-doctor fabric once on each of two different hosts.");
}

}  // namespace gdr::fabric
