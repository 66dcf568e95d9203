#pragma once

#include "base/text.hpp"

namespace gdr {

enum class Packager { unknown, apt, dnf, zypper };

struct Platform {
  std::string host;
  std::string kernel;
  std::string next_kernel;  // the latest that is installed, if that is later than the running one
  std::string architecture;
  std::string distribution;
  std::string product;
  Packager packager = Packager::unknown;
  bool has_module_streams = false;  // dnf picks the NVIDIA driver's branch and flavour by a stream
  Strings command_line;
  bool command_line_seen = false;
  std::optional<double> days_up;
  bool virtual_machine = false;
  bool confidential = false;      // a guest under AMD SEV-SNP or Intel TDX
  bool container = false;         // this process runs in one
  bool kubernetes = false;        // and that one is a pod
  bool gpu_operator = false;      // NVIDIA's GPU Operator manages the node
  bool driver_container = false;  // and its driver container is running
  bool intel = false;
  bool grace = false;
  bool power9 = false;
  bool data_direct = false;
};

}  // namespace gdr
