#pragma once

#include "checks/job/conduct.hpp"
#include "gdr/facts.hpp"

// Picks, among all that the checks found on a node, what explains one process of a job.
namespace gdr::checks {

// The node as one process sees it: with its variables, its limits and its GPUs, and with its calls as the proof.
struct NodeView {
  const Facts& facts;
  const std::vector<Finding>& findings;
  const Finding* fault = nullptr;  // the root cause, where the node is not ready
};

// Why this call failed. Never empty.
std::vector<Finding> causes_of_fault(const NodeView& view, const JobCall& fault);
// What keeps these libraries from offering GPU memory to a NIC. Without a library, it holds for any program.
std::vector<Finding> obstacles_to_gdr(const NodeView& view, const Strings& libraries);
// What slows the paths that the process uses.
std::vector<Finding> warnings_on_paths(const NodeView& view, const Conduct& conduct);

// The node's files show that this is not why GPU memory was refused.
bool is_ruled_out(const Facts& facts, Code cause);
// It is not of the kind that jobs are expected to use, although the node has such NICs.
bool is_front_end(const Plan& plan, const Nic& nic);

// "libnccl.so.2", or "the program".
inline std::string caller_of(const JobCall& call) { return call.library.empty() ? "the program" : call.library; }

}  // namespace gdr::checks
