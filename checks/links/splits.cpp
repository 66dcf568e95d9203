#include "checks/links/suspects.hpp"

#include <numeric>

#include "base/hosts.hpp"

namespace gdr::fabric {

SplitFinder::SplitFinder(const RunFacts& facts)
    : facts_(facts), joined_to_(facts.run.names.size() * most::list_items), sizes_(joined_to_.size(), 1) {
  std::iota(joined_to_.begin(), joined_to_.end(), 0);
  for (const TestedLink& link : facts.links) {
    if (!link.works() || link.record().cross_rail) continue;
    const std::size_t one = group_of(link.end_number(LinkSide::from));
    const std::size_t other = group_of(link.end_number(LinkSide::to));
    if (one == other) continue;
    joined_to_[other] = static_cast<std::uint32_t>(one);
    sizes_[one] += sizes_[other];
  }
}

// Each look shortens the way for the next.
std::size_t SplitFinder::group_of(std::size_t end) {
  while (joined_to_[end] != end) {
    joined_to_[end] = joined_to_[joined_to_[end]];
    end = joined_to_[end];
  }
  return end;
}

bool SplitFinder::explains(const TestedLink& link) {
  const std::size_t one = group_of(link.end_number(LinkSide::from));
  const std::size_t other = group_of(link.end_number(LinkSide::to));
  if (one == other || std::min(sizes_[one], sizes_[other]) < 2) return false;
  is_blamed_[one] |= sizes_[one] <= sizes_[other];
  is_blamed_[other] |= sizes_[other] <= sizes_[one];
  if (!example_) example_ = {link.name(), link.failure_text()};
  return true;
}

Finding SplitFinder::finding() {
  Finding finding{.code = Code::fabric_split,
                  .status = Status::fail,
                  .message = "The hosts fall into groups that reach only each other."};
  if (!example_) return finding;
  std::map<std::size_t, Subjects> groups;
  for (const HostRecord* host : facts_.known_hosts()) {
    for (std::size_t rail = 0; rail < host->rails.size(); ++rail) {
      const std::size_t group = group_of(end_number(host->rank, rail));
      if (is_blamed_.contains(group)) groups[group].push_back(facts_.subject(host->rank, host->rails[rail].nic));
    }
  }
  // The same hosts usually form a group on several rails. The smallest group comes first.
  std::map<std::pair<std::size_t, Strings>, Strings> nics_by_hosts;
  for (const auto& [group, ends] : groups) {
    if (is_blamed_.at(group)) append<Subject>(finding.subjects, ends);
    Strings& nics = nics_by_hosts[{ends.size(), collect(ends, [](const Subject& end) { return end.host; })}];
    for (const Subject& end : ends) add_once(nics, end.device);
  }
  constexpr std::size_t most_groups = 32;
  for (const auto& [hosts, nics] : nics_by_hosts) {
    if (finding.evidence.size() == most_groups) break;
    finding.evidence.push_back(
        {say("a group of {}", hosts.first), say("{} on {}", fold_hosts(hosts.second), join(nics, " "))});
  }
  finding.evidence.push_back(*example_);
  return finding;
}

}  // namespace gdr::fabric
