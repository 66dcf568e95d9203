#include "base/hosts.hpp"
#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "checks/links/checks.hpp"

namespace gdr::fabric {
namespace {

// The line may pass through a shell, and a NIC's name comes from another host.
bool fits_summary(const std::string& line) {
  constexpr std::size_t longest = 80;
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && !contains("'\"`$\\|&<>", {&c, 1}); };
  return line.size() <= longest && std::ranges::all_of(line, is_plain);
}

std::string lead_with(const Judgement& judgement, const PlacedFinding& placed) {
  const Finding& finding = placed.finding;
  const bool missing = !judgement.missing.empty() && placed.places[0] == Place{judgement.missing[0].rank};
  const std::string_view code = name_of(finding.code);
  const std::string places = join(folded_places(judgement.run, placed.places), ", ");
  std::set<Rank> hosts;
  for (const Place& place : placed.places) hosts.insert(place.rank);
  const char* lead = missing ? "missing " : "";
  const std::string named = say("{}: {}{}", code, lead, places);
  const bool plain_names = !contains(places, ";") && !contains(places, "(");
  return plain_names && fits_summary(named) ? named : say("{}: {}{}", code, lead, counted(hosts.size(), "host"));
}

}  // namespace

Strings folded_places(const Run& run, const std::vector<Place>& places) {
  std::map<Strings, Strings> nics_by_hosts;
  std::map<std::string, Strings, decltype(&natural_less)> hosts_by_nic(natural_less);
  for (const Place& place : places) hosts_by_nic[place.nic].push_back(run.names[place.rank]);
  for (const auto& [nic, hosts] : hosts_by_nic) nics_by_hosts[hosts].push_back(nic);
  return collect(nics_by_hosts, [](const auto& group) {
    return std::string(trim(say("{} {}", fold_hosts(group.first), trim(join(group.second, " ")))));
  });
}

std::string summarise(const Judgement& judgement, const Policy& policy) {
  if (judgement.root_index) return lead_with(judgement, judgement.findings[*judgement.root_index]);
  const auto is_warning = [](const PlacedFinding& placed) { return placed.finding.status == Status::warn; };
  const auto warning = std::ranges::find_if(judgement.findings, is_warning);
  const bool warns = warning != judgement.findings.end();
  if (warns && policy.fail_on == FailOn::warn) return lead_with(judgement, *warning);
  const Run& run = judgement.run;
  const std::string links = counted(working_links(judgement).size(), "link");
  const std::string line =
      say("{}: {} memory crossed {} of {}", name_of(judgement.verdict), run.wishes.gpu_memory ? "GPU" : "host", links,
          run.whole ? counted(run.names.size(), "host") : "this host");
  const std::string with_warning = warns ? say("{}; warn {}", line, name_of(warning->finding.code)) : line;
  return fits_summary(with_warning) ? with_warning : line;
}

}  // namespace gdr::fabric
