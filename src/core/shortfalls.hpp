#pragma once

#include "gdr/finding.hpp"

namespace gdr {

// The check under which a node's differences from a good one are reported.
constexpr const char* like_check = "site.like";

// Adds what the comparison with a good node found. Where the node's own finding says the same, that one fails instead,
// since it has the better words and the fix.
void add_shortfalls(std::vector<Finding>& findings, const std::vector<Finding>& shortfalls);

}  // namespace gdr
