#pragma once

#include "commands/job/report.hpp"
#include "gdr/node.hpp"

namespace gdr {

// Judges each process that was watched or seen from outside, together with the node's facts.
SeenJob judge_on_node(const ObservedJob& job, const Node& node, const std::string& host);

}  // namespace gdr
