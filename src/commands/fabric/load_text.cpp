#include "commands/fabric/fabric.hpp"

#include "base/numbers.hpp"

namespace gdr::fabric {
namespace {

struct HostRate {
  std::int64_t megabits = 0;
  Rank rank = 0;

  auto operator<=>(const HostRate&) const = default;
};

std::string gigabytes_text(std::int64_t megabits) { return say("{:.2f}", gigabits(megabits) / 8); }

void write_rate_row(Page& page, const Run& run, std::string_view name, std::vector<HostRate> rates) {
  const auto median = rates.begin() + std::ssize(rates) / 2;
  std::ranges::nth_element(rates, median);
  const auto [slowest, fastest] = std::ranges::minmax(rates);
  page.line(say("{:<14}{:>9.1f}{:>9}{:>9}{:>9}  {}", name, gigabits(median->megabits), gigabytes_text(median->megabits),
                gigabytes_text(fastest.megabits), gigabytes_text(slowest.megabits), run.names[slowest.rank]));
}

void write_rate_table(Page& page, const RunFacts& facts) {
  const Run& run = facts.run;
  std::map<std::string, std::vector<HostRate>> by_nic;
  std::vector<HostRate> totals;
  for (const HostLoad& load : facts.loads) {
    totals.push_back({load.megabits, load.rank});
    for (const auto& [rail, megabits] : load.rails)
      by_nic[run.records.hosts()[load.rank]->rails[rail].nic].push_back({megabits, load.rank});
  }
  page.line(say("{:<14}{:>9}{:>9}{:>9}{:>9}", "Sent", "Gb/s", "GB/s", "fastest", "slowest"), Tone::strong);
  Strings nics = collect(by_nic, [](const auto& entry) { return entry.first; });
  std::ranges::sort(nics, natural_less);
  for (const std::string& nic : nics) write_rate_row(page, run, nic, by_nic[nic]);
  write_rate_row(page, run, "all rails", totals);
  page.paragraph("",
                 say("The median host, with all rails loaded at once for {:g} s. Set the GB/s of all rails beside the "
                     "busbw of nccl-tests.",
                     run.wishes.load_seconds),
                 Tone::faint);
}

void write_counters(Page& page, const RunFacts& facts) {
  std::map<std::string, std::map<Subject, std::int64_t>> rises;  // by counter and end
  for (const TestedLink& link : facts.links) {
    for (const LinkSide side : both_sides) {
      for (const auto& [name, rise] : link.end(side).rises) {
        std::int64_t& most = rises[name][link.subject(side)];
        most = std::max(most, rise);
      }
    }
  }
  if (rises.empty()) return;
  page.gap();
  page.line("Counters that rose", Tone::strong);
  for (const auto& [name, by_end] : rises) {
    const auto& [end, rise] = *std::ranges::max_element(by_end, {}, [](const auto& entry) { return entry.second; });
    const std::string others = by_end.size() > 1 ? say(", and no more on {} others", by_end.size() - 1) : "";
    page.item("  ", say("{}: by {} on {}{}", name, rise, end_name(end), others));
  }
}

}  // namespace

void write_load(Page& page, const RunFacts& facts, const Style& style) {
  if (!facts.loads.empty()) {
    page.gap();
    write_rate_table(page, facts);
  }
  for (const HostLoad& load : facts.loads) {
    if (style.verbose) page.line(say("{} sent {} GB/s", facts.run.names[load.rank], gigabytes_text(load.megabits)));
  }
  write_counters(page, facts);
}

}  // namespace gdr::fabric
