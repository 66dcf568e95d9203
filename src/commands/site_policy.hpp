#pragma once

#include "gdr/policy.hpp"

// The policy as people type it, in flags and in the config file. Both throw std::invalid_argument, which names the
// word.
namespace gdr {

// Also refuses an entry of --gpu or --nic that no device could have as its name, lest a slip look like a broken node.
Policy parse_typed_policy(const PolicyOptions& options);
PolicyOptions parse_config(const std::string& text);

}  // namespace gdr
