#pragma once

#include <set>

#include "commands/fleet/saved_report.hpp"

namespace gdr {

// How much of a node the run behind a report looked at.
struct Coverage {
  enum class Depth { tree, passive, live };

  Depth depth = Depth::tree;
  bool all_gpus = true;
  bool all_nics = true;
  std::set<std::string> gpus;     // by PCI address; empty where all were in scope
  std::set<std::string> nics;     // by name; likewise
  std::set<std::string> options;  // those that ask for more: "--bandwidth", "--prove nccl"
  bool kernel_log = false;        // it was read

  bool has_gpu(const std::string& pci) const { return all_gpus || gpus.contains(pci); }
  bool has_nic(const std::string& name) const { return all_nics || nics.contains(name); }
  bool has_devices_of(const Coverage& other) const;
  // This run looked at all that the other did.
  bool includes(const Coverage& other) const;

  auto operator<=>(const Coverage&) const = default;
};

Coverage coverage_of(const SavedJson& report);

}  // namespace gdr
