#pragma once

#include "checks/links/causes.hpp"
#include "checks/links/run_facts.hpp"

namespace gdr::fabric {

// A link that is bad in some respect: it fails, is slow, or joins unlike ends.
struct BadLink {
  TestedLink link;
  Diagnosis diagnosis;  // it may name the end at fault beforehand
};

struct BlamedEnd {
  std::size_t bad_link = 0;  // an index
  LinkSide side = LinkSide::from;
};

// The least set of ends that explains the bad links, each with every bad link that it is blamed for. Both ends of a
// link are blamed where nothing tells them apart. `good` are the ends of the links that are sound in that respect.
std::vector<BlamedEnd> blame_ends(const std::vector<BadLink>& bad, const EndSet& good);

// Ends that working links join, directly or through others, form a group. Where links fail between two groups of
// several ends each, no single end is at fault: the fabric is split.
class SplitFinder {
 public:
  explicit SplitFinder(const RunFacts& facts);

  // Takes a link that got no answer, and returns whether a split explains it.
  bool explains(const TestedLink& link);
  // Its subjects are the ends of the smaller groups, or of both where they are of one size. None without a split.
  Finding finding();

 private:
  std::size_t group_of(std::size_t end);

  const RunFacts& facts_;
  std::vector<std::uint32_t> joined_to_;   // by end number; the first of a group is joined to itself
  std::vector<std::uint32_t> sizes_;       // by the first of each group
  std::map<std::size_t, bool> is_blamed_;  // by group, for those that a split parts
  std::optional<Evidence> example_;
};

}  // namespace gdr::fabric
