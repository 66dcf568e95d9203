#pragma once

#include "gdr/recording.hpp"

namespace gdr {

// Rewrites what earlier releases recorded in another form. No other code knows those forms. A recording of this release
// stays as it is.
void migrate(Recording& recording);

}  // namespace gdr
