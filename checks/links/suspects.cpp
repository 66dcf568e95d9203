#include "checks/links/suspects.hpp"

namespace gdr::fabric {
namespace {

// The bad links of which neither end is a suspect.
std::vector<TestedLink> unexplained_links(const std::vector<BadLink>& bad, const EndSet& suspects) {
  std::vector<TestedLink> links;
  for (const BadLink& one : bad) {
    const auto is_suspect = [&](LinkSide side) { return suspects.contains(one.link.end_number(side)); };
    if (std::ranges::none_of(both_sides, is_suspect)) links.push_back(one.link);
  }
  return links;
}

void suspect_ends_that_never_passed(const std::vector<TestedLink>& links, const EndSet& good, EndSet& suspects) {
  for (const TestedLink& link : links) {
    for (const LinkSide side : both_sides) {
      const std::size_t end = link.end_number(side);
      if (!good.contains(end) && good.contains(link.end_number(opposite(side)))) suspects.insert(end);
    }
  }
}

// An end that failed with several partners is suspected before one that failed only with it. Where both failed with
// several and neither ever passed, the whole rail is bad, and their counts differ only by the schedule.
void suspect_ends_that_failed_more(const std::vector<TestedLink>& links, const EndSet& good, EndSet& suspects) {
  std::map<std::size_t, std::set<std::size_t>> failed_with;
  for (const TestedLink& link : links) {
    for (const LinkSide side : both_sides) failed_with[link.end_number(side)].insert(link.end_number(opposite(side)));
  }
  for (const auto& [end, partners] : failed_with) {
    for (const std::size_t partner : partners) {
      if (partners.size() >= failed_with.at(partner).size()) suspects.insert(end);
    }
    if (partners.size() > 1 && !good.contains(end)) suspects.insert(end);
  }
}

}  // namespace

// Each rule suspects an end for some links. That end then explains all its other bad links too.
std::vector<BlamedEnd> blame_ends(const std::vector<BadLink>& bad, const EndSet& good) {
  EndSet suspects;
  for (const auto& [link, diagnosis] : bad) {
    if (diagnosis.at_fault) suspects.insert(link.end_number(*diagnosis.at_fault));
  }
  suspect_ends_that_never_passed(unexplained_links(bad, suspects), good, suspects);
  suspect_ends_that_failed_more(unexplained_links(bad, suspects), good, suspects);
  std::vector<BlamedEnd> blames;
  for (const BadLink& one : bad) {
    for (const LinkSide side : both_sides) {
      if (one.diagnosis.may_blame(side) && suspects.contains(one.link.end_number(side))) blames.push_back({one, side});
    }
  }
  return blames;
}

}  // namespace gdr::fabric
