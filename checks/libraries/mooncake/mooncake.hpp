#pragma once

#include "gdr/log_rule.hpp"

namespace gdr::rules {

std::vector<RuleSet> mooncake_family();

}  // namespace gdr::rules
