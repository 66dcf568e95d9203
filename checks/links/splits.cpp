#include "checks/links/suspects.hpp"

#include <numeric>

#include "base/hosts.hpp"

namespace gdr::fabric {
namespace {

// A disjoint-set forest over the end numbers. A group has the number of its root.
class EndGroups {
 public:
  explicit EndGroups(const RunFacts& facts)
      : parents_(facts.run.names.size() * most::list_items), sizes_(parents_.size(), 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const TestedLink& link : facts.links) {
      if (!link.works() || link.record().cross_rail) continue;
      const auto [one, other] = of_ends(link);
      if (one == other) continue;
      parents_[other] = static_cast<std::uint32_t>(one);
      sizes_[one] += sizes_[other];
    }
  }

  // It halves the path to the root, so that later look-ups are quicker.
  std::size_t group_of(std::size_t end) {
    while (parents_[end] != end) {
      parents_[end] = parents_[parents_[end]];
      end = parents_[end];
    }
    return end;
  }
  std::pair<std::size_t, std::size_t> of_ends(const TestedLink& link) {
    return {group_of(link.end_number(LinkSide::from)), group_of(link.end_number(LinkSide::to))};
  }
  std::size_t size_of(std::size_t group) const { return sizes_[group]; }

 private:
  std::vector<std::uint32_t> parents_;
  std::vector<std::uint32_t> sizes_;
};

// `is_blamed` has an entry for each group that the split parts from another.
Finding split_finding(const RunFacts& facts, EndGroups& forest, const std::map<std::size_t, bool>& is_blamed) {
  Finding finding{.code = Code::fabric_split,
                  .status = Status::fail,
                  .message = "The hosts fall into groups that reach only each other."};
  std::map<std::size_t, Subjects> groups;
  for (const HostRecord* host : facts.known_hosts()) {
    for (std::size_t rail = 0; rail < host->rails.size(); ++rail) {
      const std::size_t group = forest.group_of(end_number(host->rank, rail));
      if (is_blamed.contains(group)) groups[group].push_back(facts.subject(host->rank, host->rails[rail].nic));
    }
  }
  // The same hosts usually form a group on several rails. The smallest group comes first.
  std::map<std::pair<std::size_t, Strings>, Strings> nics_by_hosts;
  for (const auto& [group, ends] : groups) {
    if (is_blamed.at(group)) append<Subject>(finding.subjects, ends);
    Strings& nics = nics_by_hosts[{ends.size(), collect(ends, [](const Subject& end) { return end.host; })}];
    for (const Subject& end : ends) add_once(nics, end.device);
  }
  constexpr std::size_t most_groups = 32;
  for (const auto& [hosts, nics] : nics_by_hosts) {
    if (finding.evidence.size() == most_groups) break;
    finding.evidence.push_back(
        {say("a group of {}", hosts.first), say("{} on {}", fold_hosts(hosts.second), join(nics, " "))});
  }
  return finding;
}

}  // namespace

void report_split(RunFacts& facts, std::vector<BadLink>& failed) {
  const auto may_be_split = [](const BadLink& bad) { return may_part_groups(bad.diagnosis.cause); };
  if (std::ranges::none_of(failed, may_be_split)) return;
  EndGroups forest(facts);
  std::map<std::size_t, bool> is_blamed;
  std::vector<BadLink> explained;
  std::erase_if(failed, [&](const BadLink& bad) {
    const auto [one, other] = forest.of_ends(bad.link);
    if (!may_be_split(bad) || one == other || std::min(forest.size_of(one), forest.size_of(other)) < 2) return false;
    is_blamed[one] |= forest.size_of(one) <= forest.size_of(other);
    is_blamed[other] |= forest.size_of(other) <= forest.size_of(one);
    explained.push_back(bad);
    return true;
  });
  if (explained.empty()) return;
  Finding finding = split_finding(facts, forest, is_blamed);
  finding.evidence.push_back({explained[0].link.name(), explained[0].link.failure_text()});
  const Cause reason = std::ranges::min(collect(explained, [](const BadLink& bad) { return bad.diagnosis.cause; }));
  if (reason != Cause::no_answer) finding.message += " Between them: " + finding_for(reason).message;
  facts.add(std::move(finding));
}

}  // namespace gdr::fabric
