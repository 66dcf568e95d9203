// The InfiniBand partition at index 0, which is the one that jobs use unless they are told otherwise.
#include "base/numbers.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

const std::vector<int>& partition_keys(const Nic* nic) { return nic->port().partition_keys; }

Finding partition_finding(const Nic& nic, const std::string& message) {
  const Strings keys = collect(partition_keys(&nic), [](int key) { return say("{:#06x}", key); });
  return {.code = Code::pkey_not_default,
          .status = Status::warn,
          .subjects = {nic.name},
          .message = message,
          .evidence = {{say("partition keys of {}, from index 0", nic.name), join(keys, " ")}}};
}

bool all_rails_hold(const Plan& plan, std::size_t index, int key) {
  return std::ranges::all_of(plan.all_rails, [&](const Nic* nic) {
    if (partition_keys(nic).empty()) return true;
    return index < partition_keys(nic).size() && partition_keys(nic)[index] == key;
  });
}

Finding limited_at_zero(const Facts& facts, const Nic& nic) {
  const std::vector<int>& keys = partition_keys(&nic);
  const auto full = std::ranges::find_if(keys, is_full_member);
  if (full == keys.end()) {
    Finding finding = partition_finding(
        nic, "The port is a full member of no InfiniBand partition, so it cannot talk to nodes that are set up alike.");
    finding.fix.steps = {"# Ask the fabric's admin to make this port a full member of the jobs' partition."};
    return finding;
  }
  const auto index = full - keys.begin();
  Finding finding = partition_finding(
      nic,
      say("The port's InfiniBand partition is at index {}. Jobs use index 0 unless told otherwise, and hang there.",
          index));
  finding.fix.steps = {"# Ask the fabric's admin to put that partition at index 0 (indx0 in partitions.conf)."};
  // The setting holds for every NIC of a job, and would break one whose table differs.
  if (all_rails_hold(facts.plan, static_cast<std::size_t>(index), *full)) {
    finding.fix.steps.emplace_back("# Until then, tell NCCL which to use:");
    finding.fix.steps.push_back(say("export NCCL_IB_PKEY={}", index));
  }
  if (parse_integer(facts.node.settings.variable("NCCL_IB_PKEY").value_or("")) == index) {
    finding.status = Status::info;
    finding.message =
        say("The port's InfiniBand partition is at index {}, and NCCL_IB_PKEY says so. Other libraries "
            "must be told too.",
            index);
  }
  return finding;
}

Finding in_another_partition(const Nic& nic, int usual) {
  Finding finding = partition_finding(
      nic, say("The port is in InfiniBand partition {:#06x}, and the other NICs of its kind are in {:#06x}.",
               partition_keys(&nic)[0], usual));
  finding.fix.steps = {"# Ask the fabric's admin to put this port into the same partition as the others."};
  return finding;
}

void check_nic_partition(const Facts& facts, CheckResult& out) {
  const auto first_key = [](const Nic* nic) { return partition_keys(nic)[0]; };
  out.skipped = "no port shows an InfiniBand partition";
  for (const Nics& twins : comparable_rails(facts.plan)) {
    const Nics known = filter(twins, [](const Nic* nic) { return !partition_keys(nic).empty(); });
    if (known.empty()) continue;
    out.skipped.clear();
    // A site may give each rail a partition of its own, so only a majority sets the norm.
    const int usual = most_common(collect(known, first_key));
    const bool usual_is_norm = 2 * std::ranges::count(known, usual, first_key) > std::ssize(known);
    for (const Nic* nic : known) {
      if (!is_working_rail(facts.plan, *nic)) continue;
      if (!is_full_member(first_key(nic))) {
        out.add(limited_at_zero(facts, *nic));
      } else if (usual_is_norm && is_full_member(usual) && first_key(nic) != usual) {
        out.add(in_another_partition(*nic, usual));
      }
    }
  }
}

}  // namespace

extern const Check nic_partition{
    .id = "nic.partition",
    .area = "nics",
    .title = "InfiniBand ports are in the jobs' partition",
    .needs = {"nic.access"},
    .codes = {Code::pkey_not_default},
    .run = check_nic_partition,
};

}  // namespace gdr::checks
