#pragma once

#include "gdr/source.hpp"

namespace gdr {

// A node's sys, proc, dev, etc and lib, as tar or cp left them.
extern const Source copied_tree;

}  // namespace gdr
