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
  const BadLink& bad;
  LinkSide side = LinkSide::from;
};

// The least set of ends that explains the bad links, each with every bad link that it is blamed for. Both ends of a
// link are blamed where nothing tells them apart. `good` are the ends of the links that are sound in that respect.
std::vector<BlamedEnd> blame_ends(const std::vector<BadLink>& bad, const EndSet& good);

// Ends that working links join, directly or through others, form a group. Where links fail between two groups of
// several ends each, no single end is at fault: the fabric is split. This takes such links out of `failed`, and adds a
// finding about the ends of the smaller groups, or of both where they are of one size.
void report_split(RunFacts& facts, std::vector<BadLink>& failed);

}  // namespace gdr::fabric
