#pragma once

#include "checks/logs/rules.hpp"

namespace gdr::rules {

RuleSet ucx_tables();

}  // namespace gdr::rules
