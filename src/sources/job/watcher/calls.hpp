#pragma once

#include "sources/job/watcher/objects.hpp"

namespace gdr::watcher {

// Puts a wrapper before each watched call that this copy of libibverbs or libmlx5 has. A wrapper makes the real call
// first, and returns its result and errno unchanged.
void watch_calls(const link_map& library);
void stop_watching_calls(const link_map& library);

}  // namespace gdr::watcher
