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
  std::ranges::sort(rates);
  const std::int64_t median = rates[rates.size() / 2].megabits;
  page.line(say("{:<14}{:>9.1f}{:>9}{:>9}{:>9}  {}", name, gigabits(median), gigabytes_text(median),
                gigabytes_text(rates.back().megabits), gigabytes_text(rates.front().megabits),
                run.names[rates.front().rank]));
}

void write_rate_table(Page& page, const RunFacts& facts) {
  const Run& run = facts.run;
  std::map<std::string, std::vector<HostRate>, decltype(&natural_less)> by_nic(natural_less);
  std::vector<HostRate> totals;
  for (const HostLoad& load : facts.loads) {
    totals.push_back({load.megabits, load.rank});
    for (const auto& [rail, megabits] : load.rails)
      by_nic[run.records.hosts()[load.rank]->rails[rail].nic].push_back({megabits, load.rank});
  }
  page.line(say("{:<14}{:>9}{:>9}{:>9}{:>9}", "Sent", "Gb/s", "GB/s", "fastest", "slowest"), Tone::strong);
  for (const auto& [nic, rates] : by_nic) write_rate_row(page, run, nic, rates);
  write_rate_row(page, run, "all rails", totals);
  page.paragraph("",
                 say("The median host, with all rails loaded at once for {:g} s. Set the GB/s of all rails beside the "
                     "busbw of nccl-tests.",
                     run.wishes.load_seconds),
                 Tone::faint);
}

void write_counters(Page& page, const RunFacts& facts) {
  std::map<std::string, std::map<Subject, std::int64_t>> rises;  // by counter and end
  for (const JudgedLink& judged : facts.links) {
    const TestedLink link = facts.link(judged);
    for (const LinkSide side : both_sides) {
      for (const auto& [name, rise] : link.record().end(side).rises) {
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
    page.item("  ", say("{}: by {} on {} {}{}", name, rise, end.host, end.device, others));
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
