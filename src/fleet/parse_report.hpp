#pragma once

#include "gdr/formats/fleet.hpp"

namespace gdr {

struct ParsedReport {
  std::string host;
  std::int64_t time = 0;
  NodeReport::Outcome outcome;
  NodeReport::Profile profile;
};

// Throws std::invalid_argument, which names the cause.
ParsedReport parse_report(std::string_view text);

}  // namespace gdr
