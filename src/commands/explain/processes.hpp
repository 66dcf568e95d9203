#pragma once

#include <unordered_map>

#include "commands/explain/explain.hpp"
#include "commands/explain/hosts.hpp"

namespace gdr {

// Keeps what each process of a log has said.
class ProcessTable {
 public:
  // Null once the table is full.
  ProcessLog* find_or_add(const LineOrigin& origin);
  bool overflowed() const { return overflowed_; }
  // In the order of hosts and pids.
  std::vector<ProcessLog> take();

 private:
  std::unordered_map<std::string, ProcessLog> processes_;  // by host and pid
  std::string key_;                                        // kept, so that a line costs no allocation
  bool overflowed_ = false;
};

}  // namespace gdr
