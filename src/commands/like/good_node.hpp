#pragma once

#include "commands/fleet/saved_report.hpp"

// --like: the report of a good node serves as the site's policy.
namespace gdr {

// Throws a Refusal unless the file is a report or a capture of a node that passed.
SavedJson read_good_report(const std::string& path);

// The options that follow from it, which the site's own overrule. One of them holds the report itself.
PolicyOptions options_like(const SavedJson& good, const PolicyOptions& own);

// The text of a good node's report, with only what is compared and names nobody.
std::string anonymous_good_report(const std::string& text);

struct Snapshot;
// The ruling on a saved report, with its shortfalls.
Ruling judge_like_good_node(const Snapshot& good, const SavedJson& report);

// As diagnose(), and with the shortfalls where the policy has a good node.
Report diagnose_like_good_node(const Recording& recording, const Policy& policy);

}  // namespace gdr
