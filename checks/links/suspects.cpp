#include "checks/links/suspects.hpp"

namespace gdr::fabric {
namespace {

// Each rule blames an end for some links. That end then explains all its other bad links too.
class Inquiry {
 public:
  Inquiry(const std::vector<BadLink>& bad, const EndSet& good) : bad_(bad), has_good_link_(good) {}

  std::vector<BlamedEnd> run() {
    blame_the_known();
    blame_those_that_never_passed();
    blame_those_that_failed_more();
    std::vector<BlamedEnd> blames;
    for (std::size_t index = 0; index < bad_.size(); ++index) {
      const auto& [link, diagnosis] = bad_[index];
      for (const LinkSide side : both_sides) {
        if (diagnosis.at_fault.value_or(side) == side && suspects_.contains(link.end_number(side)))
          blames.push_back({index, side});
      }
    }
    return blames;
  }

 private:
  bool passed(const TestedLink& link, LinkSide side) const { return has_good_link_.contains(link.end_number(side)); }

  std::vector<TestedLink> unexplained() const {
    std::vector<TestedLink> links;
    for (const BadLink& bad : bad_) {
      const auto is_suspect = [&](LinkSide side) { return suspects_.contains(bad.link.end_number(side)); };
      if (std::ranges::none_of(both_sides, is_suspect)) links.push_back(bad.link);
    }
    return links;
  }

  void blame_the_known() {
    for (const auto& [link, diagnosis] : bad_) {
      if (diagnosis.at_fault) suspects_.insert(link.end_number(*diagnosis.at_fault));
    }
  }

  void blame_those_that_never_passed() {
    for (const TestedLink& link : unexplained()) {
      for (const LinkSide side : both_sides) {
        if (!passed(link, side) && passed(link, opposite(side))) suspects_.insert(link.end_number(side));
      }
    }
  }

  // An end that failed with several partners stands out against one that failed only with it. Where both failed with
  // several and neither ever passed, the whole rail is bad, and their counts differ only by the schedule.
  void blame_those_that_failed_more() {
    const std::vector<TestedLink> links = unexplained();
    std::map<std::size_t, std::set<std::size_t>> failed_with;
    for (const TestedLink& link : links) {
      for (const LinkSide side : both_sides) failed_with[link.end_number(side)].insert(link.end_number(opposite(side)));
    }
    for (const TestedLink& link : links) {
      for (const LinkSide side : both_sides) {
        const std::size_t own = failed_with[link.end_number(side)].size();
        const std::size_t others = failed_with[link.end_number(opposite(side))].size();
        if (own >= others || (own > 1 && !passed(link, side))) suspects_.insert(link.end_number(side));
      }
    }
  }

  const std::vector<BadLink>& bad_;
  const EndSet& has_good_link_;
  EndSet suspects_;
};

}  // namespace

std::vector<BlamedEnd> blame_ends(const std::vector<BadLink>& bad, const EndSet& good) {
  if (bad.empty()) return {};
  return Inquiry(bad, good).run();
}

}  // namespace gdr::fabric
