#pragma once

#include "base/hosts.hpp"

namespace gdr {

// The value of --hosts: a file, - for standard input, or the list itself. Throws a Refusal.
std::vector<HostEntry> read_hosts_option(const std::string& value);

}  // namespace gdr
