// A RoCE rail's MTU, against its twins.
#include "base/quoting.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// An MTU that the switch does not carry breaks the port, so the command is not one to paste.
Finding odd_mtu(const Nic& nic, const Port& usual) {
  const Port& port = nic.port();
  const bool affects_rdma = port.rdma_mtu() != usual.rdma_mtu();
  const std::string effect = affects_rdma ? say("Its RDMA packets are of {} bytes and theirs of {}, which slows or "
                                                "stops traffic between nodes.",
                                                *port.rdma_mtu(), *usual.rdma_mtu())
                                          : "RDMA packets are of the same size with both.";
  return {
      .code = Code::roce_mtu_mismatch,
      .status = affects_rdma ? Status::warn : Status::info,
      .subjects = {nic.name},
      .message =
          say("The port's MTU is {}, and that of the other NICs of its kind is {}. {}", *port.mtu, *usual.mtu, effect),
      .evidence = {{say("/sys/class/net/{}/mtu", port.interface), std::to_string(*port.mtu)}},
      .fix = {{"# Set the same MTU in the node's network configuration. A port goes silent if its switch allows less,",
               "# so check the switch first. To change it at once:",
               held_back(say("sudo ip link set {} mtu {}", shell_word(port.interface), *usual.mtu))}},
      .headline = say("{} has MTU {}, not {}", nic.name, *port.mtu, *usual.mtu)};
}

void check_nic_mtu(const Facts& facts, CheckResult& out) {
  const auto mtu_of = [](const Nic* nic) { return nic->port().mtu.value_or(0); };
  out.skipped = "no RoCE port has another of its kind to compare with";
  for (const Nics& twins : comparable_rails(facts.plan)) {
    const Nics known = filter(twins, [&](const Nic* nic) { return mtu_of(nic) > 0; });
    if (known.size() < 2) continue;
    out.skipped.clear();
    const int usual_mtu = most_common(collect(known, mtu_of));
    const Port& usual = (*std::ranges::find(known, usual_mtu, mtu_of))->port();
    for (const Nic* nic : known) {
      if (is_working_rail(facts.plan, *nic) && mtu_of(nic) != usual_mtu) out.add(odd_mtu(*nic, usual));
    }
  }
}

}  // namespace

extern const Check nic_mtu{
    .id = "nic.mtu",
    .area = "nics",
    .title = "RoCE ports have the same MTU",
    .needs = {"nic.access"},
    .codes = {Code::roce_mtu_mismatch},
    .run = check_nic_mtu,
};

}  // namespace gdr::checks
