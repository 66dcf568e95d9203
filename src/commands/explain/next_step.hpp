#pragma once

#include "commands/explain/explain.hpp"

namespace gdr {

struct NextStep {
  std::string advice;
  std::string command;          // empty where no run of this tool would settle anything
  bool may_be_the_job = false;  // the node may pass, and only watching the job then shows the cause
};

// What would tell the first match's causes apart. The explanation has a match or an unrelated error.
NextStep next_step(const Explanation& explanation);

}  // namespace gdr
