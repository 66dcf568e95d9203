#pragma once

#include "commands/fleet/saved_report.hpp"

namespace gdr {

// A job's report as one report for each of its hosts, in the form of a node's. Each has a member `job` with that
// host's `uses_gdr`, its `gpus` that need GDR, and those `without_gdr`. Throws std::invalid_argument.
std::vector<SavedJson> reports_of_hosts(const SavedJson& job);

}  // namespace gdr
