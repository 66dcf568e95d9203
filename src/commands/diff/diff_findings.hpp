#pragma once

#include "commands/diff/diff.hpp"
#include "commands/fleet/coverage.hpp"

namespace gdr {

struct FindingDifferences {
  std::vector<Diff::Change> changes;  // without labels
  std::set<std::string> set_aside;    // the codes that differ only because one run looked at more
};

// The route that a finding of this code closes. Such a finding is only a note while the other route works.
std::optional<Route> route_closed_by(std::string_view code);

// `successors` leads from an old device's name or address to that of the new one in its slot.
FindingDifferences compare_findings(const SavedJson& before, const SavedJson& after,
                                    const std::map<std::string, std::string>& successors);

}  // namespace gdr
