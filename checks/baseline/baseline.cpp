// The comparison with a good node. It works on two reports, so its rules are in src/commands/like.
#include "gdr/check.hpp"
#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> baseline_codes() {
  static constexpr auto entries = std::to_array<CodeEntry>({
      {Code::differs_from_baseline, "differs-from-baseline", "warn", "a version or setting differs from the good node",
       "A version or a setting is not that of the good node whose report --like names. The node may work, but jobs "
       "that span both can behave differently on each.",
       "gdr-doctor diff GOOD.json lists every difference.",
       "# Give this node the good node's version or setting.\n"
       "# If the change is meant for all nodes, save a new report of a good one."},
  });
  return entries;
}

namespace checks {

extern const Check site_like{
    .id = "site.like",
    .area = "like",
    .title = "The node is compared with the good one of --like",
    .codes = {Code::device_count_low, Code::port_down, Code::port_slow, Code::roce_mtu_mismatch, Code::link_degraded,
              Code::bandwidth_low, Code::differs_from_baseline},
};

}  // namespace checks
}  // namespace gdr
