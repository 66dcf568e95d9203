// The timed transfers: against host memory on the same NIC, against the rail's twins, and against --expect-bandwidth.
#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/nic/weights.hpp"
#include "checks/plan/plan.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

constexpr double well_under_twins = 0.6;

struct TimedPair {
  const Pair* pair = nullptr;
  Bandwidth rates;

  double gpu_rate() const { return gigabits(std::min(rates.to_gpu, rates.from_gpu)); }
  double host_rate() const { return gigabits(rates.host); }
};

Finding low_bandwidth(const TimedPair& timing, Status status, const std::string& message) {
  const Pair& pair = *timing.pair;
  return {.code = Code::bandwidth_low,
          .status = status,
          .subjects = {pair.gpu->pci, pair.nic->name},
          .message = message,
          .evidence = {{say("{} x {}", pair.gpu->pci, pair.nic->name),
                        say("{:.4g} Gb/s to the GPU, {:.4g} from it, {:.4g} host", gigabits(timing.rates.to_gpu),
                            gigabits(timing.rates.from_gpu), timing.host_rate())}},
          .headline = say("{} moves only {:.4g} Gb/s", pair.nic->name, timing.gpu_rate())};
}

// Of an even number, the greater of the middle two.
double median_rate(std::vector<double> rates) {
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

// Host memory must be slow too: where only GPU memory is, the path is at fault and not the rail.
void report_slower_twins(const std::vector<TimedPair>& timings, CheckResult& out) {
  if (timings.size() < 2) return;
  const double usual_gpu = median_rate(collect(timings, [](const TimedPair& timing) { return timing.gpu_rate(); }));
  const double usual_host = median_rate(collect(timings, [](const TimedPair& timing) { return timing.host_rate(); }));
  for (const TimedPair& timing : timings) {
    if (timing.gpu_rate() >= well_under_twins * usual_gpu || timing.host_rate() >= well_under_twins * usual_host)
      continue;
    Finding finding = low_bandwidth(
        timing, Status::warn,
        say("The NIC moves data much more slowly than the others of its kind, which reach {:.4g} Gb/s.", usual_gpu));
    finding.fix.steps = {
        "# Reseat the card, or update its firmware, if its PCIe link or its version differs from the other NICs':",
        "gdr-doctor -v"};
    out.add(finding);
  }
}

Finding rail_moves_nothing(const Nic& nic, double expected) {
  return {.code = Code::bandwidth_low,
          .status = Status::fail,
          .subjects = {nic.name},
          .message = say("The rail cannot move anything to another host, and {:g} Gb/s is expected.", expected),
          .evidence = {{"port of " + nic.name, nic.down() ? "down" : "without an address"}},
          .fix = {find_inactive_nic_steps()},
          .headline = say("{} moves nothing", nic.name)};
}

// A rail without a link is in no pair, so it has no rate that could fall short.
void report_untimed_rails(const Facts& facts, double expected, CheckResult& out) {
  for (const Nic* nic : ignored_dead_rails(facts)) out.add(rail_moves_nothing(*nic, expected));
  for (const Nic* nic : facts.plan.rails) {
    const bool lacks_address = nic->port().lacks_gid() && !nic->port().switchdev;
    if (lacks_address && !facts.plan.is_withheld(*nic)) out.add(rail_moves_nothing(*nic, expected));
  }
}

Finding not_timed(const Pair& pair) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .subjects = {pair.gpu->pci, pair.nic->name},
          .message = "The transfer could not be timed, so --expect-bandwidth could not be checked.",
          .evidence = {{say("{} x {}", pair.gpu->pci, pair.nic->name), "no rate"}}};
}

void check_proof_bandwidth(const Facts& facts, CheckResult& out) {
  const std::optional<double> expected = facts.policy.expect_bandwidth;
  if (expected) report_untimed_rails(facts, *expected, out);
  std::size_t timed = 0;
  std::map<const Nic*, TimedPair> best_by_nic;  // of the pairs that raised no finding of their own
  for (const PairState& pair : facts.pairs) {
    const auto& rates = facts.trial(pair).bandwidth;
    if (!rates) {
      if (expected && pair.is_default && pair.works()) out.add(not_timed(pair));
      continue;
    }
    ++timed;
    const TimedPair timing{&pair, *rates};
    if (pair.is_default && timing.gpu_rate() < expected) {
      out.add(low_bandwidth(timing, Status::fail, say("GPU memory moves at under the expected {:g} Gb/s.", *expected)));
    } else if (rates->low()) {
      out.add(low_bandwidth(timing, Status::warn,
                            "GPU memory moves at under half the rate of host memory on the same NIC."));
    } else if (const double allowed = path_rate(facts.node, *pair.nic); timing.gpu_rate() < far_under_path * allowed) {
      out.add(low_bandwidth(
          timing, Status::warn,
          say("GPU memory moves at under a tenth of the {:g} Gb/s that the port and its PCIe link allow.", allowed)));
    } else if (timing.gpu_rate() > best_by_nic[pair.nic].gpu_rate()) {
      best_by_nic[pair.nic] = timing;
    }
  }
  for (const Nics& twins : comparable_rails(facts.plan)) {
    const auto timings = collect(twins, [&](const Nic* nic) { return best_by_nic[nic]; });
    report_slower_twins(filter(timings, [](const TimedPair& timing) { return timing.pair != nullptr; }), out);
  }
  if (timed > 0) {
    out.summary = counted(timed, "pair") + " timed";
  } else {
    out.skipped = facts.policy.bandwidth ? "no pair could be timed" : "not asked for (--bandwidth)";
  }
}

}  // namespace

extern const Check proof_bandwidth{
    .id = "proof.bandwidth",
    .area = "transfer",
    .title = "GPU memory moves as fast as it should",
    .needs = {"nic.support"},
    .codes = {Code::bandwidth_low, Code::not_observed},
    .run = check_proof_bandwidth,
};

}  // namespace gdr::checks
