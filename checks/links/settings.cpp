// What the hosts of one job must have alike.
#include "base/phrases.hpp"
#include "checks/links/run_facts.hpp"

namespace gdr::fabric {
namespace {

// Values of one setting are compared within one slot: a rail's position, or 0 for all.
class SettingsComparison {
 public:
  // A host or rail without a value is left out.
  void cast(const std::string& name, const std::string& value, const Subject& holder, std::size_t slot = 0) {
    if (!value.empty()) polls_[{name, slot}][value].push_back(holder);
  }

  Finding finding() const {
    Finding finding{.code = Code::job_settings_differ, .status = Status::warn};
    Strings names;
    for (const auto& [oddity, holders] : oddities()) {
      const auto& [name, value, usual] = oddity;
      const std::string others = usual.empty() ? "" : say("; the others have {}", usual);
      if (finding.evidence.size() < most_lines)
        finding.evidence.push_back({name, say("{} on {}{}", value, some_of(folded_subjects(holders)), others)});
      append<Subject>(finding.subjects, holders);
      add_once(names, name);
    }
    finding.message = say("A job's hosts must be alike, and these differ in {}.", some_of(names, 6));
    return finding;
  }

 private:
  static constexpr std::size_t most_lines = 24;

  using Poll = std::map<std::string, Subjects>;  // the holders of each value
  // The name, the odd value and the usual one. Where two values tie, none is usual and all are odd.
  using Oddity = std::array<std::string, 3>;

  std::map<Oddity, Subjects> oddities() const {
    std::map<Oddity, Subjects> found;
    for (const auto& [key, poll] : polls_) {
      const auto holder_count = [](const Poll::value_type& entry) { return entry.second.size(); };
      const auto commonest = std::ranges::max_element(poll, {}, holder_count);
      const std::string usual =
          std::ranges::count(poll, commonest->second.size(), holder_count) == 1 ? commonest->first : "";
      for (const auto& [value, holders] : poll) {
        if (value != usual) append<Subject>(found[{key.first, value, usual}], holders);
      }
    }
    return found;
  }

  std::map<std::pair<std::string, std::size_t>, Poll> polls_;  // by name and slot
};

// The index of a GID may differ from host to host. Its kind may not.
std::string gid_kind(const RailRecord& rail) {
  return rail.medium == Medium::roce ? say("RoCE v{} {}", rail.roce_version, name_of(rail.family)) : "";
}

// This is the usual case, and far quicker to see than by a vote.
bool all_rails_are_alike(const RunFacts& facts) {
  std::set<std::tuple<Medium, std::uint8_t, Family>> kinds;
  for (const HostRecord* host : facts.known_hosts()) {
    for (const RailRecord& rail : host->rails) kinds.insert({rail.medium, rail.roce_version, rail.family});
  }
  return kinds.size() < 2;
}

void cast_hosts(const RunFacts& facts, SettingsComparison& comparison) {
  const bool compares_rails = !all_rails_are_alike(facts);
  for (const HostRecord* host : facts.known_hosts()) {
    for (const auto& [name, value] : host->settings) comparison.cast(name, value, facts.subject(host->rank));
    for (const RailRecord& rail : host->rails) {
      if (!compares_rails || !rail.usable) continue;
      const Subject holder = facts.subject(host->rank, rail.nic);
      comparison.cast("link layer", std::string(name_of(rail.medium)), holder, rail.position);
      comparison.cast("GID", gid_kind(rail), holder, rail.position);
    }
  }
}

// All rails are compared with each other, also those of one host.
void cast_ports(const RunFacts& facts, SettingsComparison& comparison) {
  EndSet counted_ends;
  for (const TestedLink& link : facts.links) {
    for (const LinkSide side : both_sides) {
      const PortView& port = link.port(side);
      const bool shows_none = port.pfc.empty() && port.ecn.empty() && port.trust.empty();
      if (shows_none || counted_ends.contains(link.end_number(side))) continue;
      counted_ends.insert(link.end_number(side));
      comparison.cast("PFC", port.pfc, link.subject(side));
      comparison.cast("ECN", port.ecn, link.subject(side));
      comparison.cast("trust", port.trust, link.subject(side));
    }
  }
}

void check_settings(RunFacts& facts) {
  SettingsComparison comparison;
  cast_hosts(facts, comparison);
  cast_ports(facts, comparison);
  facts.add(comparison.finding());
}

}  // namespace
}  // namespace gdr::fabric

namespace gdr::checks {

extern const Check fabric_settings{
    .id = "fabric.settings",
    .title = "The hosts agree in what a job needs them to",
    .codes = {Code::job_settings_differ},
    .run_between_hosts = fabric::check_settings,
};

}  // namespace gdr::checks
