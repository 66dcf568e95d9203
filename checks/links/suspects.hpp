#pragma once

#include "checks/links/tested_link.hpp"

namespace gdr::fabric {

// A link that is bad in some respect: it fails, is slow, or joins unlike ends.
struct BadLink {
  Link link;
  std::optional<Side> at_fault;  // where that is known beforehand
};

struct Blame {
  std::size_t bad_link = 0;  // an index
  Side side = Side::from;
};

// The least set of ends that explains the bad links, each with every bad link that it is blamed for. Both ends of a
// link are blamed where nothing tells them apart. `good` are the links that are sound in the same respect.
std::vector<Blame> blame_ends(const std::vector<BadLink>& bad, const std::vector<Link>& good);

}  // namespace gdr::fabric
