#include "base/catalogue/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> fabric_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {peer_unreachable, "peer-unreachable", "fail", "the NIC of another host does not answer",
       "Another host's NIC does not answer: routing, ARP, a partition, a security group, or its link.",
       "gdr-doctor fabric, started on both hosts, names the faulty end.",
       "# Run gdr-doctor fabric on the hosts of the job."},
  });
  return entries;
}

}  // namespace gdr
