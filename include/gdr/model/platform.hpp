#pragma once

#include "gdr/base/text.hpp"

namespace gdr {

enum class Packager { unknown, apt, dnf, zypper };

struct Platform {
  std::string host, kernel, architecture, distribution, product;
  Packager packager = Packager::unknown;
  Strings command_line;
  bool virtual_machine = false, container = false, grace = false, power9 = false, data_direct = false;
};

}  // namespace gdr
