#pragma once

#include <map>

#include "gdr/base/observed.hpp"
#include "gdr/base/text.hpp"

namespace gdr {

// The environment or one config file, reduced to the lines that bear on GPUDirect RDMA.
struct SettingsFile {
  std::string source;
  bool node_wide = false;
  Strings lines;
};

// Where NCCL takes a device to be.
struct Placement {
  int cpu = -1;
  Strings switches;  // from the top down
};

struct Settings {
  std::map<std::string, std::string, std::less<>> environment;
  std::vector<SettingsFile> nccl_files, ucx_files;  // the one that wins first
  bool nccl_files_complete = true;
  Observed<std::map<std::string, Placement>> nccl_topology{Gap::absent};

  std::optional<std::string> variable(std::string_view name) const;
};

}  // namespace gdr
