#pragma once

#include "checks/job/causes.hpp"
#include "commands/command.hpp"
#include "commands/explain/explain.hpp"
#include "commands/job/report.hpp"
#include "gdr/node.hpp"

// The ways of `job` that judge a job together with the node that it runs on. The node's files are read, and no driver
// is called.
namespace gdr {

// Runs the command line, writes the report, and ends as the command ended.
[[noreturn]] void watch_job(const Options& options);

// Looks at a running process and its children from outside.
SeenJob inspect_job(int pid);

// Where the log is of this host, the node's facts replace the log's guesses at a cause.
SeenJob with_own_node(SeenJob seen, const Explanation& log, const Environment& environment);

// With a root folder, it reads the files under that.
Node read_own_node(const JudgedProcess& process, const std::string& root = "");

// These do not touch the machine.

// Judges each process that was watched or seen from outside, together with the node's facts.
SeenJob judge_on_node(const ObservedJob& job, const Node& node, const std::string& host);

struct GpuAnswer {
  std::string pci;  // empty where the calls do not show which GPU it is
  JobAnswer uses_gdr = JobAnswer::unknown;
  Strings nics;
  Strings routes;
};

struct ProcessAnswer {
  JobAnswer uses_gdr = JobAnswer::unknown;
  std::vector<GpuAnswer> gpus;
  std::vector<Finding> findings;
};

// Whether one process uses GDR, and if not, why. Only its own calls can make the answer `yes`.
ProcessAnswer answer_for_process(const ObservedProcess& process, const Conduct& conduct, const checks::NodeView& view,
                                 ObservedJob::Vantage vantage);

}  // namespace gdr
