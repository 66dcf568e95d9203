#pragma once

#include "base/environment.hpp"

namespace gdr {

// Puts the embedded watcher into a file that the loader accepts, and returns its path. The file stays, since the job
// may start programs after gdr-doctor has ended. Empty where no folder will do.
std::string place_watcher(const Environment& environment);

// The environment, with what makes the loader put the watcher into each process.
Environment with_watcher(Environment environment, const std::string& watcher_file, const std::string& channel);

// Why the loader will not put the watcher into this command, as a clause. Empty if nothing is known against it.
std::string why_unwatchable(const std::string& command, const Environment& environment);
// The same for the file of a program.
std::string why_loader_is_bypassed(const std::string& program);

}  // namespace gdr
