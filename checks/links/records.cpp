#include "checks/links/records.hpp"

namespace gdr::fabric {

bool Records::add(const HostRecord& host) {
  if (host.rank >= hosts_.size()) return false;
  std::optional<HostRecord>& kept = hosts_[host.rank];
  const bool is_news = !kept || (host.finished && !kept->finished);
  if (is_news) kept = host;
  return is_news;
}

bool Records::add(const Finish& finish) {
  if (finish.rank >= hosts_.size()) return false;
  std::optional<HostRecord>& host = hosts_[finish.rank];
  if (!host || host->finished) return false;
  host->finished = true;
  host->came_late = finish.came_late;
  return true;
}

bool Records::add(const LinkRecord& link) {
  const bool fits = std::max(link.from.rank, link.to.rank) < hosts_.size() && link.serial < most::links_of_a_host;
  const bool is_news = fits && link_keys_.emplace(link.from.rank, link.serial).second;
  if (is_news) links_.push_back(link);
  return is_news;
}

bool Records::add(const Absence& absence) {
  if (absence.rank >= hosts_.size()) return false;
  const auto kept = absences_.find(absence.rank);
  const bool is_news = kept == absences_.end() || kept->second.reason < absence.reason;
  if (is_news) absences_[absence.rank] = absence;
  return is_news;
}

void Records::sort_links() {
  const auto place = [](const LinkRecord& link) {
    return std::tuple(link.from.rank, link.to.rank, link.from.rail, link.to.rail, link.round);
  };
  std::ranges::sort(links_, {}, place);
}

}  // namespace gdr::fabric
