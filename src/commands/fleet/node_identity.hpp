#pragma once

#include "commands/fleet/saved_report.hpp"

// Which reports are of the same node.
namespace gdr {

struct NodeIdentity {
  // Hashes, which keep a large fleet small.
  struct GpuId {
    std::size_t pci = 0;
    std::size_t uuid = 0;
  };

  std::string host;
  std::string label;        // the launcher's name for the host, or empty
  std::vector<GpuId> gpus;  // those whose true UUID is known
};

NodeIdentity identity_of(const SavedReport& report);

// For each node, the places of its reports in the list.
std::vector<std::vector<std::size_t>> group_by_node(const std::vector<NodeIdentity>& reports);

// A host's name in lower case, without its domain. An address stays whole.
std::string short_host_name(std::string_view host);
// Any node may have such a name.
bool is_placeholder_name(const std::string& host);

}  // namespace gdr
