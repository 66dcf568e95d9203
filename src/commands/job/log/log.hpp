#pragma once

#include "commands/explain/explain.hpp"
#include "commands/job/report.hpp"

namespace gdr {

// A connection, and the process that logged it.
struct GpuLink {
  LoggedConnection connection;
  const ProcessLog* process = nullptr;
  std::string nic;  // its name, or else its number
  std::optional<int> gigabits;
  bool is_copied_by_design = false;

  bool has_gdr() const { return connection.path == DataPath::gdr; }
  bool lacks_gdr() const { return !has_gdr() && !is_copied_by_design; }
};

// One GPU, over all processes that used it.
struct GpuInLog {
  JobGpu row;
  std::vector<GpuLink> links;
  std::set<int> own_numbers;  // by which the processes that logged it know it
  bool failed = false;        // to register or to move its memory
};

struct HostInLog {
  std::string name;
  std::vector<const ProcessLog*> processes;
  std::vector<GpuInLog> gpus;
  bool needs_no_network = false;
};

// Each host of which the log has facts, with an answer for each of its GPUs.
std::vector<HostInLog> hosts_in_log(const std::vector<ProcessLog>& processes);

// Why GPUs lack GDR, as far as the log says, and a note on sends that are copied by design.
std::vector<Finding> causes_in_log(const std::vector<HostInLog>& hosts);

// What a log shows of its job.
SeenJob job_in_log(const Explanation& log);

}  // namespace gdr
