#pragma once

#include "commands/fleet/fleet.hpp"

// The lines of a fleet's text that describe its hosts. Each host is on one line at most.
namespace gdr {

// The worst comes first.
enum class Standing { not_ready, job_without_gdr, unknown, warned, less, different, likely_ready, ready };

// The hosts of which the same is said.
struct HostLine {
  Standing standing = Standing::ready;
  std::string text;
  Strings hosts;
};

// Unless `verbose`, the lines leave out what follows from a host's fault, and long lists of devices.
std::vector<HostLine> host_lines(const FleetSummary& summary, bool verbose);

// The code and its title. A report of a later release may have a code that this one lacks.
std::string code_with_title(const std::string& name);

}  // namespace gdr
