#pragma once

#include "checks/links/causes.hpp"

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
// link are blamed where nothing tells them apart. `good` are the links that are sound in the same respect.
std::vector<BlamedEnd> blame_ends(const std::vector<BadLink>& bad, const std::vector<TestedLink>& good);

}  // namespace gdr::fabric
