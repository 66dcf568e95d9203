#pragma once

#include "commands/explain/explain.hpp"
#include "commands/job/report.hpp"
#include "gdr/node.hpp"

namespace gdr {

// The log's name for this host, if a failure in the log is about it. Else empty.
std::string failing_host_named(const SeenJob& seen, const std::string& own_name);

// Replaces each guess at the cause on that host by what the node's facts show. This process is not the job, so its own
// limits and variables are never the cause.
void weigh_against_node(SeenJob& seen, const Explanation& log, const std::string& host, Node node);

}  // namespace gdr
