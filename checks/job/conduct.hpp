#pragma once

#include "checks/job/observed.hpp"
#include "checks/proof/trials.hpp"

namespace gdr {

// A watched process's calls, sorted by what they show. The lists point into the process.
struct Conduct {
  using Calls = std::vector<const JobCall*>;

  explicit Conduct(const ObservedProcess& process);

  Calls connections;
  Calls gpu_registrations;
  Calls other_registrations;  // of host memory, or of memory that is not known
  Calls faults;               // the calls that failed and that the process did not get around

  // The process has used RDMA for more than to list the devices.
  bool shows_anything() const { return !connections.empty() || !gpu_registrations.empty() || !faults.empty(); }
  // The GPUs whose memory it offered to a NIC, else those that it had selected when it connected.
  Strings gpus() const;
  // The NICs to which it offered this GPU's memory, else all on which it connected or failed.
  Strings nics_of(const std::string& gpu) const;
};

// The calls as results of the proof, so that the node's checks judge them as they judge their own.
Trials trials_of(const Conduct& conduct, const ObservedProcess& process);

// A launcher has started the process as one of a job's ranks.
bool is_rank(const Environment& environment);
// Whether the job runs on several hosts, where its launcher's variables say.
std::optional<bool> spans_hosts(const Environment& environment);

}  // namespace gdr
