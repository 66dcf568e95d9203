#pragma once

#include "gdr/checks/finding.hpp"

namespace gdr {

enum class UsesGdr { yes, partly, no, unknown };
constexpr auto names_of(UsesGdr /*unused*/) {
  return std::to_array<std::string_view>({"yes", "partly", "no", "unknown"});
}

// Whether a library will use GPUDirect RDMA here.
struct Consumer {
  UsesGdr uses_gdr = UsesGdr::unknown;
  std::string reason;
  std::vector<Code> causes;       // the findings that explain `no` or `partly`
  std::vector<Finding> findings;  // about this library's own settings
};

}  // namespace gdr
