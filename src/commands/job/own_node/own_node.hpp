#pragma once

#include "commands/command.hpp"
#include "commands/explain/explain.hpp"
#include "commands/job/report.hpp"

// The ways of `job` that judge a job together with the node that it runs on. The node's files are read, and no driver
// is called.
namespace gdr {

// Runs the command line, writes the report, and ends as the command ended.
[[noreturn]] void watch_job(const Options& options);

// Looks at a running process and its children from outside.
SeenJob inspect_job(int pid);

// Where the log is of this host, the node's facts replace the log's guesses at a cause.
SeenJob with_own_node(SeenJob seen, const Explanation& log, const Environment& environment);

}  // namespace gdr
